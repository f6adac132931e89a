package cli

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/snapshot"
)

func newPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan SNAPSHOT",
		Short: "Plan the moves that balance, pack, repair or drain a cluster",
		Long: `Plan the moves that balance, pack, repair or drain a cluster. Nothing is moved.

Goals, each of which first repairs broken rules and overfull hosts:
  balance  even out the hosts' shares of CPU and memory
  energy   empty hosts so that they can sleep
  repair   move nothing else`,
		Example: `  tonnage plan examples/cluster.yaml
  tonnage plan examples/cluster.yaml --drain node-2 --out plan.json
  tonnage plan examples/cluster.yaml --goal energy --max-moves 5`,
		Args: arguments("SNAPSHOT"),
	}
	var o app.PlanOptions
	addPlanFlags(cmd, &o.Options)
	addFileFlag(cmd, "out", "write the plan to this `file`, as JSON")
	addReportFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := settlePlanFlags(cmd, &o.Options); err != nil {
			return err
		}
		o.Snapshot = args[0]
		return perform(cmd, app.Plan, o, func(p *snapshot.Plan) output {
			stored := func(w io.Writer) error { return snapshot.WritePlan(w, p) }
			return output{
				text: func(w io.Writer) error { return report.PlanText(w, p) },
				page: func() page.Page { return report.PlanPage(p) },
				json: stored, file: stored,
			}
		})
	}
	return cmd
}

// addPlanFlags adds the flags that say what to plan for.
func addPlanFlags(cmd *cobra.Command, o *plan.Options) {
	*o = plan.DefaultOptions()
	o.Goal = ""
	flags := cmd.Flags()
	flags.Var(choice((*string)(&o.Goal), "goal", plan.Balance, plan.Energy, plan.Repair), "goal", "balance, energy or repair (default balance, or repair with --drain)")
	flags.StringSliceVar(&o.Drain, "drain", nil, "empty this `host` for maintenance (repeatable)")
	flags.IntVar(&o.MaxMoves, "max-moves", 0, "plan at most this `number` of moves (default any number)")
	flags.Var(shareFlag(&o.MinGain), "min-gain", "least that a move must improve the balance; 0 takes any gain")
	flags.Var(durationFlag(&o.Cooldown), "cooldown", "leave a VM alone for this long after it moved, unless a repair needs it")
	flags.StringVar(&o.Policy, "policy", o.Policy, "consolidation `policy` of the goal energy")
	flags.Var(numberFlag(&o.Effort), "effort", "search for balance this many times the usual steps")
	addSeedFlag(cmd, &o.Seed)
}

// settlePlanFlags fills in the defaults that depend on other flags.
func settlePlanFlags(cmd *cobra.Command, o *plan.Options) error {
	flags, usual := cmd.Flags(), plan.DefaultOptions()
	if len(o.Drain) > 0 {
		usual.Goal = plan.Repair
	}
	switch o.Goal = cmp.Or(o.Goal, usual.Goal); {
	case o.MaxMoves < 0:
		return fault.Inputf("--max-moves cannot be negative; leave it out for any number")
	case flags.Changed("drain") && len(o.Drain) == 0:
		return fault.Inputf("--drain is empty")
	case o.Policy != usual.Policy && o.Goal != plan.Energy:
		return fault.Inputf("--policy chooses how to consolidate, so it needs --goal energy")
	case !flags.Changed("max-moves"):
		o.MaxMoves = -1
	}
	return checkBudget(cmd, 0, o.Effort)
}
