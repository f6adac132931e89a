package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/schedule"
)

var errScheduleInterrupted = errors.New("interrupted before every policy had run")

type scheduleFlags struct {
	jobInput
	searchFlags
	modelPath string
	model     *schedule.Model
	offline   bool
}

func newSchedule() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedule JOBS",
		Short: "Decide when each batch job starts",
		Long:  scheduleHelp + policyHelp(schedule.Policies()),
		Example: `  tonnage schedule examples/jobs.csv --capacity cpu=20,memory=20,storage=20
  tonnage schedule examples/jobs.csv --goal deadlines --policy edf,sjf,best
  tonnage schedule examples/jobs.csv --offline --time 5s`,
		Args: arguments("JOBS"),
	}
	f := new(scheduleFlags)
	f.addFlags(cmd)
	f.addSearchFlags(cmd, "scheduling", report.ScheduleFiles)
	cmd.Flags().StringVar(&f.modelPath, "model", "", "use the model in this `file`, from tonnage train")
	cmd.Flags().BoolVar(&f.offline, "offline", false, "let best and drltc know every job beforehand; --time and --effort limit the search of best")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) }
	return cmd
}

const scheduleHelp = `Decide when each batch job starts, and report slowdown, waits and missed deadlines.

JOBS is an SWF log, the output of Slurm's sacct, or a table with the columns id,
submit, runtime and cpu and, optionally, memory, storage, deadline, expected and set.`

// policyName returns a spec without its settings.
func policyName(spec string) string {
	name, _, _ := strings.Cut(spec, ":")
	return strings.ToLower(strings.TrimSpace(name))
}

func learns(spec string) bool { return policyName(spec) == "best" || policyName(spec) == "drltc" }

func (f *scheduleFlags) run(cmd *cobra.Command, path string) error {
	policies, err := f.prepare(cmd)
	if err != nil {
		return err
	}
	problem, file, err := f.read(cmd, path)
	if err != nil {
		return err
	}
	if f.model != nil && f.model.Goal != problem.Goal {
		warn(cmd, fmt.Sprintf("%s was trained for --goal %s, and the goal here is %s", f.modelPath, f.model.Goal, problem.Goal))
	}
	var runs []report.Schedule
	var interrupted error
	err = f.eachPolicy(cmd, "scheduling", func(ctx context.Context, i int, name string, options admit.Options) error {
		run := report.Schedule{Policy: name, Problem: problem, File: file}
		err := f.play(ctx, &run, policies[i], options)
		if err == nil {
			runs = append(runs, run)
		}
		if ctx.Err() == nil {
			return err
		}
		if interrupted = errScheduleInterrupted; run.Interrupted {
			interrupted = errSearchInterrupted
		}
		return nil
	})
	if err == nil && len(runs) > 0 {
		err = f.showRuns(cmd, report.Schedules(runs, f.several()), false)
	}
	return errors.Join(err, interrupted)
}

func (f *scheduleFlags) prepare(cmd *cobra.Command) (_ []schedule.Policy, err error) {
	if f.modelPath != "" {
		if f.model, err = schedule.ReadModel(f.modelPath); err != nil {
			return nil, err
		}
		if !cmd.Flags().Changed("policy") {
			f.policies = []string{f.model.Policy}
		}
	}
	policies, err := buildPolicies(cmd, &f.searchFlags, f.build)
	switch learner := slices.ContainsFunc(f.policies, learns); {
	case err != nil:
		return nil, err
	case f.model != nil && !learner:
		return nil, fault.Inputf("%s is a model for %s: add that to --policy, or leave out --model", f.modelPath, f.model.Policy)
	case f.offline && !learner:
		return nil, fault.Inputf("--offline is for best and drltc: the other policies never look ahead")
	case f.offline && f.model != nil && f.model.Policy == "best":
		warn(cmd, "with --offline, best searches for a timetable and does not use "+f.modelPath)
	case !f.offline && (cmd.Flags().Changed("time") || cmd.Flags().Changed("effort")):
		warn(cmd, "--time and --effort change nothing without --offline")
	}
	return policies, nil
}

func (f *scheduleFlags) build(spec string, seed uint64) (schedule.Policy, error) {
	switch {
	case f.model == nil || !learns(spec):
		return schedule.New(spec, seed)
	case policyName(spec) != f.model.Policy:
		return nil, fault.Inputf("%s is a model for %s, not for %s", f.modelPath, f.model.Policy, policyName(spec))
	case strings.Contains(spec, ":"):
		return schedule.New(spec, seed)
	}
	return f.model.New()
}

func (f *scheduleFlags) play(ctx context.Context, run *report.Schedule, policy schedule.Policy, options admit.Options) (err error) {
	switch name := policyName(run.Policy); {
	case f.offline && name == "best":
		var found schedule.Timetable
		found, err = schedule.Offline(ctx, run.Problem,
			schedule.OfflineOptions{Effort: options.Effort, Time: options.Time, Seed: f.seed, Progress: options.Progress})
		run.Result, run.Bound, run.Optimal, run.Interrupted = found.Result, &found.Bound, found.Optimal, err == nil && ctx.Err() != nil
	case f.offline && name == "drltc":
		run.Result, err = schedule.RunForeseeing(ctx, run.Problem, policy)
	default:
		run.Result, err = schedule.Run(ctx, run.Problem, policy)
	}
	return err
}
