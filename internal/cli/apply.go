package cli

import (
	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
)

func newApply() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply PLAN --to SOURCE",
		Short: "Carry a plan out on a real cluster",
		Long: `Carry a plan out on a real cluster. Without --yes it only says what it would do.

A plan whose cluster has changed is refused, and each move is checked again just
before it starts. If a run is stopped, the same command finishes the rest.

` + sourceHelp(),
		Example: `  tonnage apply plan.json --to site.yaml
  tonnage apply plan.json --to site.yaml --yes --parallel 4`,
		Args: arguments("PLAN"),
	}
	var o app.ApplyOptions
	addSourceFlags(cmd, &o.Source, &o.State)
	addActFlags(cmd, &o.Options, "yes")
	cmd.Flags().StringVar(&o.Source.Name, "to", "", "the `source` that the plan's snapshot was taken from")
	addReportFlags(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkActFlags(o.Options); err != nil {
			return err
		}
		o.Plan = args[0]
		return perform(cmd, app.Apply, o, func(a *report.Applied) output {
			if len(a.Steps) == 0 && a.Error != "" { // The error says it all.
				return output{text: silence, json: asJSON(a)}
			}
			return tabulate(a)
		})
	}
	return cmd
}

// addActFlags adds the flags of a command that changes a cluster, once the flag named consent is given.
func addActFlags(cmd *cobra.Command, o *apply.Options, consent string) {
	o.MoveTimeout = apply.DefaultMoveTimeout
	cmd.Flags().BoolVar(&o.Act, consent, false, "really move VMs and switch hosts")
	cmd.Flags().IntVar(&o.Parallel, "parallel", apply.DefaultParallel, "keep this `number` of moves going at once")
	cmd.Flags().Var(durationFlag(&o.MoveTimeout), "move-timeout", "call a move failed if its VM is not on the target by then")
}

func checkActFlags(o apply.Options) error {
	if o.Parallel < 1 || o.MoveTimeout <= 0 {
		return fault.Inputf("--parallel and --move-timeout must be above 0")
	}
	return nil
}
