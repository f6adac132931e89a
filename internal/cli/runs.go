package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

// runFlags holds what the commands that run a scenario share.
type runFlags struct {
	options scenario.Options
	out     string
	json    bool
}

func addRunFlags(cmd *cobra.Command) *runFlags {
	f := &runFlags{options: scenario.Options{Set: map[string]string{}}}
	flags := cmd.Flags()
	flags.StringVar(&f.options.Tasks, "tasks", "", "read the tasks from this CSV or SWF `file`, in place of the scenario's")
	flags.StringVar(&f.options.Usage, "usage", "", "read the usage trace at this `path`, in place of the scenario's")
	flags.Var(settingsFlag(f.options.Set), "set", "change a key of the scenario, such as hosts.0.count=50 (repeatable)")
	f.addOutputFlags(cmd)
	return f
}

func (f *runFlags) addOutputFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.out, "out", "", "write the results as CSV and JSON files in this `folder`")
	addSeedFlag(cmd, &f.options.Seed)
	addJSONFlag(cmd, &f.json)
	addHTMLFlag(cmd)
}

// runnable gives the simulation of something under a policy.
type runnable interface {
	Config(policy string) (sim.Config, error)
}

func (f *runFlags) load(cmd *cobra.Command, path string) (*scenario.Scenario, error) {
	s, err := scenario.Load(path, f.options)
	if err == nil {
		warn(cmd, s.Warnings...)
	}
	return s, err
}

// run simulates the scenario under each policy, on all cores.
func (f *runFlags) run(cmd *cobra.Command, s runnable, policies []string) ([]report.Run, error) {
	configs, err := f.prepare(s, policies)
	if err != nil {
		return nil, err
	}
	for i := range configs {
		configs[i].Records = f.out != "" || pagePath(cmd) != ""
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	meter := newProgress(cmd.ErrOrStderr(), "simulating", len(configs))
	runs := make([]report.Run, len(configs))
	err = parallel.Each(len(configs), func(i int) error {
		configs[i].Progress = meter.reporter(i)
		result, err := sim.Run(ctx, configs[i])
		if err != nil && !fault.IsInput(err) {
			return fmt.Errorf("%s: %w", policies[i], err)
		}
		runs[i] = report.Run{Policy: strings.TrimSpace(policies[i]), Result: result}
		return err
	})
	meter.clear()
	warn(cmd, report.Warnings(runs)...)
	return runs, err
}

// prepare finds a wrong policy or folder before any time is spent on a run.
func (f *runFlags) prepare(s runnable, policies []string) ([]sim.Config, error) {
	configs := make([]sim.Config, len(policies))
	for i, policy := range policies {
		var err error
		if configs[i], err = s.Config(policy); err != nil {
			return nil, err
		}
	}
	if f.out != "" {
		if err := os.MkdirAll(f.out, 0o777); err != nil {
			return nil, fault.Inputf("--out: %w", err)
		}
	}
	return configs, nil
}

// show prints a result: its value with --json, and otherwise its table.
func show(cmd *cobra.Command, asJSON bool, value any, table report.Table) error {
	if asJSON {
		return report.JSON(cmd.OutOrStdout(), value)
	}
	return table.Write(cmd.OutOrStdout())
}

func interruption(runs []report.Run) error {
	if slices.ContainsFunc(runs, func(r report.Run) bool { return r.Interrupted }) {
		return errInterrupted
	}
	return nil
}
