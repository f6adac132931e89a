package admit

import (
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/workload"
)

// Cause is why a request was refused.
type Cause uint8

// The causes of a [Refusal].
const (
	// TooLarge means that no host has that much of some resource.
	TooLarge Cause = iota + 1
	// WrongShape means that some host has enough of each resource, but none of all.
	WrongShape
	// Full means that accepted requests leave no room on any host.
	Full
	// PassedOver means that there is room within the delay allowed, and the policy did not use it.
	PassedOver
	// Unsuited means that each host that is large enough is out of service, or lacks a
	// label or a GPU model that the request asks for.
	Unsuited
)

// String returns a short name for the cause.
func (c Cause) String() string {
	if c < TooLarge || c > Unsuited {
		return "unknown"
	}
	return [...]string{"too-large", "wrong-shape", "full", "passed-over", "unsuited"}[c-TooLarge]
}

// Refusal says why one request was refused, and what would work instead.
type Refusal struct {
	// Request is an index into the problem's requests.
	Request int
	Cause   Cause
	// Why is the feasibility rule's reason. For Full it is that of EarliestHost, for
	// TooLarge that of a host with the most of everything, and for Unsuited that of
	// the first host whose size is not the matter.
	Why cluster.Reason
	// At is, for Full, the first instant asked for at which EarliestHost lacks room.
	At time.Duration
	// Earliest is the first start, from the one asked for, at which the request fits
	// beside those accepted. Other refused requests may be offered the same room.
	Earliest time.Duration
	// EarliestHost is where it fits then, or [cluster.NoHost] if it never does.
	EarliestHost int

	problem *Problem
	hosts   string // why the hosts are Unsuited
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
			cluster.FormatAmount(f.Why.What, f.Why.Needed), f.Why.What, cluster.FormatAmount(f.Why.What, f.Why.Left))
	case WrongShape:
		return "larger than any host: none has enough of all its resources together"
	case Unsuited:
		return "no host may take it: " + f.hosts
	}
	host := p.Hosts[f.EarliestHost].ID
	switch {
	case f.Cause == Full:
		return fmt.Sprintf("no host has room: %s is full at %s on host %s, where it would fit from %s, the earliest on any host",
			f.Why.What, format(f.At), host, format(f.Earliest))
	case f.Earliest == r.Start:
		return fmt.Sprintf("it would fit as asked on host %s, but the policy passed it over", host)
	}
	return fmt.Sprintf("it would fit on host %s from %s, within its delay, but the policy passed it over", host, format(f.Earliest))
}

// refusals explains each request that valid slots leave out.
func (p *Problem) refusals(slots []cluster.Slot) []Refusal {
	refused := booking.Which(len(slots), func(i int) bool { return slots[i].Host == cluster.NoHost })
	if refused == nil {
		return nil
	}
	refusals, crowded := make([]Refusal, len(refused)), make([]*Refusal, 0, len(refused))
	lines, largest := p.calendars(slots), p.largestHost()
	for n, i := range refused {
		refusals[n] = Refusal{Request: i, EarliestHost: cluster.NoHost, problem: p}
		if f := &refusals[n]; !f.setUnsuited(lines, largest, &p.Requests[f.Request]) {
			crowded = append(crowded, f)
		}
	}
	if len(crowded) > 0 {
		groups := p.groupBySize(crowded, p.mostOfEach(), sizeSplits)
		_ = parallel.Each(len(groups), func(g int) error { // no job fails
			p.explainGroup(groups[g], lines)
			return nil
		})
	}
	return refusals
}

func (p *Problem) explainGroup(group []*Refusal, lines booking.Calendars) {
	index := p.indexGaps(group, lines)
	for _, f := range group {
		r := &p.Requests[f.Request]
		slot := index.earliest(r)
		f.Cause, f.Earliest, f.EarliestHost = PassedOver, slot.Start, slot.Host
		if slot.Start > r.Start+r.MaxDelay {
			f.Cause = Full
			f.At, f.Why = lines[slot.Host].WhyFull(r, r.Start)
		}
	}
}

// largestHost returns an empty host with the most of everything that one request can get.
func (p *Problem) largestHost() *booking.Calendar {
	var largest cluster.Host
	named := map[string]int64{}
	for h := range p.Hosts {
		for r, amount := range booking.Largest(&p.Hosts[h], p.Overcommit) {
			largest.Size[r] = max(largest.Size[r], amount)
		}
		for _, a := range p.Hosts[h].Named {
			named[a.Name] = max(named[a.Name], a.Amount)
		}
		largest.GPUs = max(largest.GPUs, p.Hosts[h].GPUs)
	}
	for name, amount := range named {
		largest.Named = append(largest.Named, cluster.Amount{Name: name, Amount: amount})
	}
	return booking.New(&largest, cluster.Overcommit{})
}

// setUnsuited reports whether no host would take r even if it were empty, and records why.
func (f *Refusal) setUnsuited(lines booking.Calendars, largest *booking.Calendar, r *workload.Request) bool {
	amounts := workload.Request{Size: r.Size}
	if r.Needs != nil {
		amounts.Needs = &cluster.Needs{Named: r.Needs.Named, GPU: r.Needs.GPU}
	}
	switch {
	case !largest.Suits(&amounts):
		f.Cause, f.Why = TooLarge, largest.Unsuited(&amounts)
	case lines.Suit(r):
		return false
	case lines.TooSmall(r):
		f.Cause = WrongShape
	default:
		first := slices.IndexFunc(lines, func(c *booking.Calendar) bool { return !booking.OverSize(c.Unsuited(r)) })
		f.Cause, f.Why, f.hosts = Unsuited, lines[first].Unsuited(r), lines.Obstacles(r)
	}
	return true
}
