package place

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/plugin/process"
)

// Result is an answer that has passed the checker, with its measures.
type Result struct {
	Answer
	Metrics
	// GPUUse is that when the most is allocated, or nil without GPUs.
	GPUUse *cluster.GPUUse
	// Unplaced explains each request that has no host, in the order of the requests.
	Unplaced []Unplaced
}

// Solve validates a whole problem, runs the policy, checks and measures its answer,
// and explains each request that is left out. The problem must have no Fleet.
func Solve(ctx context.Context, p *Problem, policy Policy, options Options) (Result, error) {
	if err := p.Validate(); err != nil {
		return Result{}, err
	}
	if p.Fleet != nil {
		return Result{}, fault.Inputf("a problem with a Fleet cannot be checked here: call the policy's Place")
	}
	if err := options.Validate(); err != nil {
		return Result{}, err
	}
	defer process.Close(policy)
	if err := process.Start(policy); err != nil {
		return Result{}, err
	}
	answer, err := policy.Place(ctx, p, options)
	if err != nil {
		return Result{}, err
	}
	if err := p.check(&answer); err != nil {
		return Result{}, fmt.Errorf("the policy's answer fails the check: %w", err)
	}
	result, c := Result{Answer: answer, Metrics: p.measure(answer.Hosts)}, calendarOf(p, answer)
	result.GPUUse = booking.GPUsAtPeak(p.Hosts, p.Overcommit, len(p.Requests), func(i int) cluster.Booking { return p.booking(&answer, i) })
	// Pods come in few shapes, and each explanation looks at every host.
	type ask struct {
		start, finish time.Duration
		size          cluster.Resources
		needs         *cluster.Needs
	}
	known := map[ask]Unplaced{}
	for i, h := range answer.Hosts {
		if r := &p.Requests[i]; h == cluster.NoHost {
			key := ask{r.Start, r.Finish, r.Size, r.Needs}
			u, same := known[key]
			if r.Promised || p.Allowed != nil {
				u = c.explain(i)
			} else if !same {
				u = c.explain(i)
				known[key] = u
			}
			u.Request = i
			result.Unplaced = append(result.Unplaced, u)
		}
	}
	return result, nil
}

// Validate returns the first thing that makes the problem meaningless, such as a
// repeated id, a finish before its start or a negative failure rate.
func (p *Problem) Validate() error {
	if err := booking.Validate(p.Hosts, p.Overcommit, p.Requests); err != nil {
		return err
	}
	if p.Unit < 0 {
		return fault.Inputf("the unit of time cannot be negative")
	}
	within := func(x *float64, most float64) bool { return x == nil || *x >= 0 && *x <= most }
	for h := range p.Hosts {
		if !within(&p.Hosts[h].FailureRate, math.MaxFloat64) {
			return fault.Inputf("host %q: the failure rate must be finite and not negative", p.Hosts[h].ID)
		}
	}
	for i := range p.Requests {
		if r := &p.Requests[i]; !within(r.Price, 1e300) || !within(r.Eta, 1) {
			return fault.Inputf("request %q: the price must be from 0 to 1e300, and eta from 0 to 1", r.ID)
		}
	}
	return nil
}

// check chooses the devices if the answer names none.
func (p *Problem) check(answer *Answer) error {
	if len(answer.Hosts) != len(p.Requests) || answer.GPUs != nil && len(answer.GPUs) != len(p.Requests) {
		return fmt.Errorf("it has %d hosts and %d sets of devices for %d requests", len(answer.Hosts), len(answer.GPUs), len(p.Requests))
	}
	for i, h := range answer.Hosts {
		if h != cluster.NoHost && (h < 0 || h >= len(p.Hosts) || !p.allows(i, h)) {
			return fmt.Errorf("%s is on a host that does not exist or may not take it", p.Requests[i].ID)
		}
	}
	if answer.GPUs == nil {
		c := newCalendar(p)
		for _, i := range booking.Order(len(p.Requests), func(a, b int) int { return cmp.Compare(p.Requests[a].Start, p.Requests[b].Start) }) {
			if answer.Hosts[i] != cluster.NoHost {
				c.Take(i, answer.Hosts[i])
			}
		}
		answer.GPUs = c.gpusOf
	}
	bookings := make([]cluster.Booking, 0, len(answer.Hosts))
	for i, h := range answer.Hosts {
		if h != cluster.NoHost {
			bookings = append(bookings, p.booking(answer, i))
		}
	}
	return cluster.CheckBookings(p.Hosts, p.Overcommit, bookings)
}

func (p *Problem) booking(answer *Answer, i int) cluster.Booking {
	r := &p.Requests[i]
	return cluster.Booking{ID: r.ID, Size: r.Size, Needs: r.Needs, Slot: cluster.Slot{Host: answer.Hosts[i], Start: r.Start, GPUs: answer.GPUs[i]}, Finish: r.Finish}
}
