package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/report"
)

func newRate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rate SCENARIO --out FILE",
		Short: "Rate the settings of bnb on past load, for bnb-cf",
		Example: `  tonnage rate examples/web.yaml --seed 2 --out ratings.json
  tonnage simulate examples/web.yaml --policy bnb-cf:ratings=ratings.json`,
		Args: arguments("SCENARIO"),
	}
	o, flags := app.RateOptions{Horizon: consolidate.BnBHorizon, Move: consolidate.BnBMove, Charge: consolidate.BnBCharge}, cmd.Flags()
	addFileFlag(cmd, "out", "write the ratings to this `file`")
	addScenarioFlags(cmd, &o.Scenario)
	flags.Var(numberFlag(&o.Charge), "charge", "joules charged for each search node")
	flags.Var(numberFlag(&o.Move), "move", "the cost of a move, as watts drawn for 5 minutes")
	flags.Var(durationFlag(&o.Horizon), "horizon", "the length of a forecast, and of a window")
	addSeedFlag(cmd, &o.Seed)
	addJSONFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Path = args[0]
		return perform(cmd, app.Rate, o, func(r *consolidate.Ratings) output {
			out := flagText(cmd, "out")
			return output{
				text: report.Table{Title: fmt.Sprintf("Rated %d windows into %s.", r.Windows(), out)}.Write,
				json: asJSON(map[string]any{"windows": r.Windows(), "out": out}),
				file: r.Write,
			}
		})
	}
	return cmd
}
