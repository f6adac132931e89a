package exact

import (
	"math/bits"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// mostSweptHosts is the most hosts that a layout has room for.
const mostSweptHosts = 4

// layout says which requests are alive on which host. A request has a lane while it is
// alive, and a host has a bit for each lane: 64 on up to two hosts, otherwise 32.
type layout struct{ low, high uint64 }

func (p *part) laneCount() int {
	if len(p.hosts) <= 2 {
		return 64
	}
	return 32
}

// assignLanes returns each request's lane, or nil if the part cannot be swept.
func (p *part) assignLanes() []int {
	lanes := make([]int, len(p.requests))
	var busyUntil []time.Duration
	for i := range p.requests {
		q := &p.requests[i]
		lane := slices.IndexFunc(busyUntil, func(t time.Duration) bool { return t <= q.Start })
		if lane < 0 {
			lane, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		if q.MaxDelay > 0 || lane == p.laneCount() {
			return nil
		}
		lanes[i], busyUntil[lane] = lane, q.Finish
	}
	return lanes
}

// on returns the lanes in use on a host.
func (s *sweeper) on(l layout, host int) uint64 {
	word := l.low
	if host&1 == 1 {
		word = l.high
	}
	return word >> (host >> 1 * 32) & s.allLanes
}

// toggle flips some lanes of a host.
func (l layout) toggle(host int, lanes uint64) layout {
	if host&1 == 1 {
		return layout{l.low, l.high ^ lanes<<(host>>1*32)}
	}
	return layout{l.low ^ lanes<<(host>>1*32), l.high}
}

// without clears some lanes on every host.
func (s *sweeper) without(l layout, lanes uint64) layout {
	if len(s.hosts) > 2 {
		lanes |= lanes << 32
	}
	return layout{l.low &^ lanes, l.high &^ lanes}
}

// canonical sorts the lanes of hosts that are alike, so that mirror images are one
// layout. It makes the same swaps in names, if that is given.
func (s *sweeper) canonical(l layout, names []int) layout {
	for _, pair := range s.twins {
		if a, b := s.on(l, pair[0]), s.on(l, pair[1]); a < b {
			l = l.toggle(pair[0], a^b).toggle(pair[1], a^b)
			if names != nil {
				names[pair[0]], names[pair[1]] = names[pair[1]], names[pair[0]]
			}
		}
	}
	return l
}

// fits reports whether a size can join some lanes within a capacity.
func (s *sweeper) fits(size *cluster.Resources, lanes uint64, capacity *cluster.Resources) bool {
	for r, amount := range size {
		if amount == 0 {
			continue
		}
		left := capacity[r] - amount
		for rest := lanes; rest != 0; rest &= rest - 1 {
			left -= s.sizes[r][bits.TrailingZeros64(rest)&63]
		}
		if left < 0 {
			return false
		}
	}
	return true
}

// index finds states by layout. It is emptied and refilled whenever requests end,
// so it is a flat table that can shrink, not a map.
type index struct {
	cells []int32 // one more than a state's position
	shift int
}

func (x *index) reset(count int) {
	size := bits.Len(uint(2 * count))
	x.cells, x.shift = slices.Grow(x.cells[:0], 1<<size)[:1<<size], 64-size
	clear(x.cells)
}

// find returns the cell that holds a layout, or the empty one where it belongs.
func (x *index) find(states []state, l layout) *int32 {
	hash := (l.low ^ l.low>>29 + l.high*0xD6E8FEB86659FD93) * 0x9E3779B97F4A7C15
	for at := int(hash >> x.shift); ; at = (at + 1) & (len(x.cells) - 1) {
		if cell := &x.cells[at]; *cell == 0 || states[*cell-1].layout == l {
			return cell
		}
	}
}
