package schedule

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// index finds waiting jobs without looking at them all. Jobs of about one size share a
// treap, in order of expected run time, whose nodes bound the jobs under them.
type index struct {
	trees []tree
	// places tells where in trees a class is.
	places map[class]int
	spare  []*node
	// fixed, if set, is a rank that never changes. Nodes keep its exact least, which prunes better than a bound.
	fixed func(*WaitingJob) float64
}

type class struct {
	size  cluster.Resources
	needs *cluster.Needs
	nodes int
}

type tree struct {
	class
	root *node
}

type node struct {
	// least and most hold the extremes of each field, and first the earliest arrival.
	least, most       WaitingJob
	first, arrival    int32
	fixed, leastFixed float64
	left, right       *node
	job               WaitingJob
}

// classBits is how many leading bits of each size the jobs of a class share. Most ranks go by cores, so
// those are told apart to an eighth. More classes would cost more to go through than their tighter bounds save.
var classBits = cluster.Resources{cluster.CPU: 4, cluster.Memory: 2, cluster.Storage: 1, cluster.Bandwidth: 1}

// classOf rounds sizes down. With needs or nodes it cannot, as only a job's own demand tells if those are met.
func (s *State) classOf(j *WaitingJob) class {
	if s.demands != nil || s.packs {
		return s.exactClass(j)
	}
	var c class
	for r, size := range &j.Size {
		rest := max(int64(bits.Len64(uint64(size)))-classBits[r], 0)
		c.size[r] = size >> rest << rest
	}
	return c
}

func (s *State) exactClass(j *WaitingJob) class {
	if s.packs {
		return s.nodes.shapes[j.Index].class
	}
	return class{size: j.Size, needs: s.Needs(j.Index)}
}

func (x *index) add(s *State, j WaitingJob) {
	c := s.classOf(&j)
	at, known := x.places[c]
	if !known {
		if x.places == nil {
			x.places = make(map[class]int)
		}
		at, x.places[c], x.trees = len(x.trees), len(x.trees), append(x.trees, tree{class: c})
	}
	if len(x.spare) == 0 {
		x.spare = append(x.spare, new(node))
	}
	n := x.spare[len(x.spare)-1]
	j.Deadline = cmp.Or(j.Deadline, noDeadline)
	*n, x.spare = node{job: j, arrival: s.arrivals[j.Index]}, x.spare[:len(x.spare)-1]
	if x.fixed != nil {
		n.fixed = x.fixed(&n.job)
	}
	x.trees[at].root = x.trees[at].root.insert(n)
}

func (x *index) remove(s *State, j *WaitingJob) {
	c := s.classOf(j)
	at, last := x.places[c], len(x.trees)-1
	if x.trees[at].root = x.without(x.trees[at].root, j, s.arrivals[j.Index]); x.trees[at].root == nil {
		x.trees[at], x.places[x.trees[last].class] = x.trees[last], at
		x.trees = x.trees[:last]
		delete(x.places, c)
	}
}

func (n *node) before(j *WaitingJob, arrival int32) bool {
	return n.job.Expected < j.Expected || n.job.Expected == j.Expected && n.arrival < arrival
}

// above orders the heap by a hash (SplitMix64's), which keeps the treap shallow and repeatable.
func (n *node) above(other *node) bool {
	mix := func(arrival int32) uint64 {
		z := uint64(arrival) * 0x9e3779b97f4a7c15
		return (z ^ z>>30) * 0xbf58476d1ce4e5b9
	}
	return mix(n.arrival) > mix(other.arrival)
}

func (n *node) insert(leaf *node) *node {
	switch {
	case n == nil || leaf.above(n):
		leaf.left, leaf.right = n.split(leaf)
		return leaf.measured()
	case n.before(&leaf.job, leaf.arrival):
		n.right = n.right.insert(leaf)
	default:
		n.left = n.left.insert(leaf)
	}
	return n.measured()
}

func (n *node) split(at *node) (left, right *node) {
	switch {
	case n == nil:
		return nil, nil
	case n.before(&at.job, at.arrival):
		n.right, right = n.right.split(at)
		return n.measured(), right
	}
	left, n.left = n.left.split(at)
	return left, n.measured()
}

func (x *index) without(n *node, j *WaitingJob, arrival int32) *node {
	switch {
	case n.arrival == arrival:
		x.spare = append(x.spare, n)
		return join(n.left, n.right)
	case n.before(j, arrival):
		n.right = x.without(n.right, j, arrival)
	default:
		n.left = x.without(n.left, j, arrival)
	}
	return n.measured()
}

func join(left, right *node) *node {
	switch {
	case left == nil || right == nil:
		return cmp.Or(left, right)
	case left.above(right):
		left.right = join(left.right, right)
		return left.measured()
	}
	right.left = join(left, right.left)
	return right.measured()
}

func (n *node) measured() *node {
	n.least, n.most, n.first, n.leastFixed = n.job, n.job, n.arrival, n.fixed
	n.cover(n.left)
	n.cover(n.right)
	return n
}

func (n *node) cover(child *node) {
	if child == nil {
		return
	}
	least, most := &child.least, &child.most
	l, m := &n.least, &n.most
	for r := range l.Size {
		l.Size[r], m.Size[r] = min(l.Size[r], least.Size[r]), max(m.Size[r], most.Size[r])
	}
	l.Submit, l.Expected, l.Deadline = min(l.Submit, least.Submit), min(l.Expected, least.Expected), min(l.Deadline, least.Deadline)
	m.Submit, m.Expected, m.Deadline = max(m.Submit, most.Submit), max(m.Expected, most.Expected), max(m.Deadline, most.Deadline)
	if n.first = min(n.first, child.first); child.leastFixed < n.leastFixed {
		n.leastFixed = child.leastFixed
	}
}

// match is a job that a search has found, or the best that those under a node could be.
type match struct {
	rank    float64
	arrival int32
	host    int
	node    *node
}

func (m *match) before(other *match) bool {
	return m.rank < other.rank || m.rank == other.rank && m.arrival < other.arrival
}

// walk is a search by branch and bound.
type walk struct {
	*State
	search
	// found holds the first jobs so far, in order, and has room for as many as are wanted.
	found []match
}

// first fills a slice, up to its capacity, with the jobs that a search puts first.
func (x *index) first(s *State, by search, found []match) []match {
	w := walk{s, by, found[:0]}
	// The most promising tree goes first, so that its jobs rule out most of the others.
	roots := s.roots[:0]
	for i := range x.trees {
		if m := w.bound(x.trees[i].root, nil); m.node != nil {
			if roots = append(roots, m); m.before(&roots[0]) {
				roots[0], roots[len(roots)-1] = m, roots[0]
			}
		}
	}
	for i := range roots {
		w.visit(&roots[i])
	}
	s.roots = roots
	return w.found
}

func (w *walk) wants(m *match) bool {
	return m.node != nil && (len(w.found) < cap(w.found) || m.before(&w.found[len(w.found)-1]))
}

func (w *walk) bound(n *node, parent *match) match {
	if n == nil {
		return match{}
	}
	return w.weigh(match{rank: n.leastFixed, arrival: n.first, node: n}, &n.least, &n.most, parent)
}

// weigh completes a match that has the fixed rank, or returns one with no node if the search can take none of its jobs.
func (w *walk) weigh(m match, least, most *WaitingJob, parent *match) match {
	switch {
	case w.anywhere:
		m.host = cluster.NoHost
	case parent != nil && least.Size == parent.node.least.Size && !w.reserves(parent.host, w.beside):
		m.host = parent.host
	default:
		if m.host = w.hostFor(least, w.beside); m.host == cluster.NoHost {
			return match{}
		}
	}
	if !w.fixed {
		m.rank = w.rank(least, most, m.host)
	}
	if m.rank == never {
		return match{}
	}
	return m
}

func (w *walk) visit(m *match) {
	if !w.wants(m) {
		return
	}
	n := m.node
	if own := w.weigh(match{rank: n.fixed, arrival: n.arrival, node: n}, &n.job, &n.job, m); w.wants(&own) {
		at := min(len(w.found), cap(w.found)-1)
		w.found = w.found[:at]
		for at > 0 && own.before(&w.found[at-1]) {
			at--
		}
		w.found = slices.Insert(w.found, at, own)
	}
	left, right := w.bound(n.left, m), w.bound(n.right, m)
	if right.before(&left) {
		left, right = right, left
	}
	w.visit(&left)
	w.visit(&right)
}
