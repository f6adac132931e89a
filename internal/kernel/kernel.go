// Package kernel is the clock and event queue under every simulation. Events
// fire in a total order: by time, then priority, then the order they were set.
package kernel

import (
	"math/bits"
	"time"
)

// Timer is an event that can be set, moved and cancelled any number of times.
// It must not be copied while it is set.
type Timer struct {
	// Priority orders timers due at the same instant, lowest first.
	Priority uint8
	Fire     func()
	slot     int // position in the heap plus one; zero when not set
}

// Kernel holds the timers that are set. The zero value is an empty one at time 0.
type Kernel struct {
	now      time.Duration
	heap     []entry
	sequence uint64
	// firing stays in the heap while it runs, since most timers set themselves
	// again, and one sift is cheaper than a removal and an insertion.
	firing *Timer
}

type entry struct {
	at    time.Duration
	order uint64 // the priority above the sequence number
	timer *Timer
}

const sequenceBits = 56

// before returns 1 if e fires first, and 0 if not. Comparing both fields as one
// number avoids a branch that the processor could never predict.
func (e *entry) before(other *entry) int {
	_, borrow := bits.Sub64(e.order, other.order, 0)
	_, borrow = bits.Sub64(uint64(e.at), uint64(other.at), borrow)
	return int(borrow)
}

// Now returns the time of the latest event.
func (k *Kernel) Now() time.Duration { return k.now }

// Set makes t fire at a time, in place of any earlier setting. A time in the
// past counts as now.
func (k *Kernel) Set(t *Timer, at time.Duration) {
	if k.firing == t {
		k.firing = nil
	}
	k.sequence++
	if t.slot == 0 {
		k.heap = append(k.heap, entry{})
		t.slot = len(k.heap)
	}
	k.place(t.slot-1, entry{max(at, k.now), uint64(t.Priority)<<sequenceBits | k.sequence, t})
}

// Cancel keeps t from firing. It does nothing to a timer that is not set.
func (k *Kernel) Cancel(t *Timer) {
	if k.firing == t {
		k.firing = nil
	}
	if t.slot == 0 {
		return
	}
	hole, end := t.slot-1, len(k.heap)-1
	last := k.heap[end]
	k.heap[end] = entry{}
	k.heap, t.slot = k.heap[:end], 0
	if hole < end {
		k.place(hole, last)
	}
}

// Next returns the time and priority of the next event. Call it between steps.
func (k *Kernel) Next() (at time.Duration, priority uint8, ok bool) {
	if len(k.heap) == 0 {
		return 0, 0, false
	}
	return k.heap[0].at, uint8(k.heap[0].order >> sequenceBits), true
}

// Step moves the clock to the next event and fires it. It reports whether there was one.
func (k *Kernel) Step() bool {
	if len(k.heap) == 0 {
		return false
	}
	t := k.heap[0].timer
	k.now, k.firing = k.heap[0].at, t
	t.Fire()
	if k.firing != nil {
		k.Cancel(t)
	}
	return true
}

// place puts e into the hole at i, moving the hole up or down as the order needs.
func (k *Kernel) place(i int, e entry) {
	heap := k.heap
	for i > 0 && e.before(&heap[(i-1)/2]) == 1 {
		parent := (i - 1) / 2
		heap[i] = heap[parent]
		heap[i].timer.slot = i + 1
		i = parent
	}
	for child := 2*i + 1; child < len(heap); child = 2*i + 1 {
		if child+1 < len(heap) {
			child += heap[child+1].before(&heap[child])
		}
		if heap[child].before(&e) == 0 {
			break
		}
		heap[i] = heap[child]
		heap[i].timer.slot = i + 1
		i = child
	}
	heap[i] = e
	e.timer.slot = i + 1
}
