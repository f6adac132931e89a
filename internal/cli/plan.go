package cli

import (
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
A site file, an RVTools workbook or a Kubernetes SOURCE may stand in for the SNAPSHOT.

Goals, each of which first repairs broken rules and overfull hosts:
  balance  even out the hosts' shares of CPU and memory
  energy   empty hosts so that they can sleep
  pack     leave the fewest hosts on, in the fewest moves
  repair   move nothing else`
	var o app.PlanOptions
	settle := addPlanFlags(cmd, &o.Control)
	cmd.Flags().Var(durationFlag(&o.Time), "time", "search for about this long, in place of --effort")
	markExclusive(cmd, "time", "effort")
	addFileFlag(cmd, "out", "write the plan to this `file`, as JSON")
	addReportFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error { return settle() }
	return performs(cmd, app.Plan, &o, func(p *snapshot.Plan) output {
		stored := func(w io.Writer) error { return snapshot.WritePlan(w, p) }
		text := func(w io.Writer) error { return report.PlanText(w, p) }
		return output{text: text, json: stored, file: stored, findings: !p.Finished(), page: func() page.Page { return report.PlanPage(p) }}
	}, &o.Snapshot)
}

// addControlFlags adds the flags that a loop's controller shares with plan. The function
// that it returns notes which were given.
func addControlFlags(cmd *cobra.Command, c *app.Control, usualGoal string) (settle func()) {
	o, flags := plan.DefaultOptions(), cmd.Flags()
	flags.Var(choice((*string)(&c.Goal), "goal", plan.Balance, plan.Energy, plan.Pack, plan.Repair), "goal", "balance, energy, pack or repair (default "+usualGoal+")")
	flags.IntVar(&o.MaxMoves, "max-moves", 0, "plan at most this `number` of moves at a time (default any number)")
	flags.Var(shareFlag(&o.MinGain), "min-gain", "least that a move must improve the balance; 0 takes any gain")
	flags.Var(durationFlag(&o.Cooldown), "cooldown", "leave a VM alone for this long after it moved, unless a repair needs it; in a loop for energy, only if given")
	addEffortFlag(cmd, &o.Effort)
	return func() {
		c.MaxMoves, c.Cooldown = given(cmd, "max-moves", o.MaxMoves), given(cmd, "cooldown", o.Cooldown)
		c.MinGain, c.Effort = given(cmd, "min-gain", o.MinGain), given(cmd, "effort", o.Effort)
	}
}

// addPlanFlags adds all the flags that say what to plan for.
func addPlanFlags(cmd *cobra.Command, c *app.Control) (settle func() error) {
	settleControl, flags := addControlFlags(cmd, c, "balance, or repair with --drain"), cmd.Flags()
	flags.StringSliceVar(&c.Drain, "drain", nil, "empty this `host` for maintenance (repeatable)")
	flags.StringVar(&c.Policy, "policy", "", "consolidation `policy` of the goal energy (default best)")
	addSeedFlag(cmd, &c.Seed)
	return func() error {
		if settleControl(); flags.Changed("drain") && len(c.Drain) == 0 {
			return fault.Inputf("--drain is empty")
		}
		return nil
	}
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
