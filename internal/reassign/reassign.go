// Package reassign searches for where items should sit among bins, given where they are:
// VMs among hosts, for the planner. It knows capacities as sums, and asks a [Model] for costs
// and for every other rule. It has two moves. Annealing shifts and swaps items within the
// capacities. Ejection puts an item where it does not fit, and then chases the excess away.
package reassign

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"
)

// Outside is the bin of an item that has yet to find one.
const Outside = -1

// Shift takes an item from one bin to another.
type Shift struct{ Item, From, To int }

// Model holds the costs, and the rules that are not sums. Each search needs its own.
type Model interface {
	// Price is the cost of an item's being in a bin other than its home.
	Price(item, bin int) float64
	// Try makes some shifts together if the rules allow that, and returns what they add to
	// any further cost that the model has.
	Try(shifts []Shift) (extra float64, ok bool)
	// Undo takes back shifts that Try has made, whatever the rules say.
	Undo(shifts []Shift)
}

// Problem is what a search may not change. Its amounts are whole numbers, so sums are exact.
type Problem struct {
	// Need has a row for each item, and Limit one for each bin.
	Need, Limit [][]float64
	// NeedAtHome, if set, stands in for Need while an item is in its home.
	NeedAtHome [][]float64
	Home       []int
	// Moves, if set, says how many moves each item counts as in [Search.Moved].
	Moves []int
	// Cost, if set, is that of a bin under a load.
	Cost func(bin int, load []float64) float64
}

// Budget ends a search: after some work or, if Time is set, by the clock.
type Budget struct {
	// Work counts the candidate shifts and swaps that are weighed.
	Work int64
	Time time.Duration
}

// Search is one assignment and its cost, as it changes. It serves one goroutine.
type Search struct {
	Problem
	model  Model
	random *rand.Rand
	// Total is the cost, from that at the start, and Moved counts the items that are not at home.
	Total float64
	Moved int

	at []int
	// natives holds the items whose home each bin is.
	natives [][]int
	// held has the items of each bin, and last of those that are Outside.
	held       []set
	away, open set
	overfull   set
	// load has a row for each bin; cost and excess follow from it.
	load         [][]float64
	cost, excess []float64
	// unit turns each column into multiples of a mean item, and bulk sums those for each item.
	unit, bulk []float64
	scratch    [2][]float64
	nothing    []float64
	proposal   [2]Shift
	// toll, if set, is what each bin now asks for its excess.
	toll []float64
	ejection
	journal []change

	stop   context.Context
	budget Budget
	began  time.Time
	work   int64
}

// New returns a search with every item at home and every bin open. It ends early with ctx.
func New(ctx context.Context, p Problem, m Model, budget Budget, seed, stream uint64) *Search {
	items, bins, columns := len(p.Home), len(p.Limit), len(p.Limit[0])
	s := &Search{
		Problem: p, model: m, random: rand.New(rand.NewPCG(seed, stream)), stop: ctx, budget: budget,
		at: slices.Clone(p.Home), natives: make([][]int, bins), held: make([]set, bins+1), away: newSet(items), open: newSet(bins), overfull: newSet(bins),
		load: make([][]float64, bins), cost: make([]float64, bins), excess: make([]float64, bins), unit: make([]float64, columns),
		scratch: [2][]float64{make([]float64, columns), make([]float64, columns)}, nothing: make([]float64, columns),
		ejection: ejection{weight: make([]float64, bins), tabu: make([]int, items)},
	}
	if s.NeedAtHome == nil {
		s.NeedAtHome = s.Need
	}
	if budget.Time > 0 {
		s.began = time.Now()
	}
	slots, loads := newSet(items).slot, make([]float64, bins*columns)
	for bin := range s.held {
		s.held[bin].slot = slots
	}
	for bin := range bins {
		s.load[bin] = loads[bin*columns : (bin+1)*columns]
		s.open.add(bin)
	}
	for item, home := range p.Home {
		s.held[home].add(item)
		s.natives[home] = append(s.natives[home], item)
		for c, need := range s.NeedAtHome[item] {
			s.load[home][c] += need
			s.unit[c] += s.Need[item][c]
		}
	}
	for c, sum := range s.unit {
		s.unit[c] = float64(items) / max(sum, 1)
	}
	s.bulk = make([]float64, items)
	for item := range s.bulk {
		for c, need := range s.Need[item] {
			s.bulk[item] += need * s.unit[c]
		}
	}
	s.Reprice()
	s.Total = 0
	return s
}

// Reprice asks again for the cost of every bin, after the model has changed it.
func (s *Search) Reprice() {
	for bin := range s.load {
		s.settle(bin)
	}
}

// At returns the bin of each item. The slice changes with the search.
func (s *Search) At() []int { return s.at }

// Held returns the items in a bin. The slice changes with the search.
func (s *Search) Held(bin int) []int { return s.in(bin).members }

// Load returns what a bin holds. The slice changes with the search.
func (s *Search) Load(bin int) []float64 { return s.load[bin] }

// IsOpen reports whether a bin takes items.
func (s *Search) IsOpen(bin int) bool { return s.open.has(bin) }

// Overfull reports whether a bin holds more than its limit.
func (s *Search) Overfull(bin int) bool { return s.excessOf(bin, s.load[bin]) > 0 }

// Spend counts work that the caller has done against the budget.
func (s *Search) Spend(work int) { s.work += int64(work) + 1 }

// SetOpen lets a bin take items, or not. What a closed bin holds is no excess, and may stay.
func (s *Search) SetOpen(bin int, open bool) {
	if open != s.IsOpen(bin) {
		s.open.put(bin, open)
		s.settle(bin)
		s.journal = append(s.journal, change{shifts: [3]Shift{{To: bin}}})
	}
}

// Progress returns the share of the budget that is spent, which is 1 or more at its end.
func (s *Search) Progress() float64 {
	switch {
	case s.stop.Err() != nil:
		return 1
	case s.budget.Time > 0:
		return float64(time.Since(s.began)) / float64(s.budget.Time)
	}
	return float64(s.work) / float64(max(s.budget.Work, 1))
}

func (s *Search) in(bin int) *set {
	if bin == Outside {
		return &s.held[len(s.load)]
	}
	return &s.held[bin]
}

func (s *Search) need(item, bin int) []float64 {
	if bin == s.Home[item] {
		return s.NeedAtHome[item]
	}
	return s.Need[item]
}

func (s *Search) price(item, bin int) float64 {
	if bin == s.Home[item] || bin == Outside {
		return 0
	}
	return s.model.Price(item, bin)
}

func (s *Search) moves(item, bin int) int {
	switch {
	case bin == s.Home[item]:
		return 0
	case s.Moves == nil:
		return 1
	}
	return s.Moves[item]
}

// settle brings up to date all that follows from a bin's load.
func (s *Search) settle(bin int) {
	if s.excess[bin] = 0; s.open.has(bin) {
		s.excess[bin] = s.excessOf(bin, s.load[bin])
	}
	s.overfull.put(bin, s.excess[bin] > 0)
	if s.Cost != nil {
		cost := s.Cost(bin, s.load[bin])
		s.Total, s.cost[bin] = s.Total+cost-s.cost[bin], cost
	}
}

// A change is some shifts that were made together or, with none, the opening or closing of a bin.
type change struct {
	shifts [3]Shift
	count  int
	extra  float64
}

// commit notes shifts that the model has made.
func (s *Search) commit(shifts []Shift, extra float64) {
	c := change{count: len(shifts), extra: extra}
	copy(c.shifts[:], shifts)
	s.journal, s.Total = append(s.journal, c), s.Total+extra
	for _, shift := range shifts {
		s.put(shift.Item, shift.To)
	}
}

func (s *Search) try(shifts ...Shift) bool {
	extra, ok := s.model.Try(shifts)
	if ok {
		s.commit(shifts, extra)
	}
	return ok
}

func (s *Search) put(item, to int) {
	from := s.at[item]
	s.Total += s.price(item, to) - s.price(item, from)
	s.Moved += s.moves(item, to) - s.moves(item, from)
	s.in(from).remove(item)
	s.in(to).add(item)
	s.at[item] = to
	s.away.put(item, to != s.Home[item])
	for i, bin := range [...]int{from, to} {
		if bin != Outside {
			for c, need := range s.need(item, bin) {
				s.load[bin][c] += float64(2*i-1) * need
			}
			s.settle(bin)
		}
	}
}

// Mark returns a point to which [Search.Revert] can go back, until the next [Search.Anneal].
func (s *Search) Mark() int { return len(s.journal) }

// Revert takes back every change since a mark.
func (s *Search) Revert(mark int) {
	for i := len(s.journal) - 1; i >= mark; i-- {
		c := &s.journal[i]
		if bin := c.shifts[0].To; c.count == 0 {
			s.open.put(bin, !s.open.has(bin))
			s.settle(bin)
			continue
		}
		s.model.Undo(c.shifts[:c.count])
		for _, shift := range c.shifts[:c.count] {
			s.put(shift.Item, shift.From)
		}
		s.Total -= c.extra
	}
	s.journal = s.journal[:mark]
}

// set holds small numbers in no order. Sets with no member in common may share their slots.
type set struct{ members, slot []int }

func newSet(size int) set { return set{slot: slices.Repeat([]int{-1}, size)} }

func (s *set) has(i int) bool { return s.slot[i] >= 0 }

func (s *set) add(i int) { s.slot[i], s.members = len(s.members), append(s.members, i) }

func (s *set) remove(i int) {
	last := s.members[len(s.members)-1]
	s.members[s.slot[i]], s.slot[last] = last, s.slot[i]
	s.members, s.slot[i] = s.members[:len(s.members)-1], -1
}

func (s *set) put(i int, in bool) {
	if in && !s.has(i) {
		s.add(i)
	} else if !in && s.has(i) {
		s.remove(i)
	}
}

func (s *set) any(random *rand.Rand) int { return s.members[random.IntN(len(s.members))] }
