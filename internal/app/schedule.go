package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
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
	return solveEach(ctx, o.Search, "scheduling", front, report.Schedules, func() (solver[report.Schedule], error) {
		policies, err := o.build(model, front)
		if err != nil {
			return nil, err
		}
		problem, file, err := o.read(front)
		if err == nil && model != nil && model.Goal != problem.Goal {
			front.Warn(fmt.Sprintf("%s was trained for --goal %s, and the goal here is %s", o.Model, model.Goal, problem.Goal))
		}
		if err == nil && o.Offline && problem.Spans() && slices.ContainsFunc(o.Policies, func(spec string) bool { return policyName(spec) == "best" }) {
			front.Warn("with --offline, best runs each job on one host, and rejects those too large for that: give a pool with --capacity in place of --hosts")
		}
		return func(i int, limits admit.Options) (report.Schedule, error) {
			return o.play(ctx, report.Schedule{Policy: o.Policies[i], Problem: problem, File: file}, policies[i], limits)
		}, err
	})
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

// DefaultPool is the pool that generated jobs are sized for, as the manual writes it.
const DefaultPool = "cpu=20,memory=20,storage=20"

var defaultPool = cluster.Resources{cluster.CPU: 20 * cluster.Core, cluster.Memory: 20 * cluster.GiB, cluster.Storage: 20 * cluster.GiB}

// Jobs says which jobs run, on what, and to what end.
type Jobs struct {
	Path string
	trace.JobOptions
	// Window takes only some jobs, and Except leaves some out.
	Window, Except Window
	// Hosts is a file. Without one the jobs share a pool of Capacity, or else of the log's own size.
	Hosts    string
	Capacity Pool
	Goal     schedule.Goal
	MaxWait  time.Duration
}

// Pool is the size of one large machine. Its GPUs are only counted, in millionths, so a job may have any of them.
type Pool struct {
	Size cluster.Resources
	GPUs int64
}

// Window is a run of jobs in order of submission. A Count of 0 means no window.
type Window struct{ First, Count int }

func (in Jobs) read(front Front) (*schedule.Problem, *trace.JobFile, error) {
	file, warnings, err := trace.Jobs(in.Path, in.JobOptions)
	if err != nil {
		return nil, nil, err
	}
	front.Warn(warnings...)
	p := &schedule.Problem{Goal: in.Goal, MaxWait: in.MaxWait, Bounded: file.Log}
	if p.Jobs, err = in.choose(&file, front); err != nil {
		return nil, nil, err
	}
	if p.Hosts, err = in.hosts(&file, p.Jobs, front); err != nil {
		return nil, nil, err
	}
	if p.Goal == schedule.Deadlines && !slices.ContainsFunc(p.Jobs, func(j workload.Job) bool { return j.Deadline > 0 }) {
		return nil, nil, fault.Inputf("no job in %s has a deadline: add the column deadline, or derive them with --slack", in.Path)
	}
	return p, &file, p.Validate()
}

func (in Jobs) choose(file *trace.JobFile, front Front) ([]workload.Job, error) {
	w, option := in.Window, "--window"
	if in.Except.Count > 0 {
		w, option = in.Except, "--except"
	}
	if w.Count == 0 {
		return file.Jobs, nil
	}
	inside, outside, err := file.Window(w.First, w.Count)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", option, err)
	}
	if len(inside) < w.Count {
		front.Warn(fmt.Sprintf("%s: only %d jobs are left from index %d", option, len(inside), w.First))
	}
	if in.Except.Count > 0 {
		return outside, nil
	}
	return inside, nil
}

// hosts takes the memory out of the jobs if the pool sets no limit to it.
func (in Jobs) hosts(file *trace.JobFile, jobs []workload.Job, front Front) ([]cluster.Host, error) {
	if in.Hosts != "" {
		return readHostsFor(in.Hosts, jobs, needsOfJob, front)
	}
	if in.Span {
		front.Warn("--span changes nothing without --hosts")
	}
	pool := cmp.Or(in.Capacity.Size, file.Capacity)
	if pool == (cluster.Resources{}) {
		if file.Log {
			return nil, fault.Inputf("%s does not say how large its cluster is: give --capacity, such as cpu=512, or --hosts", source.Name(in.Path))
		}
		front.Note("the pool is " + DefaultPool + "; --capacity or --hosts sets another")
		pool = defaultPool
	}
	if pool[cluster.Memory] == 0 {
		for i := range jobs {
			jobs[i].Size[cluster.Memory] = 0
		}
	}
	host := cluster.Host{ID: "pool", Size: pool}
	if in.Capacity.GPUs > 0 {
		host.Named = cluster.Amounts{{Name: pooledGPUs, Amount: in.Capacity.GPUs}}
		poolGPUs(jobs)
	} else if i := slices.IndexFunc(jobs, func(j workload.Job) bool { return j.Needs != nil && j.Needs.GPU > 0 }); i >= 0 && file.Log {
		return nil, fault.Inputf("job %.60q of %s used GPUs: say how many the cluster has, as in --capacity cpu=512,gpu=32, or give --hosts", jobs[i].ID, source.Name(in.Path))
	}
	return []cluster.Host{host}, nil
}

// pooledGPUs is the named resource that stands for a pool's GPUs, which may be more than a host can have.
const pooledGPUs = "pooled GPUs"

// poolGPUs leaves the jobs that ask for a model, which a pool cannot promise.
func poolGPUs(jobs []workload.Job) {
	pooled := make(map[*cluster.Needs]*cluster.Needs) // Jobs that share their needs are indexed together.
	for i := range jobs {
		if n := jobs[i].Needs; n != nil && n.GPU > 0 && len(n.GPUModels) == 0 {
			if pooled[n] == nil {
				pooled[n] = &cluster.Needs{Named: append(slices.Clone(n.Named), cluster.Amount{Name: pooledGPUs, Amount: n.GPU}), Where: n.Where}
			}
			jobs[i].Needs = pooled[n]
		}
	}
}
