package cli

import (
	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/report"
)

func newApply() *cobra.Command {
	cmd := command("apply PLAN --to SOURCE", "Carry a plan out on a real cluster",
		`  tonnage apply plan.json --to site.yaml
  tonnage apply plan.json --to site.yaml --yes --parallel 4`)
	cmd.Long = cmd.Short + `. Without --yes it only says what it would do.

Steps that are no longer safe are refused, and each move is checked again just
before it starts. If a run is stopped, the same command finishes the rest.

` + sourceHelp()
	var o app.ApplyOptions
	addSourceFlags(cmd, &o.Source, &o.State)
	addActFlags(cmd, &o.Options, "yes")
	cmd.Flags().StringVar(&o.Source.Name, "to", "", "the `source` that the plan's snapshot was taken from")
	addJSONFlag(cmd)
	addFileFlag(cmd, "html", "also write a report of the steps to this `file`")
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	return performs(cmd, app.Apply, &o, func(a *report.Applied) output {
		if len(a.Steps) == 0 && a.Error != "" { // The error says it all.
			return output{text: silence, json: asJSON(a)}
		}
		return tabulate(a)
	}, &o.Plan)
}

// addActFlags adds the flags of a command that changes a cluster, once the flag named consent is given.
func addActFlags(cmd *cobra.Command, o *apply.Options, consent string) {
	o.MoveTimeout = apply.DefaultMoveTimeout
	cmd.Flags().BoolVar(&o.Act, consent, false, "really move VMs and switch hosts")
	cmd.Flags().IntVar(&o.Parallel, "parallel", 0, "keep this `number` of moves going at once (default 2)")
	cmd.Flags().Var(durationFlag(&o.MoveTimeout), "move-timeout", "call a move failed if its VM is not on the target by then")
}

// addBudgetFlag adds the flag of a loop's budget. The function that it returns notes whether it was given.
func addBudgetFlag(cmd *cobra.Command, c *app.Control) (settle func()) {
	moves := cmd.Flags().Int("moves-per-hour", 0, "make at most this `number` of moves an hour; 0 for any (default a twentieth of the VMs, and at least 30)")
	return func() { c.MovesPerHour = given(cmd, "moves-per-hour", *moves) }
}
