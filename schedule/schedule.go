// Package schedule decides which waiting job starts now. It holds the job engine,
// the standard policies, and learned ones with their training.
//
// [Run] plays a policy through a [Problem]. To train an agent of your own, drive an
// [Env] with Reset and Step.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/workload"
)

// Goal is what a schedule is judged by.
type Goal string

// The goals.
const (
	// Slowdown runs every job that can fit, and wants (finish - submit) / run time low.
	Slowdown Goal = "slowdown"
	// Deadlines drops a job once it is not expected to finish in time, and wants few missed.
	Deadlines Goal = "deadlines"
	// Carbon and Cost run every job, in time if that can be done, where and when electricity is cleanest or cheapest.
	Carbon Goal = "carbon"
	Cost   Goal = "cost"
)

// Problem is jobs and what they run on.
type Problem struct {
	// Hosts holds one host for a pool. A job runs on one host, unless its Nodes say otherwise.
	Hosts []cluster.Host
	// Jobs may be in any order. Each set runs by itself, on an empty cluster.
	Jobs []workload.Job
	// Goal is Slowdown if empty.
	Goal Goal
	// MaxWait, if set, gives the oldest job a reservation once it has waited that long.
	// Only jobs expected to end within a thousandth of it may then delay that job.
	MaxWait time.Duration
	// Bounded says that slowdown is judged as is usual for HPC logs: run times under
	// [ShortestRun] count as that long.
	Bounded bool
	// Grid tells of price, carbon and power. The goals Carbon and Cost need one.
	Grid cluster.Grid
	// Surplus lists the hosts that a power cap leaves no watts for while the others are busy.
	Surplus []int
}

// ShortestRun is the least run time that bounded slowdown divides by, as is usual in the field.
const ShortestRun = 10 * time.Second

// Policy chooses, in a state where some job can start, what to do. It leaves the
// state as it found it. One value serves one goroutine, and may be used for one
// set after another.
type Policy interface {
	Choose(s *State) (Action, error)
}

// Recaller is a [Policy] that may want to be asked again though no job arrives or ends.
type Recaller interface {
	// Recall follows a choice to wait, and returns when. A time that is not after Now means never.
	Recall(s *State) time.Duration
}

// Suspender is a [Policy] that may stop running jobs, which keep their work and queue again. Only the simulator asks it.
type Suspender interface {
	// Suspend returns the Index of each job to stop now, and when to be asked again, or 0.
	Suspend(s *State) (jobs []int, recall time.Duration)
}

// Action starts the job with an index in [State.Waiting] on a host, or waits.
type Action struct{ Job, Host int }

// Wait returns the action that starts nothing until a job arrives or ends or, under
// the goal Deadlines, until the last moment that one which fits can start.
func Wait() Action { return Action{Job: -1, Host: cluster.NoHost} }

// horizon keeps every sum of times within the clock.
const horizon = 250 * 365 * 24 * time.Hour

// Validate returns the first thing that makes the problem meaningless.
func (p *Problem) Validate() error {
	switch {
	case len(p.Hosts) == 0:
		return fault.Inputf("there is nothing to run the jobs on")
	case p.Goal.Shifts() && p.Grid == nil:
		return fault.Inputf("the goal %s needs the signals of a scenario", p.Goal)
	case p.Goal != "" && p.Goal != Slowdown && p.Goal != Deadlines && !p.Goal.Shifts():
		return fault.Inputf("unknown goal %q; choose from slowdown, deadlines", p.Goal)
	case p.MaxWait < 0 || p.MaxWait > horizon/10:
		return fault.Inputf("the longest wait must be from 0 to 25 years")
	}
	if err := (&cluster.Snapshot{Hosts: p.Hosts}).Validate(); err != nil {
		return fault.Input(err)
	}
	for i := range p.Jobs {
		if err := validateJob(&p.Jobs[i]); err != nil {
			return fault.Input(fmt.Errorf("job %q: %w", p.Jobs[i].ID, err))
		}
	}
	return nil
}

// sets returns the jobs of each set in order of submission, and the sets in order of first mention.
func (p *Problem) sets() (sets [][]int32) {
	index, set := make(map[string]int), 0
	for i := range p.Jobs {
		if name := p.Jobs[i].Set; i == 0 || name != p.Jobs[i-1].Set {
			var known bool
			if set, known = index[name]; !known {
				set, index[name], sets = len(sets), len(sets), append(sets, nil)
			}
		}
		sets[set] = append(sets[set], int32(i))
	}
	for _, jobs := range sets {
		slices.SortFunc(jobs, func(a, b int32) int { return cmp.Or(cmp.Compare(p.Jobs[a].Submit, p.Jobs[b].Submit), int(a-b)) })
	}
	return sets
}

func validateJob(j *workload.Job) error {
	switch {
	case j.Runtime <= 0 || j.Expected < 0 || max(j.Runtime, j.Expected) > horizon/10:
		return errors.New("its run time must be above 0 and under 25 years")
	case j.Submit < 0 || j.Deadline < 0 || max(j.Submit, j.Deadline) > horizon:
		return errors.New("its times must be from 0 to 250 years")
	case !(cluster.Resources{}).Within(j.Size):
		return errors.New("its size cannot be negative")
	case j.Nodes < workload.AnyNodes || j.Nodes > workload.MaxNodes:
		return errors.New("its nodes must be from 1 to a million")
	}
	return j.Needs.Validate()
}
