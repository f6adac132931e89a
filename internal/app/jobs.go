package app

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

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
	Capacity cluster.Resources
	Goal     schedule.Goal
	MaxWait  time.Duration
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
	if p.Hosts, err = in.readHosts(&file, p.Jobs, front); err != nil {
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

// readHosts takes the memory out of the jobs if the pool sets no limit to it.
func (in Jobs) readHosts(file *trace.JobFile, jobs []workload.Job, front Front) ([]cluster.Host, error) {
	if in.Hosts != "" {
		hosts, warnings, err := trace.Hosts(in.Hosts)
		front.Warn(warnings...)
		return hosts, err
	}
	pool := cmp.Or(in.Capacity, file.Capacity)
	if pool == (cluster.Resources{}) {
		front.Note("the pool is " + DefaultPool + "; --capacity or --hosts sets another")
		pool = defaultPool
	}
	if pool[cluster.Memory] == 0 {
		for i := range jobs {
			jobs[i].Size[cluster.Memory] = 0
		}
	}
	return []cluster.Host{{ID: "pool", Size: pool}}, nil
}
