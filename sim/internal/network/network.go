// Package network shares links max-min fairly among flows. Each full link has a level, the rate of
// the flows that it holds back, and a flow runs at the lowest level on its path. A change works out
// again only the levels of the links whose flows change their rate.
package network

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/internal/kernel"
)

// tolerance is the share by which a level must change to count, which keeps rounding from going round in circles.
const tolerance = 1e-13

var unlimited = math.Inf(1)

// Link carries bytes one way.
type Link struct {
	// Capacity is in bytes a second.
	Capacity float64
	flows    []*Flow
	// level is unlimited unless the link is full, and load sums the rates of its flows.
	level, load float64
	queued      bool
}

// NewLink returns a link of some bytes a second.
func NewLink(capacity float64) *Link { return &Link{Capacity: capacity, level: unlimited} }

// Flow is some bytes on their way. It must not be copied once it has started.
type Flow struct {
	// Limit, if set, is the most bytes a second, whatever the links allow.
	Limit float64
	// Done is called when the last byte has arrived, and the flow has left its links.
	Done func()

	path []*Link
	// left is the bytes still to go at since.
	left, rate float64
	since      time.Duration
	ends       kernel.Timer
	// listed says that it is among the changed.
	running, listed bool
}

// Network sets the flows' timers in a kernel.
type Network struct {
	kernel   *kernel.Kernel
	priority uint8
	horizon  time.Duration
	// queue holds the links whose level may be wrong, and changed the flows whose end may be.
	queue   []*Link
	changed []*Flow
	shares  kernel.Timer
	caps    []float64
}

// New returns a network whose flows end with one priority, and no later than a horizon. Links are shared
// again with a later priority, so that all that starts at one instant is shared once.
func New(k *kernel.Kernel, ends, shares uint8, horizon time.Duration) *Network {
	n := &Network{kernel: k, priority: ends, horizon: horizon}
	n.shares = kernel.Timer{Priority: shares, Fire: n.share}
	return n
}

// Rate returns the flow's bytes a second or, once it has stopped, the last that it had.
func (f *Flow) Rate() float64 { return f.rate }

// Start sends some bytes along a path of one link or more, which the flow keeps until it ends or is stopped.
func (n *Network) Start(f *Flow, path []*Link, bytes float64) {
	f.path, f.left, f.rate, f.since, f.running = path, bytes, 0, n.kernel.Now(), true
	if f.ends.Fire == nil {
		f.ends = kernel.Timer{Priority: n.priority, Fire: func() { n.Stop(f); f.Done() }}
	}
	for _, l := range path {
		l.flows = append(l.flows, f)
	}
	// It begins as fast as the levels allow, and the links that this overfills then hold it back.
	rate := f.most(nil)
	if narrowest := slices.MinFunc(path, func(a, b *Link) int { return cmp.Compare(a.Capacity, b.Capacity) }); narrowest.Capacity < rate {
		rate = narrowest.Capacity
		n.enqueue(narrowest)
	}
	n.setRate(f, rate, nil)
	n.kernel.Set(&n.shares, n.kernel.Now())
}

// Stop takes a flow off its links, and returns the bytes that were still to go.
func (n *Network) Stop(f *Flow) (left float64) {
	n.advance(f)
	n.kernel.Cancel(&f.ends)
	for _, l := range f.path {
		last := len(l.flows) - 1
		l.flows[slices.Index(l.flows, f)] = l.flows[last]
		if l.flows, l.load = l.flows[:last], l.load-f.rate; last == 0 {
			l.load, l.level = 0, unlimited
		} else if l.level < unlimited {
			n.enqueue(l)
			n.kernel.Set(&n.shares, n.kernel.Now())
		}
	}
	f.running = false
	return f.left
}

func (n *Network) advance(f *Flow) {
	now := n.kernel.Now()
	f.left, f.since = max(f.left-float64(f.rate*float64(now-f.since)/1e9), 0), now
}

// most returns the rate that a flow's limit and its links, but for one, allow.
func (f *Flow) most(except *Link) float64 {
	most := unlimited
	if f.Limit > 0 {
		most = f.Limit
	}
	for _, l := range f.path {
		if l.level < most && l != except {
			most = l.level
		}
	}
	return most
}

func (n *Network) enqueue(l *Link) {
	if !l.queued {
		l.queued, n.queue = true, append(n.queue, l)
	}
}

// setRate queues each link but one that is full, or would be overfull.
func (n *Network) setRate(f *Flow, rate float64, except *Link) {
	if !f.listed {
		n.advance(f)
		f.listed, n.changed = true, append(n.changed, f)
	}
	for _, l := range f.path {
		if l.load += rate - f.rate; l != except && (l.level < unlimited || l.load > l.Capacity*(1+1e3*tolerance)) {
			n.enqueue(l)
		}
	}
	f.rate = rate
}

func (n *Network) share() {
	for next := 0; next < len(n.queue); next++ {
		n.relevel(n.queue[next])
	}
	now := n.kernel.Now()
	for _, f := range n.changed {
		if f.listed = false; f.running {
			n.kernel.Set(&f.ends, now+time.Duration(min(f.left/f.rate*1e9+0.5, float64(n.horizon-now))))
		}
	}
	n.queue, n.changed = n.queue[:0], n.changed[:0]
}

// relevel divides a link evenly among the flows that other links do not hold below that.
func (n *Network) relevel(l *Link) {
	l.queued, n.caps = false, n.caps[:0]
	asked := 0.0
	for _, f := range l.flows {
		most := f.most(l)
		n.caps, asked = append(n.caps, most), asked+most
	}
	if l.level = unlimited; asked > l.Capacity*(1+1e3*tolerance) {
		l.level = l.Capacity / float64(len(l.flows))
		for held := 0; ; {
			left, below := l.Capacity, 0
			for _, most := range n.caps {
				if most < l.level {
					left, below = left-most, below+1
				}
			}
			if below <= held || below == len(n.caps) {
				break
			}
			l.level, held = left/float64(len(n.caps)-below), below
		}
	}
	load := 0.0
	for i, f := range l.flows {
		if rate := min(n.caps[i], l.level); math.Abs(rate-f.rate) > tolerance*rate {
			n.setRate(f, rate, l)
		}
		load += f.rate
	}
	l.load = load
}
