// Package timetable gives a start and a host to jobs that are all known beforehand,
// and bounds the cost of any such plan from below.
package timetable

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Job is work to place. It fits on at least one empty host.
type Job struct {
	Size            cluster.Resources
	Needs           *cluster.Needs
	Release, Length time.Duration
	// Latest is the last start allowed, and is not before Release.
	Latest time.Duration
	// Weight is the cost of each nanosecond by which the start is later than Due.
	Weight float64
	Due    time.Duration
	// Optional says that the job may be left out, at a cost of 1.
	Optional bool
}

func (j *Job) cost(at cluster.Slot) float64 {
	if at.Host == cluster.NoHost {
		return 1
	}
	return j.Weight * float64(max(at.Start-j.Due, 0))
}

// Set is jobs in order of release, and the best plan known for them: a slot for
// each, on NoHost if it is left out.
type Set struct {
	// Hosts are all in service.
	Hosts []cluster.Host
	Jobs  []Job
	Plan  []cluster.Slot
}

// Cost returns the cost of the plan.
func (s *Set) Cost() (sum float64) {
	for i, at := range s.Plan {
		sum += s.Jobs[i].cost(at)
	}
	return sum
}

// Offer takes a feasible plan if it is the first, or costs less.
func (s *Set) Offer(plan []cluster.Slot) {
	if s.Plan == nil || (&Set{Jobs: s.Jobs, Plan: plan}).Cost() < s.Cost() {
		s.Plan = plan
	}
}

// Construct offers plans that book the least jobs first, so that the others wait for
// those yet to arrive, as no online policy can.
func (s *Set) Construct(ctx context.Context) {
	for _, key := range []func(*Job) float64{
		func(j *Job) float64 { return float64(j.Length) },
		func(j *Job) float64 { return float64(j.Length) * s.share(j) },
	} {
		keys := make([]float64, len(s.Jobs))
		for i := range keys {
			keys[i] = key(&s.Jobs[i])
		}
		if plan, ok := s.bookInOrder(ctx, orderBy(keys)); ok {
			s.Offer(plan)
		}
	}
}

func (s *Set) bookInOrder(ctx context.Context, order []int) ([]cluster.Slot, bool) {
	b, plan := newCalendar(s.Hosts), make([]cluster.Slot, len(s.Jobs))
	for _, i := range order {
		j := &s.Jobs[i]
		if plan[i] = b.earliest(j, 0, len(s.Hosts)); plan[i].Host == cluster.NoHost && !j.Optional || ctx.Err() != nil {
			return nil, false
		}
		b.add(j, plan[i])
	}
	return plan, true
}

// Compact moves each job as early as the others allow, which never costs more.
func (s *Set) Compact(ctx context.Context) {
	b := newCalendar(s.Hosts)
	for i, at := range s.Plan {
		b.add(&s.Jobs[i], at)
	}
	for _, i := range orderBy(s.starts()) {
		if ctx.Err() != nil {
			return
		}
		j := &s.Jobs[i]
		b.remove(j, s.Plan[i])
		s.Plan[i] = b.earliest(j, max(s.Plan[i].Host, 0), len(s.Hosts))
		b.add(j, s.Plan[i])
	}
}

// starts gives a job that is left out its release.
func (s *Set) starts() []time.Duration {
	starts := make([]time.Duration, len(s.Jobs))
	for i := range starts {
		starts[i] = max(s.Plan[i].Start, s.Jobs[i].Release)
	}
	return starts
}

// share is the job's greatest share of a resource of the first host.
func (s *Set) share(j *Job) (most float64) {
	for r, capacity := range s.Hosts[0].Capacity() {
		most = max(most, float64(j.Size[r])/float64(max(capacity, 1)))
	}
	return most
}

func orderBy[K cmp.Ordered](keys []K) []int {
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), a-b) })
	return order
}
