package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/report"
)

func newReplay() *cobra.Command {
	cmd := command("replay SNAPSHOT", "Show what each policy would have saved on a cluster's own history",
		`  tonnage replay examples/history.yaml
  tonnage replay examples/history.yaml --power 110,400 --energy-price 0.31 --policy best,best:risk=0.1%`)
	o, flags := app.ReplayOptions{Price: 0.25}, cmd.Flags()
	flags.StringSliceVar(&o.Policies, "policy", nil, "`policies` to set beside none, with commas between (default best,thr-mmt,lr-mmt)")
	settle := addControlFlags(cmd, &o.Control, "energy")
	settleBudget := addBudgetFlag(cmd, &o.Control)
	curve := flags.StringSlice("power", nil, "`watts` of every host at evenly spaced loads, such as 110,400 for idle and full")
	flags.Var(numberFlag(&o.Price), "energy-price", "price of a kWh, in any currency")
	flags.Var(durationFlag(&o.Interval), "interval", "time between rounds (default 5m, or the history's step if longer)")
	addRunFlags(cmd, &o.Control.Seed)
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		settle()
		settleBudget()
		o.Policies, o.Records = trimList(o.Policies), needsRecords(cmd)
		o.Curve, err = parseCurve(*curve)
		return err
	}
	return performs(cmd, app.Replay, &o, tabulateRuns[*report.Replay](&o.Control.Seed), &o.Snapshot)
}

func parseCurve(points []string) (curve []float64, err error) {
	for _, point := range points {
		watts, err := units.Watts(point)
		if err != nil {
			return nil, fault.Inputf("--power: %w", err)
		}
		curve = append(curve, watts)
	}
	if len(curve) == 1 || !slices.IsSorted(curve) {
		return nil, fault.Inputf("--power needs at least the watts at idle and at full load, rising, such as 110,400")
	}
	return curve, nil
}
