// Package repack improves an admission by simulated annealing. Each epoch cuts the
// problem into parts, a few hosts over a stretch of time, which share nothing and
// so are searched side by side. The cuts do not depend on the number of cores.
package repack

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/workload"
)

// Problem is what the search works on.
type Problem struct {
	Hosts    []cluster.Host
	Requests []workload.Request
	// Overcommit is for [Exchange]. [Improve] takes the hosts as they are.
	Overcommit cluster.Overcommit
	// Cost is what each request's resources are worth to others. It only guides the search.
	Cost []float64
	// Bound is a weight at which there is nothing left to find.
	Bound float64
}

// Budget is how long the search runs: until Deadline if that is set, and
// otherwise for a number of steps that Effort scales.
type Budget struct {
	Effort   float64
	Deadline time.Time
	Progress func(done float64)
}

// Split divides what is left of a budget between two searches, one after the other.
func (b Budget) Split(share float64) (first, second Budget) {
	first, second = b, b
	first.Effort, second.Effort = share*b.Effort, (1-share)*b.Effort
	if !b.Deadline.IsZero() {
		first.Deadline = time.Now().Add(time.Duration(share * float64(time.Until(b.Deadline))))
	}
	if b.Progress != nil {
		first.Progress = func(done float64) { b.Progress(share * done) }
		second.Progress = func(done float64) { b.Progress(share + (1-share)*done) }
	}
	return first, second
}

const (
	// The temperature falls from hot to cold, as shares of a typical weight.
	hot, cold = 0.06, 0.006
	// At effort 1 a search takes this many steps a request, within these limits.
	// A core takes a few hundred million a second.
	stepsPerRequest = 1e6
	mostSteps       = 1.5e9
	epochs          = 100
	// Below this many requests, whole searches are run side by side instead.
	fewRequests = 200
	replicas    = 4
)

type search struct {
	Problem
	packing packing
	empty   booking.Calendars
	// pinned is the host that each request must be on, or NoHost.
	pinned  []int32
	typical float64
	random  *rand.Rand
	slots   []cluster.Slot
}

// Improve returns slots that weigh at least as much as the given ones, which must
// fit and keep every promise. It adds up only the four resources, and names no devices.
// If ctx is cancelled it returns the best so far.
func Improve(ctx context.Context, p Problem, slots []cluster.Slot, seed uint64, budget Budget) []cluster.Slot {
	s := newSearch(p, slots, seed)
	return s.run(ctx, budget, func(ctx context.Context, steps, done float64) {
		if len(p.Requests) < fewRequests {
			s.restart(ctx, steps)
		} else {
			s.epoch(ctx, steps, hot*math.Pow(cold/hot, done))
		}
	})
}

// run spends a budget on epochs, each of which replaces s.slots, and returns the heaviest of those.
func (s *search) run(ctx context.Context, budget Budget, epoch func(ctx context.Context, steps, done float64)) []cluster.Slot {
	best, most := s.slots, Weight(s.Requests, s.slots)
	if s.typical == 0 {
		return best
	}
	if !budget.Deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, budget.Deadline)
		defer cancel()
	}
	for pace := newPace(budget, len(s.Requests)); pace.done < 1 && most < s.Bound && ctx.Err() == nil; pace.advance() {
		epoch(ctx, pace.steps, pace.done)
		if weight := Weight(s.Requests, s.slots); weight > most {
			best, most = s.slots, weight
		}
	}
	return best
}

// Weight returns what the accepted requests earn.
func Weight(requests []workload.Request, slots []cluster.Slot) (weight float64) {
	for i, slot := range slots {
		if slot.Host != cluster.NoHost {
			weight += requests[i].Weight
		}
	}
	return weight
}

func newSearch(p Problem, slots []cluster.Slot, seed uint64) *search {
	s := &search{
		Problem: p, packing: newPacking(p.Hosts, p.Requests), empty: booking.Empty(p.Hosts, p.Overcommit), pinned: make([]int32, len(slots)),
		random: rand.New(rand.NewPCG(seed, 0)), slots: slots,
	}
	var weights []float64
	for i := range p.Requests {
		r := &p.Requests[i]
		if s.pinned[i] = cluster.NoHost; r.Promised && r.Host != "" {
			s.pinned[i] = int32(slots[i].Host)
		}
		if r.Weight > 0 {
			weights = append(weights, r.Weight)
		}
	}
	if len(weights) > 0 {
		slices.Sort(weights)
		s.typical = weights[len(weights)/2]
	}
	return s
}

// epoch anneals every part of a new cut at one temperature.
func (s *search) epoch(ctx context.Context, steps, temperature float64) {
	parts, movable := s.cut()
	next := slices.Clone(s.slots)
	_ = parallel.Each(len(parts), func(i int) error { // No part fails.
		part := parts[i]
		b := s.newBoard(part)
		b.anneal(ctx, int64(steps*float64(len(part.movable))/float64(movable)), temperature*s.typical)
		// Parts have no request in common.
		b.export(s, next)
		return nil
	})
	s.slots = next
}

// restart runs a few whole searches from the present slots, and keeps the best.
func (s *search) restart(ctx context.Context, steps float64) {
	const stages = 16
	var parts [replicas]*part
	var results [replicas][]cluster.Slot
	for i := range parts {
		parts[i], results[i] = s.whole(), slices.Clone(s.slots)
	}
	_ = parallel.Each(replicas, func(i int) error { // No part fails.
		b := s.newBoard(parts[i])
		// The first replica refines the present answer, and the last forgets it.
		from := 2 * hot * math.Pow(2.5, float64(i))
		for stage := range stages {
			b.anneal(ctx, int64(steps/replicas/stages), s.typical*from*math.Pow(3*cold/from, float64(stage)/(stages-1)))
		}
		b.export(s, results[i])
		return nil
	})
	for _, slots := range results {
		if Weight(s.Requests, slots) >= Weight(s.Requests, s.slots) {
			s.slots = slots
		}
	}
}

// pace divides a budget into epochs.
type pace struct {
	Budget
	done, steps, total float64
	// least keeps an epoch from being all overhead, however slow the machine.
	least            float64
	began, lastEpoch time.Time
}

func newPace(b Budget, requests int) *pace {
	p := &pace{Budget: b, total: b.Effort * min(stepsPerRequest*float64(requests), mostSteps)}
	// Cutting and building the parts costs about as much as this, for each epoch.
	overhead := 150 * float64(requests)
	p.steps = max(min(p.total, mostSteps)/epochs, min(8*overhead, p.total/8))
	if !b.Deadline.IsZero() {
		p.least = 8 * overhead
		p.began, p.lastEpoch, p.steps = time.Now(), time.Now(), 1e6+p.least
	}
	return p
}

func (p *pace) advance() {
	if p.Deadline.IsZero() {
		p.done += p.steps / p.total
	} else {
		now, whole := time.Now(), p.Deadline.Sub(p.began)
		p.done = float64(now.Sub(p.began)) / float64(whole)
		p.steps *= min(max(float64(min(whole/epochs, time.Second))/float64(now.Sub(p.lastEpoch)+1), 0.9), 4)
		p.steps, p.lastEpoch = max(p.steps, p.least), now
	}
	if p.Progress != nil {
		p.Progress(min(p.done, 1))
	}
}
