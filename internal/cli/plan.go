package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/snapshot"
)

var errPlanInterrupted = errors.New("interrupted; the plan is safe, but a longer search may find a better one")

type planFlags struct {
	options   plan.Options
	goal, out string
	json      bool
}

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
	f := addPlanFlags(cmd)
	addFileFlag(cmd, &f.out, "out", "write the plan to this `file`, as JSON")
	addJSONFlag(cmd, &f.json)
	addHTMLFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) }
	return cmd
}

// addPlanFlags adds the flags that say what to plan for.
func addPlanFlags(cmd *cobra.Command) *planFlags {
	f := &planFlags{options: plan.DefaultOptions()}
	flags := cmd.Flags()
	flags.Var(choice(&f.goal, "goal", plan.Balance, plan.Energy, plan.Repair), "goal", "balance, energy or repair (default balance, or repair with --drain)")
	flags.StringSliceVar(&f.options.Drain, "drain", nil, "empty this `host` for maintenance (repeatable)")
	flags.IntVar(&f.options.MaxMoves, "max-moves", 0, "plan at most this `number` of moves (default any number)")
	flags.Var(shareFlag(&f.options.MinGain), "min-gain", "least that a move must improve the balance; 0 takes any gain")
	flags.Var(durationFlag(&f.options.Cooldown), "cooldown", "leave a VM alone for this long after it moved, unless a repair needs it")
	flags.StringVar(&f.options.Policy, "policy", f.options.Policy, "consolidation `policy` of the goal energy")
	flags.Var(numberFlag(&f.options.Effort), "effort", "search for balance this many times the usual steps")
	addSeedFlag(cmd, &f.options.Seed)
	return f
}

// prepare fills in the defaults that depend on other flags.
func (f *planFlags) prepare(cmd *cobra.Command) error {
	flags := cmd.Flags()
	if flags.Changed("goal") {
		f.options.Goal = plan.Goal(f.goal)
	} else if len(f.options.Drain) > 0 {
		f.options.Goal = plan.Repair
	}
	switch {
	case f.options.MaxMoves < 0:
		return fault.Inputf("--max-moves cannot be negative; leave it out for any number")
	case flags.Changed("drain") && len(f.options.Drain) == 0:
		return fault.Inputf("--drain is empty")
	case f.options.Policy != plan.DefaultOptions().Policy && f.options.Goal != plan.Energy:
		return fault.Inputf("--policy chooses how to consolidate, so it needs --goal energy")
	case !flags.Changed("max-moves"):
		f.options.MaxMoves = -1
	}
	return checkBudget(cmd, 0, f.options.Effort)
}

func (f *planFlags) run(cmd *cobra.Command, path string) error {
	if err := f.prepare(cmd); err != nil {
		return err
	}
	s, err := readSnapshot(cmd, path)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	result, err := plan.Make(ctx, s, f.options)
	if err != nil {
		return err
	}
	stored := report.StoredPlan(s, f.options, result)
	write := func(w io.Writer) error { return snapshot.WritePlan(w, stored) }
	err = saveFile(cmd, "out", write)
	if f.json {
		err = errors.Join(err, write(cmd.OutOrStdout()))
	} else {
		err = errors.Join(err, report.PlanText(cmd.OutOrStdout(), stored))
	}
	err = errors.Join(err, savePage(cmd, func() page.Page { return report.PlanPage(stored) }))
	if ctx.Err() != nil {
		return errors.Join(err, errPlanInterrupted)
	}
	return err
}
