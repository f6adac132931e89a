package place

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
)

// search moves and swaps placed requests between hosts.
type search struct {
	*calendar
	usage  *usage
	draws  *rand.Rand
	byLoad []int   // the placed requests
	drift  float64 // what the shifts so far have added to the imbalance
}

// shift is a move of a request, or its swap with another, that is being weighed.
type shift struct {
	request, other int // other is -1 for a move
	source, target int
	from, to       float64 // the hosts' loads before it
	load           float64 // what passes from source to target
}

// levels reports whether the shift leaves the two loads no further apart.
func (m shift) levels() bool {
	return m.load > 0 && m.to+m.load <= m.from || m.load < 0 && m.from-m.load <= m.to
}

func newSearch(c *calendar, draws *rand.Rand) *search {
	placed := booking.Which(len(c.hostOf), func(i int) bool { return c.hostOf[i] != cluster.NoHost })
	slices.SortFunc(placed, func(a, b int) int { return cmp.Or(cmp.Compare(c.loadOf[a], c.loadOf[b]), a-b) })
	return &search{calendar: c, usage: newUsage(c.Problem, c.hostOf), draws: draws, byLoad: placed}
}

// run makes each of some random shifts that is accepted and fits.
func (s *search) run(ctx context.Context, steps int, accept func(shift) bool) {
	for step := range steps {
		if len(s.byLoad) == 0 || step%1024 == 0 && ctx.Err() != nil {
			return
		}
		if m := s.propose(); m.source != m.target && accept(m) {
			s.try(m)
		}
	}
}

// trade lowers the imbalance plus a penalty on load above the bound. The penalty
// starts low, so that large requests can find their hosts, and grows until the small
// ones have levelled the loads.
func (s *search) trade(ctx context.Context, steps int, bound float64) {
	const stages, growth = 24, 2 // By the last stage the penalty outweighs any imbalance.
	excess := func(load float64) float64 { return square(max(load-bound, 0)) }
	if bound == 0 {
		return
	}
	penalty := s.usage.imbalance() / square(bound) / float64(len(s.Hosts))
	for range stages {
		s.run(ctx, steps/stages, func(m shift) bool {
			added := excess(m.from-m.load) + excess(m.to+m.load) - excess(m.from) - excess(m.to)
			return s.imbalanceChange(m)+float64(penalty*added) < 0
		})
		penalty *= growth
	}
}

// propose favours swaps of like loads, which are all that level hosts can bear.
func (s *search) propose() shift {
	const near = 24 // places in the order of load
	n := len(s.byLoad)
	at := s.draws.IntN(n)
	m := shift{request: s.byLoad[at], other: -1}
	switch s.draws.IntN(4) {
	case 0:
		m.target = s.draws.IntN(len(s.Hosts))
	case 1:
		m.other = s.byLoad[s.draws.IntN(n)]
	default:
		m.other = s.byLoad[(at+1+s.draws.IntN(near))%n]
	}
	m.source, m.load = s.hostOf[m.request], s.loadOf[m.request]
	if m.other >= 0 {
		m.target, m.load = s.hostOf[m.other], m.load-s.loadOf[m.other]
	}
	m.from, m.to = s.load[m.source], s.load[m.target]
	return m
}

func (s *search) demand(m shift) pair {
	d := s.usage.demand[m.request]
	if m.other >= 0 {
		back := s.usage.demand[m.other]
		return pair{d[0] - back[0], d[1] - back[1]}
	}
	return d
}

func (s *search) imbalanceChange(m shift) float64 {
	return s.usage.change(m.source, m.target, s.demand(m))
}

func (s *search) try(m shift) {
	var back cluster.Devices
	there, fits := s.fitsFor(m.request, m.target, m.other)
	if fits && m.other >= 0 {
		back, fits = s.fitsFor(m.other, m.source, m.request)
	}
	if !fits {
		return
	}
	s.drift += s.imbalanceChange(m)
	s.release(m.request)
	s.takeOn(m.request, m.target, there)
	if m.other >= 0 {
		s.release(m.other)
		s.takeOn(m.other, m.source, back)
	}
	for r, d := range s.demand(m) {
		s.usage.add(m.source, r, -d)
		s.usage.add(m.target, r, d)
	}
}

// fitsFor reports whether a request would fit on a host once another, or -1, has left
// it, and on which devices.
func (c *calendar) fitsFor(request, host, leaving int) (cluster.Devices, bool) {
	r, line := &c.Requests[request], c.lines[host]
	if leaving < 0 || !c.overlap(request, leaving) {
		if !c.Fits(request, host) {
			return 0, false
		}
		return line.Pick(r, r.Start), true
	}
	gone, sizes := &c.Requests[leaving], &line.Sizes
	from, until := max(r.Start, gone.Start), min(r.Finish, gone.Finish)
	fits := c.permits(request, host) &&
		(r.Start == from || sizes.Fits(r.Start, from, r.Size)) &&
		(until == r.Finish || sizes.Fits(until, r.Finish, r.Size)) &&
		sizes.Peak(from, until).Sub(gone.Size).Add(r.Size).Within(sizes.Capacity())
	if !fits || r.Needs == nil {
		return 0, fits
	}
	c.lines.Give(gone, c.slot(leaving))
	gpus, fits := line.Pick(r, r.Start), line.Fits(r, r.Start)
	c.lines.Take(gone, c.slot(leaving))
	return gpus, fits
}

func (c *calendar) overlap(a, b int) bool {
	return c.Requests[a].Start < c.Requests[b].Finish && c.Requests[b].Start < c.Requests[a].Finish
}
