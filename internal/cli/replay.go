package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/app/replay"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/sim"
)

// history is a snapshot's past, as something to run policies on.
type history struct {
	config sim.Config
}

func (h history) Config(policy string) (config sim.Config, err error) {
	config = h.config
	config.Policy, err = consolidate.New(policy, config.Seed)
	return config, err
}

func newReplay() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay SNAPSHOT",
		Short: "Show what each policy would have saved on a cluster's own history",
		Example: `  tonnage replay examples/history.yaml
  tonnage replay examples/history.yaml --power 110,400 --energy-price 0.31 --policy best,best:risk=0.1%`,
		Args: arguments("SNAPSHOT"),
	}
	run, flags := new(runFlags), cmd.Flags()
	var options replay.Options
	price := 0.25
	var policies []string
	addListFlag(cmd, &policies, "policy", "best,thr-mmt,lr-mmt", "consolidation `policies` to set beside none, with commas between")
	curve := flags.StringSlice("power", nil, "`watts` of every host at evenly spaced loads, such as 110,400 for idle and full")
	flags.Var(numberFlag(&price), "energy-price", "price of a kWh, in any currency")
	alsoSpelt(cmd, "energy-price", "price")
	flags.Var(durationFlag(&options.Interval), "interval", "time between rounds (default 5m, or the history's step if longer)")
	run.addOutputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if price < 0 || price > 1e15 {
			return fault.Inputf("--energy-price must be from 0 to 1e15")
		}
		if options.Curve, err = parseCurve(*curve); err != nil {
			return err
		}
		s, err := readSnapshot(cmd, args[0])
		if err != nil {
			return err
		}
		config, assumptions, err := replay.Config(s, options)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		config.Seed = run.options.Seed
		chosen := slices.DeleteFunc(trimList(policies), func(spec string) bool { return strings.EqualFold(spec, "none") })
		chosen = append([]string{"none"}, chosen...)
		runs, err := run.run(cmd, history{config}, chosen, report.ComparisonFiles(chosen))
		if err != nil {
			return err
		}
		return run.finish(cmd, report.NewReplay(runs, price, assumptions), runs)
	}
	return cmd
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
