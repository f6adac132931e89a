package repack

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
)

const (
	// An exchange refills no gaps, so it needs a warmer start than a board to leave a dead end.
	exchangeHot = 0.3
	// calendarSteps is how many steps on a board take as long as one question to a calendar.
	calendarSteps = 100
	// One move evicts at most mostEvicted requests, and offers each at most mostOffered hosts.
	mostEvicted, mostOffered = 4, 16
)

// exchange anneals on calendars, which know the whole feasibility rule, but are far slower than a board.
type exchange struct {
	*search
	lines booking.Calendars
	held  [][]int // by host
	steps float64
	// undo holds the slots that this move's requests had.
	undo []held
}

type held struct {
	request int
	slot    cluster.Slot
}

// Exchange is [Improve] for any problem: it honours named resources, devices and overcommit.
func Exchange(ctx context.Context, p Problem, slots []cluster.Slot, seed uint64, budget Budget) []cluster.Slot {
	e := &exchange{search: newSearch(p, slots, seed), lines: booking.Empty(p.Hosts, p.Overcommit), held: make([][]int, len(p.Hosts))}
	for i, slot := range slots {
		if slot.Host != cluster.NoHost {
			e.lines.Take(&p.Requests[i], slot)
			e.held[slot.Host] = append(e.held[slot.Host], i)
		}
	}
	return e.run(ctx, budget, func(ctx context.Context, steps, done float64) {
		temperature := e.typical * exchangeHot * math.Pow(cold/exchangeHot, done)
		for e.slots, e.steps = slices.Clone(e.slots), 0; e.steps < steps && ctx.Err() == nil; {
			e.undo = e.undo[:0]
			if gain, kept := e.try(); !kept || gain < temperature*math.Log(e.random.Float64()) {
				for _, was := range slices.Backward(e.undo) {
					e.set(was.request, was.slot)
				}
			}
		}
	})
}

// try forces a request on to a host, and looks for other room for those that it evicts.
// It reports whether every promise is still kept.
func (e *exchange) try() (gain float64, kept bool) {
	i, host := e.random.IntN(len(e.slots)), e.random.IntN(len(e.lines))
	if e.pinned[i] != cluster.NoHost {
		host = int(e.pinned[i])
	}
	r, line := &e.Requests[i], e.lines[host]
	if e.steps += calendarSteps / 4; !line.Suits(r) || e.slots[i].Host != cluster.NoHost && e.random.Float64() > shareOfAccepted {
		return 0, true
	}
	if e.slots[i].Host == cluster.NoHost {
		gain = r.Weight
	}
	e.move(i, cluster.Slot{Host: cluster.NoHost})
	start, fits := line.Earliest(r, r.Start, r.Start+r.MaxDelay)
	var evicted []int
	if !fits {
		start = r.Start + [...]time.Duration{0, r.MaxDelay}[e.random.IntN(2)]
	}
	for !fits {
		victim := e.victim(i, host, start)
		if fits = victim == nowhere; fits {
			break
		}
		if evicted = append(evicted, victim); len(evicted) > mostEvicted {
			return 0, false
		}
		e.move(victim, cluster.Slot{Host: cluster.NoHost})
	}
	e.move(i, cluster.Slot{Host: host, Start: start, GPUs: line.Pick(r, start)})
	for _, j := range evicted {
		if e.settle(j) {
			continue
		}
		if gain -= e.Requests[j].Weight; e.Requests[j].Promised {
			return 0, false
		}
	}
	return gain, true
}

// victim returns a light request, with some luck, that holds what request i first lacks.
// It returns nowhere if nothing is lacking.
func (e *exchange) victim(i, host int, start time.Duration) int {
	at, short, full := e.lines[host].FirstFull(&e.Requests[i], start)
	victim, least := nowhere, math.Inf(1)
	if e.steps += 4 * calendarSteps; !full {
		return nowhere
	}
	e.steps += float64(len(e.held[host]))
	for _, j := range e.held[host] {
		if r, from := &e.Requests[j], e.slots[j].Start; from <= at && at < from+r.Duration() && short.Asked(r) > 0 {
			if loss := (r.Weight + e.typical) * (1 + evictionNoise*e.random.Float64()); victim == nowhere || loss < least {
				victim, least = j, loss
			}
		}
	}
	return victim
}

// settle puts an evicted request wherever it fits as things stand.
func (e *exchange) settle(i int) bool {
	r, first, count := &e.Requests[i], e.random.IntN(len(e.lines)), min(len(e.lines), mostOffered)
	if e.pinned[i] != cluster.NoHost {
		first, count = int(e.pinned[i]), 1
	}
	for n := range count {
		host := (first + n) % len(e.lines)
		e.steps += calendarSteps
		if start, fits := e.lines[host].Earliest(r, r.Start, r.Start+r.MaxDelay); fits {
			e.move(i, cluster.Slot{Host: host, Start: start, GPUs: e.lines[host].Pick(r, start)})
			return true
		}
	}
	return false
}

func (e *exchange) move(i int, slot cluster.Slot) {
	e.undo = append(e.undo, held{i, e.slots[i]})
	e.set(i, slot)
}

func (e *exchange) set(i int, slot cluster.Slot) {
	if was := e.slots[i]; was.Host != cluster.NoHost {
		e.lines.Give(&e.Requests[i], was)
		n := slices.Index(e.held[was.Host], i)
		e.held[was.Host] = slices.Delete(e.held[was.Host], n, n+1)
	}
	if e.slots[i] = slot; slot.Host != cluster.NoHost {
		e.lines.Take(&e.Requests[i], slot)
		e.held[slot.Host] = append(e.held[slot.Host], i)
	}
	e.steps += 4 * calendarSteps
}
