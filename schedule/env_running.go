package schedule

import (
	"slices"
	"sort"

	"github.com/tonnage/tonnage/internal/kernel"
)

// run is the timer of a running job.
type run struct {
	ends kernel.Timer
	job  RunningJob
}

func (e *Env) start(a Action) {
	s := &e.state
	j := s.Waiting[a.Job]
	if behind := len(s.Waiting) - a.Job; behind > a.Job+longQueue {
		copy(s.Waiting[1:], s.Waiting[:a.Job])
		s.Waiting = s.Waiting[1:]
	} else {
		s.Waiting = slices.Delete(s.Waiting, a.Job, a.Job+1)
	}
	r := e.newRun()
	r.job = RunningJob{Size: j.Size, End: s.Now + j.Expected, Host: a.Host, Index: j.Index}
	s.Running = slices.Insert(s.Running, sort.Search(len(s.Running), func(i int) bool { return s.Running[i].End > r.job.End }), r.job)
	e.use(&r.job, -1)
	finish := s.Now + e.problem.Jobs[j.Index].Runtime
	e.kernel.Set(&r.ends, finish)
	outcome := Postponed
	if s.Now == j.Submit {
		outcome = Scheduled
	}
	e.end(j.Index, End{Outcome: outcome, Host: a.Host, Start: s.Now, Finish: finish})
}

func (e *Env) use(j *RunningJob, sign int64) {
	for r, size := range j.Size {
		if e.state.FreeOn[j.Host][r] += sign * size; e.state.Capacity[r] > 0 {
			e.state.Free[r] += sign * size
		}
	}
}

func (e *Env) newRun() *run {
	if n := len(e.idle) - 1; n >= 0 {
		r := e.idle[n]
		e.idle = e.idle[:n]
		return r
	}
	r := new(run)
	r.ends = kernel.Timer{Priority: atFinish, Fire: func() {
		s := &e.state
		i := sort.Search(len(s.Running), func(i int) bool { return s.Running[i].End >= r.job.End })
		for s.Running[i].Index != r.job.Index {
			i++
		}
		s.Running = slices.Delete(s.Running, i, i+1)
		e.use(&r.job, +1)
		e.pressure -= 1 / float64(e.problem.Jobs[r.job.Index].Runtime)
		e.idle = append(e.idle, r)
	}}
	return r
}

// end notes a job's fate, which is settled as soon as it starts.
func (e *Env) end(index int, end End) {
	missed := e.tally.missed
	e.tally.add(&e.problem.Jobs[index], &end)
	if e.state.Goal == Deadlines {
		e.lost += float64(e.tally.missed - missed)
	}
	if e.ends != nil {
		e.ends[index] = end
	}
}
