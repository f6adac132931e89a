package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/report"
)

func newSimulate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate SCENARIO",
		Short: "Simulate a data centre under one policy",
		Example: `  tonnage simulate examples/day-night.yaml --policy thr-mmt:threshold=0.9
  tonnage simulate examples/tasks.yaml --set vms.worker.sharing=time --out results`,
		Args: arguments("SCENARIO"),
	}
	o := addSimulateFlags(cmd)
	policy := cmd.Flags().String("policy", "", "consolidation `policy` (default the scenario's, or best)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Path, o.Policies, o.Records = args[0], strings.Split(strings.TrimSpace(*policy), ","), needsRecords(cmd)
		return perform(cmd, app.Simulate, *o, tabulateRuns[*report.Run](o.Seed))
	}
	return cmd
}

func newCompare() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare SCENARIO",
		Short: "Simulate a data centre under several policies, side by side",
		Long:  "Simulate a data centre under several policies, side by side. Savings are against the first.",
		Example: `  tonnage compare examples/day-night.yaml
  tonnage compare examples/day-night.yaml --policy none,thr-mmt:threshold=0.7,lr-mmt --out results`,
		Args: arguments("SCENARIO"),
	}
	o := addSimulateFlags(cmd)
	addListFlag(cmd, &o.Policies, "policy", "",
		"consolidation `policies`, with commas between (default none, thr-mmt, mad-mmt, lr-mmt, and the scenario's or best)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Path, o.Policies, o.Records = args[0], trimList(o.Policies), needsRecords(cmd)
		return perform(cmd, app.Compare, *o, tabulateRuns[*report.Comparison](o.Seed))
	}
	return cmd
}

func addSimulateFlags(cmd *cobra.Command) *app.SimulateOptions {
	o := new(app.SimulateOptions)
	cmd.Flags().StringVar(&o.Tasks, "tasks", "", "read the tasks from this CSV or SWF `file`, in place of the scenario's")
	addScenarioFlags(cmd, &o.Scenario)
	addRunFlags(cmd, &o.Seed)
	return o
}

func addScenarioFlags(cmd *cobra.Command, s *app.Scenario) {
	s.Set = map[string]string{}
	cmd.Flags().StringVar(&s.Usage, "usage", "", "read the usage trace at this `path`, in place of the scenario's")
	cmd.Flags().Var(settingsFlag(s.Set), "set", "change a key of the scenario, such as hosts.0.count=50 (repeatable)")
}

// addRunFlags adds the flags of every command that reports simulated runs.
func addRunFlags(cmd *cobra.Command, seed *uint64) {
	cmd.Flags().String("out", "", "write the results as CSV and JSON files in this `folder`")
	addSeedFlag(cmd, seed)
	addReportFlags(cmd)
}

func needsRecords(cmd *cobra.Command) bool { return flagText(cmd, "out")+flagText(cmd, "html") != "" }

type simulated interface {
	tabular
	Save(folder string, seed uint64) error
}

func tabulateRuns[R simulated](seed uint64) func(R) output {
	return func(runs R) output {
		o := tabulate(runs)
		o.folder = func(path string) error { return runs.Save(path, seed) }
		return o
	}
}
