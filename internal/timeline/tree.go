package timeline

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// fanout is the number of entries at which a node splits.
const fanout = 32

// node belongs to a B+ tree of steps. Entry i lasts from at[i] until the next entry,
// and the last one until the node's end, which its parent knows. The use at an
// instant is the sum of use along the path to it, so a booking that covers a whole
// subtree changes one entry.
type node struct {
	at   []time.Duration
	use  []cluster.Resources
	kids []kid
}

// kid is a subtree, with the least and the most use within it.
type kid struct {
	*node
	low, high cluster.Resources
}

func (n *node) leaf() bool { return n.kids == nil }

// index returns the entry that holds an instant, or the first if that is later.
func (n *node) index(at time.Duration) int {
	i := 0
	for width := len(n.at); width > 1; {
		half := width / 2
		if n.at[i+half] <= at {
			i += half
		}
		width -= half
	}
	return i
}

func (n *node) endOf(i int, end time.Duration) time.Duration {
	if i+1 < len(n.at) {
		return n.at[i+1]
	}
	return end
}

func (n *node) add(start, finish, end time.Duration, size cluster.Resources) {
	for i := n.index(start); i < len(n.at) && n.at[i] < finish; i++ {
		if until := n.endOf(i, end); n.leaf() || start <= n.at[i] && until <= finish {
			n.use[i] = n.use[i].Add(size)
		} else {
			n.kids[i].add(start, finish, until, size)
			n.kids[i].measure()
		}
	}
}

func (k *kid) measure() {
	for r := range k.low {
		low, high := int64(Forever), -int64(Forever)
		if k.leaf() {
			for i := range k.use {
				low, high = min(low, k.use[i][r]), max(high, k.use[i][r])
			}
		}
		for i := range k.kids {
			low, high = min(low, k.use[i][r]+k.kids[i].low[r]), max(high, k.use[i][r]+k.kids[i].high[r])
		}
		k.low[r], k.high[r] = low, high
	}
}

func (n *node) cut(at time.Duration) {
	i := n.index(at)
	switch {
	case n.at[i] == at:
	case n.leaf():
		n.at, n.use = slices.Insert(n.at, i+1, at), slices.Insert(n.use, i+1, n.use[i])
	default:
		n.kids[i].cut(at)
		if len(n.kids[i].at) == fanout {
			n.split(i)
		}
	}
}

// split halves kid i.
func (n *node) split(i int) {
	const half = fanout / 2
	left := n.kids[i].node
	right := &node{at: slices.Clone(left.at[half:]), use: slices.Clone(left.use[half:])}
	left.at, left.use = left.at[:half], left.use[:half]
	if !left.leaf() {
		right.kids = slices.Clone(left.kids[half:])
		left.kids = slices.Delete(left.kids, half, fanout)
	}
	n.at, n.use = slices.Insert(n.at, i+1, right.at[0]), slices.Insert(n.use, i+1, n.use[i])
	n.kids = slices.Insert(n.kids, i+1, kid{node: right})
	n.kids[i].measure()
	n.kids[i+1].measure()
}

// drop removes the step that begins at the given instant.
func (n *node) drop(at time.Duration) {
	i := n.index(at)
	if n.leaf() {
		n.delete(i)
		return
	}
	n.kids[i].drop(at)
	if len(n.kids[i].at) == 0 {
		n.delete(i)
		return
	}
	n.at[i] = n.kids[i].at[0]
	n.kids[i].measure()
	if left := max(i-1, 0); left+1 < len(n.kids) && len(n.kids[left].at)+len(n.kids[left+1].at) <= fanout/2 {
		n.join(left)
	}
}

func (n *node) delete(i int) {
	n.at, n.use = slices.Delete(n.at, i, i+1), slices.Delete(n.use, i, i+1)
	if !n.leaf() {
		n.kids = slices.Delete(n.kids, i, i+1)
	}
}

// join makes one of kids i and i+1.
func (n *node) join(i int) {
	n.lower(i)
	n.lower(i + 1)
	left, right := &n.kids[i], n.kids[i+1]
	left.at, left.use = append(left.at, right.at...), append(left.use, right.use...)
	left.kids = append(left.kids, right.kids...)
	left.measure()
	n.delete(i + 1)
}

// lower moves the use of entry i down into its kid, which must then be measured.
func (n *node) lower(i int) {
	for j, use := range n.kids[i].use {
		n.kids[i].use[j] = use.Add(n.use[i])
	}
	n.use[i] = cluster.Resources{}
}
