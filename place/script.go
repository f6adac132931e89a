package place

import (
	"context"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/plugin/script"
	"github.com/tonnage/tonnage/workload"
)

// scripted asks a user's place(vm, hosts) about each request, in order of start.
type scripted struct {
	*script.Program
	vm, hosts *script.Kind

	problem *Problem
	fleet   Fleet
	request int
	fitting []int
}

func newScripted(path string, seed uint64) (Policy, error) {
	s := new(scripted)
	s.vm = script.Requests("vm", func() *workload.Request { return &s.problem.Requests[s.request] }, script.Fields{"now": s.now})
	host := func(h int) *cluster.Host { return &s.problem.Hosts[h] }
	s.hosts = script.Hosts(host, script.Fields{
		"on":       func(h int) script.Value { return script.Bool(s.fleet.Running(h)) },
		"booked":   func(h int) script.Value { return script.Number(s.fleet.Load(h)) },
		"fullness": func(h int) script.Value { return script.Number(s.fleet.Fullness(s.request, h) / 2) },
	}).Roomy(host, s.room).Supplied(func() cluster.Grid { return s.problem.Grid }, func(h int) int { return h })
	var err error
	s.Program, err = script.Load(path, seed, script.Interface{
		Decider: "place", Function: "place", Parameters: []string{"vm", "hosts"}, Kinds: []*script.Kind{s.vm, s.hosts},
		Functions: map[string]script.Function{"wait_until": {Arguments: 1, Call: s.waitUntil}},
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *scripted) now(int) script.Value {
	if s.problem.Grid == nil {
		return script.Seconds(s.problem.Requests[s.request].Start)
	}
	return script.Seconds(s.problem.Grid.Now())
}

// roomy is a [Fleet] that shows all that a host has left, as the simulator's does.
type roomy interface{ Room(host int) cluster.Room }

// room is empty in a fleet that cannot say.
func (s *scripted) room(h int) cluster.Room {
	if c, ok := s.fleet.(*calendar); ok {
		r := &s.problem.Requests[s.request]
		return c.lines[h].Room(r.Start, r.Finish)
	}
	if fleet, ok := s.fleet.(roomy); ok {
		return fleet.Room(h)
	}
	return cluster.Room{}
}

func (s *scripted) waitUntil(args []any) (script.Value, error) {
	at, err := script.Time(args[0])
	if queue, ok := s.fleet.(Queue); ok && err == nil {
		queue.WaitUntil(s.request, at)
	}
	return script.Value{}, err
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
	return s.Choose(s.hosts, fits, s.vm.At(0), s.hosts.List(s.fitting))
}
