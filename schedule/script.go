package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/plugin/script"
)

// scripted lets a user's pick(jobs, cluster) choose among the jobs that can start.
type scripted struct {
	*script.Program
	jobs, pool, hosts *script.Kind
	state             *State
	// The script may ask for a host, and to be called again at a time.
	host   int
	recall time.Duration
}

func newScripted(path string, seed uint64) (Policy, error) {
	s := new(scripted)
	job := func(j int) *WaitingJob { return &s.state.Waiting[j] }
	s.jobs = script.NewKind("job", script.Fields{
		"id":       func(j int) script.Value { return script.Whole(job(j).Index) },
		"user":     func(j int) script.Value { return script.Text(s.state.User(job(j).Index)) },
		"submit":   func(j int) script.Value { return script.Seconds(job(j).Submit) },
		"waited":   func(j int) script.Value { return script.Seconds(s.state.Now - job(j).Submit) },
		"duration": func(j int) script.Value { return script.Seconds(job(j).Expected) },
		"deadline": func(j int) script.Value {
			if deadline := job(j).Deadline; deadline != 0 {
				return script.Seconds(deadline)
			}
			return script.Value{}
		},
	}).Sized("", func(j int) cluster.Resources { return job(j).Size }).Needing(func(j int) *cluster.Needs { return s.state.Needs(job(j).Index) })
	grid, host := func() cluster.Grid { return s.state.Grid }, func(h int) *cluster.Host { return &s.state.hosts[h] }
	s.hosts = script.Hosts(host, nil).Roomy(host, func(h int) cluster.Room { return s.state.Rooms[h] }).Supplied(grid, func(h int) int { return s.state.Host(h) })
	s.hosts.Methods["fits"] = &script.Method{Of: s.jobs, Call: func(h, j int) script.Value { return script.Bool(s.state.mayStart(job(j), h)) }}
	s.pool = script.NewKind("cluster", script.Fields{
		"hosts":   func(int) script.Value { return s.hosts.All() },
		"now":     func(int) script.Value { return script.Seconds(s.state.Now) },
		"waiting": func(int) script.Value { return s.jobs.All() },
		"running": func(int) script.Value { return script.Whole(len(s.state.Running)) },
	}).Sized("", func(int) cluster.Resources { return s.state.Capacity }).Sized("free_", func(int) cluster.Resources { return s.state.Free })
	s.pool.Supplied(grid, func(int) int { return 0 }).Fields["watts"] = s.watts
	var err error
	s.Program, err = script.Load(path, seed, script.Interface{
		Decider: "schedule", Function: "pick", Parameters: []string{"jobs", "cluster"}, Kinds: []*script.Kind{s.jobs, s.hosts, s.pool},
		Functions: map[string]script.Function{"wait_until": {Arguments: 1, Call: s.waitUntil}, "start_on": {Arguments: 1, Call: s.startOn}},
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *scripted) waitUntil(args []any) (script.Value, error) {
	at, err := script.Time(args[0])
	if s.state != nil && at > s.state.Now {
		s.recall = min(cmp.Or(s.recall, at), at)
	}
	return script.Value{}, err
}

func (s *scripted) startOn(args []any) (_ script.Value, err error) {
	s.host, err = s.hosts.Index(args[0])
	return script.Value{}, err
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
	job, err := s.Program.Choose(s.jobs, func(job int) bool { return slices.Contains(startable, job) }, s.jobs.List(startable), s.pool.At(0))
	if job < 0 {
		return Wait(), err
	}
	if s.host == cluster.NoHost {
		return state.Startable[slices.Index(startable, job)], nil
	} else if !state.mayStart(&state.Waiting[job], s.host) {
		return Wait(), s.Errorf("the job cannot start on %s now; ask host.fits(job) first", state.hosts[s.host].ID)
	}
	return Action{job, s.host}, nil
}

func (s *scripted) Recall(*State) time.Duration { return s.recall }

func (s *scripted) watts(int) script.Value {
	if s.state.Grid == nil {
		return script.Value{}
	}
	return script.Number(s.state.Grid.Watts(cluster.NoHost))
}
