// Package timeline records how much of one host is in use over time.
//
// Intervals are half open. Memory follows the number of instants at which the use
// changes, not the length of the calendar, and a change or a fit test takes time
// logarithmic in that number.
package timeline

import (
	"iter"
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Forever is later than every booking.
const Forever time.Duration = math.MaxInt64

// Timeline is the use of one host. Goroutines may share it while none changes it.
type Timeline struct {
	capacity cluster.Resources
	root     *node
}

// New returns the timeline of an empty host.
func New(capacity cluster.Resources) *Timeline {
	return &Timeline{capacity, &node{at: []time.Duration{math.MinInt64}, use: make([]cluster.Resources, 1)}}
}

// Capacity returns what the host has.
func (t *Timeline) Capacity() cluster.Resources { return t.capacity }

// Add books size from start until finish, whether or not it fits.
func (t *Timeline) Add(start, finish time.Duration, size cluster.Resources) {
	if start >= finish {
		return
	}
	t.cut(start)
	t.cut(finish)
	t.root.add(start, finish, Forever, size)
	t.heal(start)
	t.heal(finish)
}

// Remove undoes an [Timeline.Add].
func (t *Timeline) Remove(start, finish time.Duration, size cluster.Resources) {
	t.Add(start, finish, cluster.Resources{}.Sub(size))
}

// At returns the use at one instant.
func (t *Timeline) At(at time.Duration) cluster.Resources {
	var use cluster.Resources
	for n := t.root; ; {
		i := n.index(at)
		use = use.Add(n.use[i])
		if n.leaf() {
			return use
		}
		n = n.kids[i].node
	}
}

// Peak returns the highest use of each resource from start until finish.
func (t *Timeline) Peak(start, finish time.Duration) cluster.Resources {
	if start >= finish {
		return cluster.Resources{}
	}
	return t.root.peak(start, finish, Forever)
}

// Fits reports whether there is room for size from start until finish.
func (t *Timeline) Fits(start, finish time.Duration, size cluster.Resources) bool {
	return start >= finish || !t.root.exceeds(start, finish, Forever, t.capacity.Sub(size))
}

// FirstFull returns the first instant from start until finish with no room for
// size, and a resource that is short then. If size fits, full is false.
func (t *Timeline) FirstFull(start, finish time.Duration, size cluster.Resources) (at time.Duration, short cluster.Resource, full bool) {
	limit := t.capacity.Sub(size)
	if at, full = t.root.firstOver(start, finish, limit); !full {
		return 0, 0, false
	}
	for use := t.At(at); use[short] <= limit[short]; {
		short++
	}
	return at, short, true
}

// Earliest returns the first start, between from and latest inclusive, at which
// size fits for the whole duration. It takes one logarithmic step for each gap
// that it finds too short.
func (t *Timeline) Earliest(from, latest, duration time.Duration, size cluster.Resources) (time.Duration, bool) {
	limit := t.capacity.Sub(size)
	latest = min(latest, Forever-max(duration, 1))
	for {
		start, found := t.root.firstWithin(from, latest+1, limit)
		if !found {
			return 0, false
		}
		if from, found = t.root.firstOver(start, start+duration, limit); !found {
			return start, true
		}
	}
}

// Gaps yields, in order, the start and finish of each longest stretch since from
// that has room for size. The last one finishes at [Forever].
func (t *Timeline) Gaps(from time.Duration, size cluster.Resources) iter.Seq2[time.Duration, time.Duration] {
	limit := t.capacity.Sub(size)
	return func(yield func(start, finish time.Duration) bool) {
		for next := from; ; {
			start, found := t.root.firstWithin(next, Forever, limit)
			if !found {
				return
			}
			if next, found = t.root.firstOver(start, Forever, limit); !found {
				next = Forever
			}
			if !yield(start, next) {
				return
			}
		}
	}
}

// cut makes a step begin at the given instant.
func (t *Timeline) cut(at time.Duration) {
	t.root.cut(at)
	if len(t.root.at) == fanout {
		t.root = &node{at: []time.Duration{math.MinInt64}, use: make([]cluster.Resources, 1), kids: []kid{{node: t.root}}}
		t.root.split(0)
	}
}

// heal drops the step that begins at the given instant if it changes nothing.
func (t *Timeline) heal(at time.Duration) {
	if at == math.MinInt64 || t.At(at) != t.At(at-1) {
		return
	}
	t.root.drop(at)
	for len(t.root.kids) == 1 {
		t.root.lower(0)
		t.root = t.root.kids[0].node
	}
}
