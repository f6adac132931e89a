package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/schedule"
)

// ScheduleOptions says which jobs to schedule, and by what.
type ScheduleOptions struct {
	Jobs
	Search
	// Model is a file from [Train]. With one, Policies may be empty for the model's own.
	Model string
	// Offline lets the policies that learn know every job beforehand.
	Offline bool
}

// Schedule decides when each job starts.
func Schedule(ctx context.Context, o ScheduleOptions, front Front) (_ *report.SideBySide, err error) {
	var model *schedule.Model
	if o.Model != "" {
		if model, err = interrupt.Await(ctx, func() (*schedule.Model, error) { return schedule.ReadModel(o.Model) }); err != nil {
			return nil, err
		}
		if len(o.Policies) == 0 {
			o.Policies = []string{model.Policy}
		}
	}
	runs, err := solveEach(ctx, o.Search, "scheduling", front, func() (solver[report.Schedule], error) {
		policies, err := o.build(model, front)
		if err != nil {
			return nil, err
		}
		problem, file, err := o.read(front)
		if err == nil && model != nil && model.Goal != problem.Goal {
			front.Warn(fmt.Sprintf("%s was trained for --goal %s, and the goal here is %s", o.Model, model.Goal, problem.Goal))
		}
		return func(i int, limits admit.Options) (report.Schedule, error) {
			return o.play(ctx, report.Schedule{Policy: o.Policies[i], Problem: problem, File: file}, policies[i], limits)
		}, err
	})
	if runs == nil {
		return nil, err
	}
	return new(report.Schedules(runs, len(o.Policies) > 1)), err
}

// policyName returns a spec without its settings.
func policyName(spec string) string {
	name, _, _ := strings.Cut(spec, ":")
	return strings.ToLower(strings.TrimSpace(name))
}

func learns(spec string) bool { return policyName(spec) == "best" || policyName(spec) == "drltc" }

func (o ScheduleOptions) build(model *schedule.Model, front Front) ([]schedule.Policy, error) {
	policies, err := buildPolicies(o.Search, func(spec string, seed uint64) (schedule.Policy, error) {
		switch {
		case model == nil || !learns(spec):
		case policyName(spec) != model.Policy:
			return nil, fault.Inputf("%s is a model for %s, not for %s", o.Model, model.Policy, policyName(spec))
		case !strings.Contains(spec, ":"):
			return model.New()
		}
		return schedule.New(spec, seed)
	}, report.ScheduleFiles, front)
	switch learner := slices.ContainsFunc(o.Policies, learns); {
	case err != nil:
		return nil, err
	case model != nil && !learner:
		return nil, fault.Inputf("%s is a model for %s: add that to --policy, or leave out --model", o.Model, model.Policy)
	case o.Offline && !learner:
		return nil, fault.Inputf("--offline is for best and drltc: the other policies never look ahead")
	case o.Offline && model != nil && model.Policy == "best":
		front.Warn("with --offline, best searches for a timetable and does not use " + o.Model)
	case !o.Offline && (o.Time > 0 || cmp.Or(o.Effort, 1) != 1):
		front.Warn("--time and --effort change nothing without --offline")
	}
	return policies, nil
}

func (o ScheduleOptions) play(ctx context.Context, run report.Schedule, policy schedule.Policy, limits admit.Options) (_ report.Schedule, err error) {
	switch name := policyName(run.Policy); {
	case o.Offline && name == "best":
		var found schedule.Timetable
		found, err = schedule.Offline(ctx, run.Problem,
			schedule.OfflineOptions{Effort: limits.Effort, Time: limits.Time, Seed: o.Seed, Progress: limits.Progress})
		run.Result, run.Bound, run.Optimal, run.Interrupted = found.Result, &found.Bound, found.Optimal, ctx.Err() != nil
	case o.Offline && name == "drltc":
		run.Result, err = schedule.RunForeseeing(ctx, run.Problem, policy)
	default:
		run.Result, err = schedule.Run(ctx, run.Problem, policy)
	}
	return run, err
}
