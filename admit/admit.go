// Package admit decides which reservations to accept, and on which host and when
// each runs, so that their weights add up to as much as possible.
package admit

import (
	"context"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/workload"
)

// Problem is the hosts on offer and the requests for them.
type Problem struct {
	Hosts    []cluster.Host
	Requests []workload.Request
	// Overcommit says how many times over a host may be allocated.
	Overcommit cluster.Overcommit
	// Grid, in a scenario, tells of price and carbon as they are known at time 0.
	Grid cluster.Grid
}

// Validate returns the first thing that makes the problem meaningless, such as a
// repeated id, a finish before its start or a promise on an unknown host.
func (p *Problem) Validate() error { return booking.Validate(p.Hosts, p.Overcommit, p.Requests) }

// calendars returns what each host holds under the given slots, which may be nil.
func (p *Problem) calendars(slots []cluster.Slot) booking.Calendars {
	lines := booking.Empty(p.Hosts, p.Overcommit)
	for i, slot := range slots {
		if slot.Host != cluster.NoHost {
			lines.Take(&p.Requests[i], slot)
		}
	}
	return lines
}

// mostOfEach returns the most of each resource that any host may allocate.
func (p *Problem) mostOfEach() (most cluster.Resources) {
	for h := range p.Hosts {
		for r, amount := range cluster.NewRoom(&p.Hosts[h], p.Overcommit).Free {
			most[r] = max(most[r], amount)
		}
	}
	return most
}

func (p *Problem) hasNeeds() bool {
	return slices.ContainsFunc(p.Requests, func(r workload.Request) bool { return r.Needs != nil })
}

// Policy chooses among requests that are all known beforehand. It is given a valid
// problem, and leaves it as it found it. If ctx is cancelled, it returns its best answer so far.
type Policy interface {
	Admit(ctx context.Context, p *Problem, options Options) (Answer, error)
}

// Options limits a search. Its Effort scales the number of steps, where 0 or 1 is the
// default; the same effort and seed give the same answer on any machine. Its Time, if set,
// lets the search run for that long instead. Its Progress, if set, is told now and then how
// much is done, from 0 to 1.
type Options = booking.Options

// Answer is what a policy chose.
type Answer struct {
	// Slots has one entry for each request, with its devices if it asks for any.
	Slots []cluster.Slot
	// Bound is a weight that no answer exceeds, or 0 if the policy has none.
	Bound float64
	// Optimal says that the policy has proved that no answer is better.
	Optimal bool
	// Opened is how many machines a policy that opens them as it goes, such as sawis,
	// needed for every request that fits one. It is 0 for other policies.
	Opened int
}
