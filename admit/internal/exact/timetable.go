package exact

import (
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
)

// times has a time for each request of a tiny part.
type times [tinyLimit]time.Duration

// timetable knows which subsets one host can run, and when each request then starts.
type timetable struct {
	*part
	host     int
	capacity cluster.Resources
	work     *budget
	fits     []bool
	starts   []times
	trial    times
	failed   map[subset][]deadEnd // by the requests that were still to place
}

// deadEnd is a state from which some requests could not be placed.
type deadEnd struct {
	now      time.Duration
	running  subset
	finishes times
}

// newTimetable searches a subset only if all smaller ones fit, so most cost nothing.
func (p *part) newTimetable(host int, work *budget) *timetable {
	count := 1 << len(p.requests)
	t := &timetable{
		part: p, host: host, capacity: p.hosts[host].Capacity(), work: work,
		fits: make([]bool, count), starts: make([]times, count), failed: map[subset][]deadEnd{},
	}
	t.fits[0] = true
	for s := subset(1); int(s) < count && work.spend(1); s++ {
		possible := booking.Allowed(&p.requests[s.first()], &p.hosts[host])
		for rest := s; rest != 0 && possible; rest &= rest - 1 {
			possible = t.fits[s&^(rest&-rest)]
		}
		if possible && (t.insert(s) || t.place(s, 0, math.MinInt64)) {
			t.fits[s], t.starts[s] = true, t.trial
		}
	}
	return t
}

// insert tries to add one request to the timetable of the others, after their starts.
func (t *timetable) insert(s subset) bool {
	for rest := s; rest != 0; rest &= rest - 1 {
		i, others := rest.first(), s&^(rest&-rest)
		t.trial = t.starts[others]
		now := time.Duration(math.MinInt64)
		for o := others; o != 0; o &= o - 1 {
			now = max(now, t.trial[o.first()])
		}
		if t.trial[i] = t.earliest(i, others, now); t.trial[i] <= latestStart(&t.requests[i]) {
			return true
		}
	}
	return false
}

func (t *timetable) finish(i int) time.Duration { return t.trial[i] + t.requests[i].Duration() }

// earliest returns when request i can start, given that those running began by now.
func (t *timetable) earliest(i int, running subset, now time.Duration) time.Duration {
	for now = max(now, t.requests[i].Start); ; {
		left, next := t.capacity, time.Duration(math.MaxInt64)
		for s := running; s != 0; s &= s - 1 {
			if finish := t.finish(s.first()); finish > now {
				left, next = left.Sub(t.requests[s.first()].Size), min(next, finish)
			}
		}
		if t.requests[i].Size.Within(left) {
			return now
		}
		now = next
	}
}

// place tries each order of starts for the waiting requests, each as early as it can go.
func (t *timetable) place(waiting, running subset, now time.Duration) bool {
	if waiting == 0 {
		return true
	}
	var starts times
	soonest, cutoff := time.Duration(math.MaxInt64), time.Duration(math.MaxInt64)
	for s := waiting; s != 0; s &= s - 1 {
		i, q := s.first(), &t.requests[s.first()]
		if starts[i] = t.earliest(i, running, now); !t.work.spend(2) || starts[i] > latestStart(q) {
			return false
		}
		// No request need start after another could have finished, or must have begun.
		soonest, cutoff = min(soonest, starts[i]), min(cutoff, starts[i]+q.Duration()-1, latestStart(q))
	}
	state := deadEnd{now: soonest}
	for s := running; s != 0; s &= s - 1 {
		if finish := t.finish(s.first()); finish > soonest {
			state.running, state.finishes[s.first()] = state.running|s&-s, finish
		}
	}
	if t.overloaded(waiting, &state) || t.hopeless(waiting, &state) {
		return false
	}
	for s := waiting; s != 0; s &= s - 1 {
		if i := s.first(); starts[i] <= cutoff {
			if t.trial[i] = starts[i]; t.place(waiting&^(s&-s), state.running|s&-s, starts[i]) {
				return true
			}
		}
	}
	const mostRemembered = 64
	if len(t.failed[waiting]) < mostRemembered {
		t.failed[waiting] = append(t.failed[waiting], state)
	}
	return false
}

// hopeless reports whether a state that was no worse has already failed.
func (t *timetable) hopeless(waiting subset, state *deadEnd) bool {
	ends := t.failed[waiting]
	t.work.spend(len(ends) / 8)
	for k := range ends {
		old := &ends[k]
		covers := old.now <= state.now
		for s := old.running; s != 0 && covers; s &= s - 1 {
			i := s.first()
			covers = old.finishes[i] <= state.now || state.running&s&-s != 0 && old.finishes[i] <= state.finishes[i]
		}
		if covers {
			return true
		}
	}
	return false
}

// overloaded reports whether more work is left than the host can do before the last deadline.
func (t *timetable) overloaded(waiting subset, state *deadEnd) bool {
	deadline := state.now
	for s := waiting; s != 0; s &= s - 1 {
		deadline = max(deadline, t.requests[s.first()].Finish+t.requests[s.first()].MaxDelay)
	}
	window := float64(uint64(deadline - state.now))
	for r, capacity := range t.capacity {
		need := 0.0
		for s := waiting | state.running; s != 0; s &= s - 1 {
			q := &t.requests[s.first()]
			length := q.Duration()
			if state.running&s&-s != 0 {
				length = min(deadline, state.finishes[s.first()]) - state.now
			}
			need += float64(float64(length) * float64(q.Size[r]))
		}
		if need > window*float64(capacity)*(1+1e-9) {
			return true
		}
	}
	return false
}
