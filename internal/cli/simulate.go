package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/report"
)

func newSimulate() *cobra.Command {
	cmd := command("simulate SCENARIO", "Simulate a data centre under one policy",
		`  tonnage simulate examples/day-night.yaml --policy thr-mmt:threshold=0.9
  tonnage simulate examples/tasks.yaml --set vms.worker.sharing=time --out results`)
	o := addSimulateFlags(cmd)
	policy := cmd.Flags().String("policy", "", "consolidation `policy` (default the scenario's, or best)")
	cmd.PreRun = func(*cobra.Command, []string) {
		o.Policies, o.Records = strings.Split(strings.TrimSpace(*policy), ","), needsRecords(cmd)
	}
	return performs(cmd, app.Simulate, o, tabulateRuns[*report.Run](&o.Seed), &o.Path)
}

func newCompare() *cobra.Command {
	cmd := command("compare SCENARIO", "Simulate a data centre under several policies, side by side",
		`  tonnage compare examples/day-night.yaml
  tonnage compare examples/day-night.yaml --policy none,thr-mmt:threshold=0.7,lr-mmt --out results
  tonnage compare examples/carbon.yaml --vary jobs --policy fcfs,best`)
	cmd.Long = cmd.Short + ". Savings are against the first."
	o := addSimulateFlags(cmd)
	cmd.Flags().StringSliceVar(&o.Policies, "policy", nil,
		"`policies`, with commas between (default for consolidation none, thr-mmt, mad-mmt, lr-mmt, and the scenario's or best)")
	cmd.Flags().Var(choice(&o.Vary, "kind", "consolidation", "placement", "jobs", "admission"), "vary",
		"the `kind` of those policies: consolidation (the default), placement, jobs or admission")
	cmd.PreRun = func(*cobra.Command, []string) { o.Policies, o.Records = trimList(o.Policies), needsRecords(cmd) }
	return performs(cmd, app.Compare, o, tabulateRuns[*report.Comparison](&o.Seed), &o.Path)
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

func needsRecords(cmd *cobra.Command) bool {
	return flagText(cmd, "out")+flagText(cmd, "html")+flagText(cmd, "figures") != ""
}

type simulated interface {
	tabular
	Files(seed uint64) report.Saved
}

func tabulateRuns[R simulated](seed *uint64) func(R) output {
	return func(runs R) output {
		o := tabulate(runs)
		o.folder = func() report.Saved { return runs.Files(*seed) }
		return o
	}
}
