package admit

import (
	"container/heap"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/timeline"
	"github.com/tonnage/tonnage/workload"
)

// Mode is how a [Desk] chooses.
type Mode uint8

// The modes of a [Desk].
const (
	// FirstCome accepts whatever fits.
	FirstCome Mode = iota
	// Priced also turns away requests that earn less than the room is likely to fetch
	// from later ones. Room that is unlikely to fill costs nothing.
	Priced
)

// Desk answers requests one at a time, and never takes an answer back. It forgets
// bookings as they finish. Only one goroutine may use it at a time.
type Desk struct {
	fleet  Problem
	named  map[string]int
	lines  booking.Calendars
	market *market // nil for FirstCome
	now    time.Duration
	byID   map[string]*deskBooking
	ending byFinish
}

// Decision is a desk's answer to one request.
type Decision struct {
	// Slot is where and when the request runs. Its Host is [cluster.NoHost] if it is refused.
	Slot cluster.Slot
	// Price, if above zero, is the weight that the desk asked for the room.
	// A request refused at such a price had room, and earned too little.
	Price float64
	// Refusal says why it was refused, and where and when there is room. Its Request is unused.
	Refusal Refusal
}

// Accepted reports whether the request was booked.
func (d Decision) Accepted() bool { return d.Slot.Host != cluster.NoHost }

// Reason words a refusal for a person, with its times written by format.
// It is empty if the request was accepted.
func (d Decision) Reason(format func(time.Duration) string) string {
	if d.Refusal.problem == nil {
		return ""
	}
	switch request := &d.Refusal.problem.Requests[0]; {
	case d.Refusal.Cause == PassedOver:
		return fmt.Sprintf("capacity is scarce: it earns %.6g and the room is priced at %.6g", request.Weight, d.Price)
	case request.Host != "":
		return fmt.Sprintf("%s is full at %s on host %s, where it would fit from %s",
			d.Refusal.Why.What, format(d.Refusal.At), request.Host, format(d.Refusal.Earliest))
	}
	return d.Refusal.Reason(format)
}

// NewDesk returns a desk with nothing booked on the hosts.
func NewDesk(hosts []cluster.Host, mode Mode) (*Desk, error) {
	if mode > Priced {
		return nil, fault.Inputf("a desk has no mode %d", mode)
	}
	if err := (&Problem{Hosts: hosts}).Validate(); err != nil {
		return nil, err
	}
	return newDesk(slices.Clone(hosts), cluster.Overcommit{}, mode), nil
}

func newDesk(hosts []cluster.Host, o cluster.Overcommit, mode Mode) *Desk {
	d := &Desk{fleet: Problem{Hosts: hosts, Overcommit: o}, now: -booking.TimeLimit, byID: map[string]*deskBooking{}}
	d.named, d.lines = booking.HostsByID(hosts), d.fleet.calendars(nil)
	if mode == Priced {
		d.market = newMarket(hosts, o)
	}
	return d
}

// Book answers a request made at the time now, which takes the place of its Lead.
// The desk's clock never goes back: an earlier now counts as the latest so far.
// A promised request pays no price and may be running already, but is refused if there
// is no room. It is an error if the request is malformed, is too late to start, or has
// the id of an unfinished booking. One with no id cannot be cancelled.
func (d *Desk) Book(now time.Duration, r workload.Request) (Decision, error) {
	if err := d.vet(max(now, d.now), &r); err != nil {
		return Decision{Slot: cluster.Slot{Host: cluster.NoHost}}, fault.Inputf("request %q: %w", r.ID, err)
	}
	d.advance(now)
	decision := d.decide(&r)
	if decision.Accepted() {
		return decision, nil
	}
	if decision.Refusal.Cause == 0 {
		decision.Refusal = d.explain(&r)
	}
	decision.Refusal.problem = &Problem{Hosts: d.fleet.Hosts, Requests: []workload.Request{r}}
	return decision, nil
}

func (d *Desk) vet(now time.Duration, r *workload.Request) error {
	if err := booking.ValidateRequest(r); err != nil {
		return err
	}
	host, known := d.named[r.Host]
	switch b := d.byID[r.ID]; {
	case b != nil && b.Finish > now:
		return fault.Inputf("its id is booked already")
	case r.Host != "" && !known:
		return fault.Inputf("there is no host %q", r.Host)
	case r.Host != "" && !d.lines[host].Suits(r):
		return fault.Inputf("its host cannot take it: %s", d.lines[host:host+1].Obstacles(r))
	case r.Finish+r.MaxDelay <= now, r.Start+r.MaxDelay < now && !r.Promised:
		return fault.Inputf("its latest start has passed")
	}
	return nil
}

// Cancel frees the room of the booking with that id. It reports whether the desk held one.
func (d *Desk) Cancel(id string) bool {
	b := d.byID[id]
	if b != nil {
		d.release(b)
	}
	return b != nil
}

// Len returns how many bookings were unfinished at the last request and still stand.
func (d *Desk) Len() int { return len(d.ending) }

func (d *Desk) advance(now time.Duration) {
	d.now = max(d.now, now)
	for len(d.ending) > 0 && d.ending[0].Finish <= d.now {
		d.release(d.ending[0])
	}
}

func (d *Desk) decide(r *workload.Request) Decision {
	decision := Decision{Slot: d.findRoom(r, r.Start+r.MaxDelay)}
	if d.market != nil && !r.Promised && d.lines.Suit(r) {
		if decision.Accepted() {
			decision.Price = d.market.price(d.now, decision.Slot.Start, r)
		}
		d.market.observe(d.now, r)
	}
	if decision.Price > r.Weight {
		decision.Refusal = Refusal{Cause: PassedOver, Earliest: decision.Slot.Start, EarliestHost: decision.Slot.Host}
		decision.Slot = cluster.Slot{Host: cluster.NoHost}
	}
	if decision.Accepted() {
		decision.Slot.GPUs = d.lines[decision.Slot.Host].Pick(r, decision.Slot.Start)
		d.hold(r, decision.Slot)
	}
	return decision
}

// opening returns the first start that r may have.
func (d *Desk) opening(r *workload.Request) time.Duration {
	return min(max(r.Start, d.now), r.Start+r.MaxDelay)
}

// findRoom returns the earliest slot up to the latest start. Of the hosts that offer it,
// it takes the first, or at a priced desk the one that r suits best.
func (d *Desk) findRoom(r *workload.Request, latest time.Duration) cluster.Slot {
	first, end := 0, len(d.lines)
	if r.Host != "" {
		first, end = d.named[r.Host], d.named[r.Host]+1
	}
	choosy := d.market != nil
	best, bestWaste, from := cluster.Slot{Host: cluster.NoHost}, 0.0, d.opening(r)
	for h := first; h < end; h++ {
		start, fits := d.lines[h].Earliest(r, from, latest)
		if !fits {
			continue
		}
		waste := 0.0
		if choosy {
			waste = d.market.waste(&d.lines[h].Sizes, start, r)
		}
		if best.Host == cluster.NoHost || start < best.Start || waste < bestWaste {
			best, bestWaste, latest = cluster.Slot{Host: h, Start: start}, waste, start
		}
		if start == from && !choosy {
			break
		}
	}
	return best
}

// explain says why r found no room.
func (d *Desk) explain(r *workload.Request) Refusal {
	refusal := Refusal{EarliestHost: cluster.NoHost}
	if !d.lines.Suit(r) {
		refusal.setUnsuited(d.lines, d.fleet.largestHost(), r)
		return refusal
	}
	slot := d.findRoom(r, timeline.Forever)
	refusal.Cause, refusal.Earliest, refusal.EarliestHost = Full, slot.Start, slot.Host
	refusal.At, refusal.Why = d.lines[slot.Host].WhyFull(r, d.opening(r))
	return refusal
}

func (d *Desk) hold(r *workload.Request, slot cluster.Slot) {
	b := &deskBooking{Booking: cluster.Booking{ID: r.ID, Size: r.Size, Needs: r.Needs, Slot: slot, Finish: slot.Start + r.Duration()}}
	if b.ID != "" {
		d.byID[b.ID] = b
	}
	heap.Push(&d.ending, b)
	d.lines.Take(r, slot)
	if d.market != nil {
		d.market.pool.Add(b.Start, b.Finish, d.market.parts(b.Size))
	}
}

func (d *Desk) release(b *deskBooking) {
	delete(d.byID, b.ID)
	heap.Remove(&d.ending, b.place)
	d.lines.Give(&workload.Request{Start: b.Start, Finish: b.Finish, Size: b.Size, Needs: b.Needs}, b.Slot)
	if d.market != nil {
		d.market.pool.Remove(b.Start, b.Finish, d.market.parts(b.Size))
	}
}

type deskBooking struct {
	cluster.Booking
	place int // in the heap
}

// byFinish is a heap of bookings, with the first to finish on top.
type byFinish []*deskBooking

func (q byFinish) Len() int           { return len(q) }
func (q byFinish) Less(i, j int) bool { return q[i].Finish < q[j].Finish }

func (q byFinish) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].place, q[j].place = i, j
}

func (q *byFinish) Push(x any) {
	b, _ := x.(*deskBooking)
	b.place, *q = len(*q), append(*q, b)
}

func (q *byFinish) Pop() any {
	last := len(*q) - 1
	b := (*q)[last]
	*q = slices.Delete(*q, last, last+1)
	return b
}
