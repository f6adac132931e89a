package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app/rate"
	"github.com/tonnage/tonnage/internal/bnb"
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
	f := new(runFlags)
	options := rate.Options{Horizon: bnb.DefaultHorizon, Move: bnb.DefaultMove, Charge: bnb.DefaultCharge}
	flags := cmd.Flags()
	addFileFlag(cmd, &f.out, "out", "write the ratings to this `file`")
	f.addScenarioFlags(cmd)
	flags.Var(numberFlag(&options.Charge), "charge", "joules charged for each search node")
	flags.Var(numberFlag(&options.Move), "move", "the cost of a move, as watts drawn for 5 minutes")
	flags.Var(durationFlag(&options.Horizon), "horizon", "the length of a forecast, and of a window")
	addSeedFlag(cmd, &f.options.Seed)
	addJSONFlag(cmd, &f.json)
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := f.load(cmd, args[0])
		if err != nil {
			return err
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		meter := newProgress(cmd.ErrOrStderr(), "rating", 1)
		options.Progress = meter.reporter(0)
		ratings, warnings, err := rate.Build(ctx, s, options)
		meter.clear()
		warn(cmd, warnings...)
		if err != nil {
			return err
		}
		if err := ratings.Save(f.out); err != nil {
			return err
		}
		if f.json {
			return report.JSON(cmd.OutOrStdout(), map[string]any{"windows": len(ratings.Windows), "out": f.out})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Rated %d windows into %s.\n", len(ratings.Windows), f.out)
		return err
	}
	return cmd
}
