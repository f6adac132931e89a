package schedule

import (
	"cmp"
	"slices"
	"time"

	"go.starlark.net/starlark"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/plugin/script"
)

// scripted lets a user's pick(jobs, cluster) choose among the jobs that can start.
type scripted struct {
	program           *script.Program
	jobs, pool, hosts *script.Kind
	state             *State
	// The script may ask for a host, and to be called again at a time.
	host   int
	recall time.Duration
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
	grid := func() cluster.Grid { return s.state.Grid }
	s.hosts = (&script.Kind{Name: "host", Fields: script.Fields{
		"id":   func(h int) starlark.Value { return starlark.String(s.state.hosts[h].ID) },
		"site": func(h int) starlark.Value { return starlark.String(s.state.hosts[h].Labels[cluster.SiteLabel]) },
		"fits": s.jobs.Method("fits", func(h, j int) starlark.Value { return starlark.Bool(s.state.mayStart(&s.state.Waiting[j], h)) }),
	}}).Supplied(grid, func(h int) int { return s.state.Host(h) })
	s.pool = (&script.Kind{Name: "cluster", Fields: script.Fields{
		"hosts":   func(int) starlark.Value { return s.hosts.All() },
		"now":     func(int) starlark.Value { return script.Seconds(s.state.Now) },
		"waiting": func(int) starlark.Value { return s.jobs.All() },
		"running": func(int) starlark.Value { return starlark.MakeInt(len(s.state.Running)) },
	}}).Sized("", func(int) cluster.Resources { return s.state.Capacity }).Sized("free_", func(int) cluster.Resources { return s.state.Free })
	s.pool.Supplied(grid, func(int) int { return 0 }).Fields["watts"] = s.watts
	names := starlark.StringDict{
		"wait_until": script.Function("wait_until", 1, func(args starlark.Tuple) (starlark.Value, error) {
			at, err := script.Time(args[0])
			if s.state != nil && at > s.state.Now {
				s.recall = min(cmp.Or(s.recall, at), at)
			}
			return starlark.None, err
		}),
		"start_on": script.Function("start_on", 1, func(args starlark.Tuple) (_ starlark.Value, err error) {
			s.host, err = s.hosts.Index(args[0])
			return starlark.None, err
		}),
	}
	var err error
	if s.program, err = script.Load(path, seed, names, "pick", "jobs", "cluster"); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *scripted) Choose(state *State) (Action, error) {
	s.state, s.host, s.recall = state, cluster.NoHost, 0
	s.hosts.Reset(len(state.Rooms))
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
	if s.host == cluster.NoHost {
		return state.Startable[slices.Index(startable, job)], nil
	} else if !state.mayStart(&state.Waiting[job], s.host) {
		return Wait(), s.program.Errorf("the job cannot start on %s now; ask host.fits(job) first", state.hosts[s.host].ID)
	}
	return Action{job, s.host}, nil
}

func (s *scripted) Recall(*State) time.Duration { return s.recall }

func (s *scripted) watts(int) starlark.Value {
	if s.state.Grid == nil {
		return starlark.None
	}
	return starlark.Float(s.state.Grid.Watts(cluster.NoHost))
}
