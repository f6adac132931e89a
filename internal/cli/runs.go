package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/named"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

// runFlags holds what the commands that run a scenario share.
type runFlags struct {
	options scenario.Options
	out     string
	json    bool
	// inputs finds the files that are named only inside the scenario.
	inputs func() []string
	// unstarted lists the policies that an interruption left no turn.
	unstarted []string
}

func addRunFlags(cmd *cobra.Command) *runFlags {
	f := new(runFlags)
	cmd.Flags().StringVar(&f.options.Tasks, "tasks", "", "read the tasks from this CSV or SWF `file`, in place of the scenario's")
	f.addScenarioFlags(cmd)
	f.addOutputFlags(cmd)
	return f
}

func (f *runFlags) addScenarioFlags(cmd *cobra.Command) {
	f.options.Set = map[string]string{}
	cmd.Flags().StringVar(&f.options.Usage, "usage", "", "read the usage trace at this `path`, in place of the scenario's")
	cmd.Flags().Var(settingsFlag(f.options.Set), "set", "change a key of the scenario, such as hosts.0.count=50 (repeatable)")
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
	f.inputs = func() []string { return named.InFile(path, f.options.Set) }
	if err := protect(cmd, nil, f.inputs); err != nil {
		return nil, err
	}
	// Ctrl-C ends the process while input is read, as there is nothing yet to keep.
	s, err := scenario.Load(context.WithoutCancel(cmd.Context()), path, f.options)
	if err == nil {
		warn(cmd, s.Warnings...)
	}
	return s, withMixUp(err, path, scenarioFile.name)
}

// run simulates the scenario under each policy, on all cores.
func (f *runFlags) run(cmd *cobra.Command, s runnable, policies []string, results report.Files) ([]report.Run, error) {
	configs, err := configure(s, policies)
	if err == nil {
		err = makeOutFolder(cmd, results, f.inputs)
	}
	if err != nil {
		return nil, err
	}
	for i := range configs {
		configs[i].Records = f.out != "" || pagePath(cmd) != ""
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	meter := newProgress(cmd.ErrOrStderr(), "simulating", len(configs))
	all, started := make([]report.Run, len(configs)), make([]bool, len(configs))
	err = parallel.Each(len(configs), func(i int) error {
		if i > 0 && ctx.Err() != nil {
			return nil
		}
		started[i] = true
		configs[i].Progress = meter.reporter(i)
		result, err := sim.Run(ctx, configs[i])
		if err != nil && !fault.IsInput(err) {
			return fmt.Errorf("%s: %w", policies[i], err)
		}
		all[i] = report.Run{Policy: strings.TrimSpace(policies[i]), Result: result}
		return err
	})
	meter.clear()
	var runs []report.Run
	for i, run := range all {
		if started[i] {
			runs = append(runs, run)
		} else {
			f.unstarted = append(f.unstarted, strings.TrimSpace(policies[i]))
		}
	}
	warn(cmd, report.Warnings(runs)...)
	return runs, err
}

// configure finds a wrong policy before any time is spent on a run.
func configure(s runnable, policies []string) ([]sim.Config, error) {
	configs := make([]sim.Config, len(policies))
	for i, policy := range policies {
		var err error
		if configs[i], err = s.Config(policy); err != nil {
			return nil, err
		}
	}
	return configs, nil
}

// runsResult is what a command says of its runs.
type runsResult interface {
	Table() report.Table
	Page() page.Page
	Save(folder string, seed uint64) error
}

// finish prints and saves a result.
func (f *runFlags) finish(cmd *cobra.Command, result runsResult, runs []report.Run) error {
	err := show(cmd, f.json, result, result.Table())
	if f.out != "" {
		err = errors.Join(err, result.Save(f.out, f.options.Seed))
	}
	return errors.Join(err, savePage(cmd, result.Page), f.interruption(runs))
}

func (f *runFlags) interruption(runs []report.Run) error {
	if len(f.unstarted) > 0 {
		return fmt.Errorf("%w; not started: %s", errInterrupted, strings.Join(f.unstarted, ", "))
	}
	if slices.ContainsFunc(runs, func(r report.Run) bool { return r.Interrupted }) {
		return errInterrupted
	}
	return nil
}
