// Package kernel is the clock and event queue under every simulation. Events
// fire in a total order: by time, then priority, then the order they were set.
package kernel

import (
	"math"
	"math/bits"
	"slices"
	"time"
)

// Timer is an event that can be set, moved and cancelled any number of times.
// It must not be copied while it is set.
type Timer struct {
	// Priority orders timers due at the same instant, lowest first.
	Priority uint8
	Fire     func()
	slot     int // its place among the kernel's timers plus one; zero when not set
}

// Kernel holds the timers that are set. The zero value is an empty one at time 0.
type Kernel struct {
	now      time.Duration
	sequence uint64
	// timers holds each timer in its slot, and free the slots that have none.
	timers []*Timer
	free   []int
	// tree is a tournament. Its second half holds the slots' entries, and node i the earlier of
	// nodes 2i and 2i+1. Unlike a heap's, its updates have no branch for the processor to mispredict.
	tree []entry
	// fired stays in the tree until the next is asked for, since most timers are set
	// again, and one update is cheaper than two.
	fired *Timer
}

type entry struct {
	at    uint64
	order uint64 // the priority above the sequence number
	slot  uint64
}

const sequenceBits = 56

var never = entry{at: math.MaxUint64}

// Now returns the time of the latest event.
func (k *Kernel) Now() time.Duration { return k.now }

// Set makes t fire at a time, in place of any earlier setting. A time in the
// past counts as now.
func (k *Kernel) Set(t *Timer, at time.Duration) {
	if k.fired == t {
		k.fired = nil
	}
	if t.slot == 0 {
		if len(k.free) == 0 {
			k.grow()
		}
		slot := k.free[len(k.free)-1]
		k.free, k.timers[slot], t.slot = k.free[:len(k.free)-1], t, slot+1
	}
	k.sequence++
	k.update(t.slot-1, entry{uint64(max(at, k.now)), uint64(t.Priority)<<sequenceBits | k.sequence, uint64(t.slot - 1)})
}

// Cancel keeps t from firing. It does nothing to a timer that is not set.
func (k *Kernel) Cancel(t *Timer) {
	if k.fired == t {
		k.fired = nil
	}
	if slot := t.slot - 1; slot >= 0 {
		k.update(slot, never)
		k.free, k.timers[slot], t.slot = append(k.free, slot), nil, 0
	}
}

// Next returns the time and priority of the next event. The timer that fired last is none,
// unless it has been set again.
func (k *Kernel) Next() (at time.Duration, priority uint8, ok bool) {
	if k.fired != nil {
		k.Cancel(k.fired)
	}
	if len(k.free) == len(k.timers) {
		return 0, 0, false
	}
	return time.Duration(k.tree[1].at), uint8(k.tree[1].order >> sequenceBits), true
}

// Step moves the clock to the next event and fires it. It reports whether there was one.
func (k *Kernel) Step() bool {
	at, _, ok := k.Next()
	if ok {
		k.now, k.fired = at, k.timers[k.tree[1].slot]
		k.fired.Fire()
	}
	return ok
}

// update gives a slot an entry, and replays its matches up to the root.
func (k *Kernel) update(slot int, e entry) {
	tree := k.tree
	i := uint(len(tree)/2 + slot)
	for ; i > 1; i /= 2 {
		tree[i] = e
		other := &tree[i^1]
		// Time and order compare as one number, and the borrow becomes a mask that picks the earlier.
		_, borrow := bits.Sub64(other.order, e.order, 0)
		_, borrow = bits.Sub64(other.at, e.at, borrow)
		e = entry{e.at ^ (e.at^other.at)&-borrow, e.order ^ (e.order^other.order)&-borrow, e.slot ^ (e.slot^other.slot)&-borrow}
	}
	tree[1] = e
}

// grow doubles the slots. The old tree becomes the left half of the new one.
func (k *Kernel) grow() {
	old, slots := k.tree, max(2*len(k.timers), 1)
	k.tree = slices.Repeat([]entry{never}, 2*slots)
	for width := 1; width < len(old); width *= 2 {
		copy(k.tree[2*width:], old[width:2*width])
		k.tree[1] = old[1]
	}
	for slot := slots - 1; slot >= len(k.timers); slot-- {
		k.free = append(k.free, slot)
	}
	k.timers = append(k.timers, make([]*Timer, slots-len(k.timers))...)
}
