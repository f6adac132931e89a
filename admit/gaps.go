package admit

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sort"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/timeline"
	"github.com/tonnage/tonnage/workload"
)

// sizeSplits is how often refusals are halved into groups that share a [gapIndex].
const sizeSplits = 6

// groupBySize splits the refusals, between two sizes near the median of the resource
// in which they differ most, until each group has one size or the splits run out.
func (p *Problem) groupBySize(group []*Refusal, scale cluster.Resources, splits int) [][]*Refusal {
	low, high := p.sizeRange(group)
	if low == high || splits == 0 {
		return [][]*Refusal{group}
	}
	widest, width := 0, 0.0
	for r := range low {
		if w := float64(high[r]-low[r]) / float64(max(scale[r], 1)); w > width {
			widest, width = r, w
		}
	}
	amount := func(f *Refusal) int64 { return p.Requests[f.Request].Size[widest] }
	slices.SortFunc(group, func(a, b *Refusal) int { return cmp.Compare(amount(a), amount(b)) })
	median := max(amount(group[len(group)/2]), low[widest]+1)
	n := sort.Search(len(group), func(n int) bool { return amount(group[n]) >= median })
	return append(p.groupBySize(group[:n], scale, splits-1), p.groupBySize(group[n:], scale, splits-1)...)
}

func (p *Problem) sizeRange(group []*Refusal) (low, high cluster.Resources) {
	low = p.Requests[group[0].Request].Size
	for _, f := range group {
		for r, amount := range p.Requests[f.Request].Size {
			low[r], high[r] = min(low[r], amount), max(high[r], amount)
		}
	}
	return low, high
}

// gapIndex lists, for all hosts and in order of start, the stretches with room for the
// least size in a group. Any room for one of the group lies within one of them, so a
// search leaps over full time and short gaps instead of walking each host's calendar.
type gapIndex struct {
	lines             booking.Calendars
	gaps              []hostGap
	finishes, lengths maxTree
}

type hostGap struct {
	host          int
	start, finish time.Duration
}

func (p *Problem) indexGaps(group []*Refusal, lines booking.Calendars) *gapIndex {
	least, _ := p.sizeRange(group)
	from, shortest := booking.TimeLimit, booking.TimeLimit
	for _, f := range group {
		r := &p.Requests[f.Request]
		from, shortest = min(from, r.Start), min(shortest, r.Duration())
	}
	x := &gapIndex{lines: lines}
	for h, line := range lines {
		for start, finish := range line.Sizes.Gaps(from, least) {
			if start+shortest <= finish {
				x.gaps = append(x.gaps, hostGap{h, start, finish})
			}
		}
	}
	slices.SortFunc(x.gaps, func(a, b hostGap) int { return cmp.Or(cmp.Compare(a.start, b.start), a.host-b.host) })
	x.finishes = newMaxTree(x.gaps, func(g hostGap) time.Duration { return g.finish })
	x.lengths = newMaxTree(x.gaps, func(g hostGap) time.Duration { return min(g.finish, g.start+booking.TimeLimit) - g.start })
	return x
}

// earliest returns the first slot for a request that some host suits.
func (x *gapIndex) earliest(r *workload.Request) cluster.Slot {
	best := cluster.Slot{Host: cluster.NoHost, Start: timeline.Forever}
	try := func(g hostGap) {
		latest := min(best.Start-1, g.finish-r.Duration())
		if start, ok := x.lines[g.host].Earliest(r, max(r.Start, g.start), latest); ok {
			best = cluster.Slot{Host: g.host, Start: start}
		}
	}
	later := sort.Search(len(x.gaps), func(n int) bool { return x.gaps[n].start > r.Start })
	for n := x.finishes.next(0, r.Finish); n < later && best.Start > r.Start; n = x.finishes.next(n+1, r.Finish) {
		try(x.gaps[n])
	}
	for n := x.lengths.next(later, r.Duration()); n < len(x.gaps) && x.gaps[n].start < best.Start; n = x.lengths.next(n+1, r.Duration()) {
		try(x.gaps[n])
	}
	return best
}

// maxTree is a binary tree of maxima in an array. Its spare leaves, of which there
// is at least one, hold the largest value, so that every search ends.
type maxTree []time.Duration

func newMaxTree(gaps []hostGap, value func(hostGap) time.Duration) maxTree {
	leaves := 1 << bits.Len(uint(len(gaps)))
	tree := slices.Repeat(maxTree{math.MaxInt64}, 2*leaves)
	for n, g := range gaps {
		tree[leaves+n] = value(g)
	}
	for n := leaves - 1; n > 0; n-- {
		tree[n] = max(tree[2*n], tree[2*n+1])
	}
	return tree
}

// next returns the first leaf, from the given one on, that holds at least the value.
func (t maxTree) next(from int, value time.Duration) int {
	leaves := len(t) / 2
	n := leaves + from
	for t[n] < value {
		n++
		n >>= bits.TrailingZeros(uint(n))
	}
	for n < leaves {
		if n *= 2; t[n] < value {
			n++
		}
	}
	return n - leaves
}
