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
	cmd := command("plan SNAPSHOT", "Plan the moves that balance, pack, repair or drain a cluster",
		`  tonnage plan examples/cluster.yaml
  tonnage plan examples/cluster.yaml --drain node-2 --out plan.json
  tonnage plan examples/cluster.yaml --goal energy --max-moves 5`)
	cmd.Long = cmd.Short + `. Nothing is moved.

Goals, each of which first repairs broken rules and overfull hosts:
  balance  even out the hosts' shares of CPU and memory
  energy   empty hosts so that they can sleep
  repair   move nothing else`
	var o app.PlanOptions
	addPlanFlags(cmd, &o.Options)
	addFileFlag(cmd, "out", "write the plan to this `file`, as JSON")
	addReportFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error { return settlePlanFlags(cmd, &o.Options) }
	return performs(cmd, app.Plan, &o, func(p *snapshot.Plan) output {
		stored := func(w io.Writer) error { return snapshot.WritePlan(w, p) }
		text := func(w io.Writer) error { return report.PlanText(w, p) }
		return output{text: text, json: stored, file: stored, page: func() page.Page { return report.PlanPage(p) }}
	}, &o.Snapshot)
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
	return nil
}

func newCheck() *cobra.Command {
	cmd := command("check SNAPSHOT [PLAN]", "Find broken rules, overfull hosts and failures that would not be survived",
		`  tonnage check examples/cluster.yaml
  tonnage plan examples/cluster.yaml --out plan.json
  tonnage check examples/cluster.yaml plan.json --spare-hosts 1`)
	cmd.Long = cmd.Short + `.

With a PLAN, check each of its steps and then the cluster that it leaves.
The exit code is 3 if there are findings, and 0 if there are none.`
	var o app.CheckOptions
	spare := cmd.Flags().Int("spare-hosts", 0, "require that this `number` of hosts may fail at once (default the snapshot's rule)")
	addReportFlags(cmd)
	cmd.PreRun = func(*cobra.Command, []string) { o.SpareHosts = given(cmd, "spare-hosts", *spare) }
	return performs(cmd, app.Check, &o, func(c *app.Checked) output {
		return output{text: asText(c.Table), json: asJSON(c), page: c.Page, findings: !c.OK}
	}, &o.Snapshot, &o.Plan)
}
