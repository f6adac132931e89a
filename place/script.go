package place

import (
	"context"

	"go.starlark.net/starlark"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/plugin/script"
)

// scripted asks a user's place(vm, hosts) about each request, in order of start.
type scripted struct {
	program   *script.Program
	vm, hosts *script.Kind

	problem *Problem
	fleet   Fleet
	request int
	fitting []int
}

func newScripted(path string, seed uint64) (Policy, error) {
	s := new(scripted)
	s.vm = (&script.Kind{Name: "vm", Fields: script.Fields{
		"id":       func(int) starlark.Value { return starlark.String(s.problem.Requests[s.request].ID) },
		"user":     func(int) starlark.Value { return starlark.String(s.problem.Requests[s.request].User) },
		"start":    func(int) starlark.Value { return script.Seconds(s.problem.Requests[s.request].Start) },
		"duration": func(int) starlark.Value { return script.Seconds(s.problem.Requests[s.request].Duration()) },
	}}).Sized("", func(int) cluster.Resources { return s.problem.Requests[s.request].Size })
	s.hosts = (&script.Kind{Name: "host", Fields: script.Fields{
		"id":           func(h int) starlark.Value { return starlark.String(s.problem.Hosts[h].ID) },
		"site":         func(h int) starlark.Value { return starlark.String(s.problem.Hosts[h].Labels[cluster.SiteLabel]) },
		"speed":        func(h int) starlark.Value { return starlark.Float(s.problem.Hosts[h].CoreSpeed()) },
		"idle_watts":   func(h int) starlark.Value { return starlark.Float(s.problem.Hosts[h].Power.Watts(0)) },
		"full_watts":   func(h int) starlark.Value { return starlark.Float(s.problem.Hosts[h].Power.Watts(1)) },
		"failure_rate": func(h int) starlark.Value { return starlark.Float(s.problem.Hosts[h].FailureRate) },
		"on":           func(h int) starlark.Value { return starlark.Bool(s.fleet.Running(h)) },
		"booked":       func(h int) starlark.Value { return starlark.Float(s.fleet.Load(h)) },
		"fullness":     func(h int) starlark.Value { return starlark.Float(s.fleet.Fullness(s.request, h) / 2) },
	}}).Sized("", func(h int) cluster.Resources { return s.problem.Hosts[h].Size })
	s.hosts.Supplied(func() cluster.Grid { return s.problem.Grid }, func(h int) int { return h })
	names := starlark.StringDict{"wait_until": script.Function("wait_until", 1, func(args starlark.Tuple) (starlark.Value, error) {
		at, err := script.Time(args[0])
		if queue, ok := s.fleet.(Queue); ok && err == nil {
			queue.WaitUntil(s.request, at)
		}
		return starlark.None, err
	})}
	s.vm.Fields["now"] = func(int) starlark.Value {
		if s.problem.Grid == nil {
			return script.Seconds(s.problem.Requests[s.request].Start)
		}
		return script.Seconds(s.problem.Grid.Now())
	}
	var err error
	if s.program, err = script.Load(path, seed, names, "place", "vm", "hosts"); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *scripted) Place(ctx context.Context, p *Problem, options Options) (Answer, error) {
	var failure error
	answer, err := greedy{choose: func(p *Problem, f Fleet, request int, _ float64) int {
		host := cluster.NoHost
		if failure == nil {
			s.problem, s.fleet, s.request = p, f, request
			host, failure = s.choose()
		}
		return host
	}}.Place(ctx, p, options)
	if failure != nil {
		return Answer{}, failure
	}
	return answer, err
}

func (s *scripted) choose() (int, error) {
	fits := func(host int) bool { return s.fleet.Fits(s.request, host) }
	s.fitting = s.fitting[:0]
	for host := range s.problem.Hosts {
		if fits(host) {
			s.fitting = append(s.fitting, host)
		}
	}
	if len(s.fitting) == 0 {
		return cluster.NoHost, nil
	}
	s.vm.Reset(1)
	s.hosts.Reset(len(s.problem.Hosts))
	return s.program.Choose(s.hosts, fits, s.vm.At(0), s.hosts.List(s.fitting))
}
