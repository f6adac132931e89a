package admit

import (
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/internal/timeline"
)

// Cause is why a request was refused.
type Cause uint8

// The causes of a [Refusal].
const (
	// TooLarge means that no host has that much of the Resource.
	TooLarge Cause = iota + 1
	// WrongShape means that some host has enough of each resource, but none of all.
	WrongShape
	// Full means that accepted requests leave no room on any host.
	Full
	// PassedOver means that there is room within the delay allowed, and the policy did not use it.
	PassedOver
)

// String returns a short name for the cause.
func (c Cause) String() string {
	if c < TooLarge || c > PassedOver {
		return "unknown"
	}
	return [...]string{"too-large", "wrong-shape", "full", "passed-over"}[c-TooLarge]
}

// Refusal says why one request was refused, and what would work instead.
type Refusal struct {
	// Request is an index into the problem's requests.
	Request int
	Cause   Cause
	// Resource is what is short, for TooLarge and Full.
	Resource cluster.Resource
	// At is, for Full, the first instant asked for at which EarliestHost lacks the Resource.
	At time.Duration
	// Earliest is the first start, from the one asked for, at which the request fits
	// beside those accepted. Other refused requests may be offered the same room.
	Earliest time.Duration
	// EarliestHost is where it fits then, or [cluster.NoHost] if it never does.
	EarliestHost int

	problem *Problem
}

// Reason words the refusal for a person, with its times written by format. It reads
// the problem that was solved, which must not have changed since.
func (f Refusal) Reason(format func(time.Duration) string) string {
	p := f.problem
	if p == nil {
		return ""
	}
	r := &p.Requests[f.Request]
	switch f.Cause {
	case TooLarge:
		return fmt.Sprintf("larger than any host: it needs %s of %s and the largest has %s",
			f.Resource.Format(r.Size[f.Resource]), f.Resource, f.Resource.Format(p.mostOfEach()[f.Resource]))
	case WrongShape:
		return "larger than any host: none has enough of all its resources together"
	}
	host := p.Hosts[f.EarliestHost].ID
	switch {
	case f.Cause == Full:
		return fmt.Sprintf("no host has room: %s is full at %s on host %s, where it would fit from %s, the earliest on any host",
			f.Resource, format(f.At), host, format(f.Earliest))
	case f.Earliest == r.Start:
		return fmt.Sprintf("it would fit as asked on host %s, but the policy passed it over", host)
	}
	return fmt.Sprintf("it would fit on host %s from %s, within its delay, but the policy passed it over", host, format(f.Earliest))
}

func (p *Problem) mostOfEach() cluster.Resources {
	var most cluster.Resources
	for h := range p.Hosts {
		for r, amount := range p.Hosts[h].Capacity() {
			most[r] = max(most[r], amount)
		}
	}
	return most
}

// refusals explains each request that valid slots leave out.
func (p *Problem) refusals(slots []cluster.Slot) []Refusal {
	var refusals []Refusal
	for i, slot := range slots {
		if slot.Host == cluster.NoHost {
			refusals = append(refusals, Refusal{Request: i, EarliestHost: cluster.NoHost, problem: p})
		}
	}
	most, capacities := p.mostOfEach(), make([]cluster.Resources, len(p.Hosts))
	for h := range capacities {
		capacities[h] = p.Hosts[h].Capacity()
	}
	var crowded []*Refusal
	for n := range refusals {
		f := &refusals[n]
		switch size := p.Requests[f.Request].Size; {
		case !size.Within(most):
			for f.Cause = TooLarge; size[f.Resource] <= most[f.Resource]; {
				f.Resource++
			}
		case !slices.ContainsFunc(capacities, size.Within):
			f.Cause = WrongShape
		default:
			crowded = append(crowded, f)
		}
	}
	if crowded != nil {
		lines, groups := p.timelinesOf(slots), p.groupBySize(crowded, most, sizeSplits)
		_ = parallel.Each(len(groups), func(g int) error { // no job fails
			p.explainGroup(groups[g], lines)
			return nil
		})
	}
	return refusals
}

func (p *Problem) explainGroup(group []*Refusal, lines []*timeline.Timeline) {
	index := p.indexGaps(group, lines)
	for _, f := range group {
		r := &p.Requests[f.Request]
		slot := index.earliest(r)
		f.Cause, f.Earliest, f.EarliestHost = PassedOver, slot.Start, slot.Host
		if slot.Start > r.Start+r.MaxDelay {
			f.Cause = Full
			f.At, f.Resource, _ = lines[slot.Host].FirstFull(r.Start, r.Finish, r.Size)
		}
	}
}
