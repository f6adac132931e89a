package schedule

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/plugin/script"
)

// scripted lets a user's pick(jobs, cluster) choose among the jobs that can start.
type scripted struct {
	program    *script.Program
	jobs, pool *script.Kind
	state      *State
}

func newScripted(path string, seed uint64) (Policy, error) {
	s := new(scripted)
	s.jobs = (&script.Kind{Name: "job", Fields: script.Fields{
		"id":       func(j int) starlark.Value { return starlark.MakeInt(s.state.Waiting[j].Index) },
		"user":     func(j int) starlark.Value { return starlark.String(s.state.User(s.state.Waiting[j].Index)) },
		"submit":   func(j int) starlark.Value { return script.Seconds(s.state.Waiting[j].Submit) },
		"waited":   func(j int) starlark.Value { return script.Seconds(s.state.Now - s.state.Waiting[j].Submit) },
		"duration": func(j int) starlark.Value { return script.Seconds(s.state.Waiting[j].Expected) },
		"deadline": func(j int) starlark.Value {
			if deadline := s.state.Waiting[j].Deadline; deadline != 0 {
				return script.Seconds(deadline)
			}
			return starlark.None
		},
	}}).Sized("", func(j int) cluster.Resources { return s.state.Waiting[j].Size })
	s.pool = (&script.Kind{Name: "cluster", Fields: script.Fields{
		"now":     func(int) starlark.Value { return script.Seconds(s.state.Now) },
		"waiting": func(int) starlark.Value { return s.jobs.All() },
		"running": func(int) starlark.Value { return starlark.MakeInt(len(s.state.Running)) },
	}}).Sized("", func(int) cluster.Resources { return s.state.Capacity }).Sized("free_", func(int) cluster.Resources { return s.state.Free })
	var err error
	if s.program, err = script.Load(path, seed, nil, "pick", "jobs", "cluster"); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *scripted) Choose(state *State) (Action, error) {
	s.state = state
	s.jobs.Reset(len(state.Waiting))
	s.pool.Reset(1)
	startable := make([]int, len(state.Startable))
	for i, action := range state.Startable {
		startable[i] = action.Job
	}
	job, err := s.program.Choose(s.jobs, func(job int) bool { return slices.Contains(startable, job) }, s.jobs.List(startable), s.pool.At(0))
	if job < 0 {
		return Wait(), err
	}
	return state.Startable[slices.Index(startable, job)], nil
}
