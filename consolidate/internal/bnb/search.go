package bnb

import (
	"cmp"
	"math"
	"slices"
)

const (
	// overflowWatts is the price of a whole host's worth of load above 100 %. It
	// puts relief before any saving, and still ranks plans when none relieves all.
	overflowWatts = 1e6
	// leastGain, in joules, keeps rounding from passing for a saving.
	leastGain = 1e-3
	// maxNodes ends a search with the best found so far. The whole tree of 6 VMs
	// and 8 hosts is smaller.
	maxNodes = 1_000_000
)

// search finds the cheapest way to put some VMs on some hosts or leave them be.
// Level i of its tree places VM i, which is also the order of the moves.
type search struct {
	*fleet
	vms        []int
	candidates []candidate
	// options holds the candidates open to each VM, its own first.
	options [][]int
	// floor[i] is no more than what VMs i and later add, wherever they go.
	floor    []float64
	branches [][]branch

	path, best []int
	bestCost   float64
	nodes      int64
}

// candidate is a host in a search, without the VMs that are still to be placed.
type candidate struct {
	host        int
	load        []float64
	vms, guests int
}

type branch struct {
	candidate int
	cost      float64
}

func newSearch(f *fleet, vms, hosts []int) *search {
	s := &search{
		fleet: f, vms: vms, options: make([][]int, len(vms)), floor: make([]float64, len(vms)+1),
		branches: make([][]branch, len(vms)), path: make([]int, len(vms)), best: make([]int, len(vms)),
	}
	for _, host := range hosts {
		s.candidateOf(host)
	}
	for i, vm := range vms {
		own := s.candidateOf(f.home[vm])
		s.shift(i, own, -1)
		s.options[i] = append(make([]int, 0, len(hosts)+1), own)
		s.branches[i] = make([]branch, 0, len(hosts)+1)
		for other := range hosts {
			if other != own {
				s.options[i] = append(s.options[i], other)
			}
		}
	}
	for i := len(vms) - 1; i >= 0; i-- {
		s.floor[i] = s.floor[i+1] + s.leastAdded(i)
	}
	return s
}

func (s *search) candidateOf(host int) int {
	if i := slices.IndexFunc(s.candidates, func(at candidate) bool { return at.host == host }); i >= 0 {
		return i
	}
	s.candidates = append(s.candidates, candidate{host: host, load: slices.Clone(s.load(host)), vms: s.hosts[host].vms})
	return len(s.candidates) - 1
}

// shift puts VM i on a candidate, or with a sign of -1 takes it off.
func (s *search) shift(i, to, sign int) {
	at := &s.candidates[to]
	addTo(at.load, s.outlook.of(s.vms[i]), float64(sign))
	at.vms += sign
	if at.host != s.home[s.vms[i]] {
		at.guests += sign
	}
}

// leastAdded bounds what VM i adds on any candidate, whatever else is there: its work
// at the flattest stretch of the candidate's curve, and its move.
func (s *search) leastAdded(i int) float64 {
	work := 0.0
	for _, mips := range s.outlook.of(s.vms[i]) {
		work += mips * s.outlook.Slot.Seconds()
	}
	least := math.Inf(1)
	for rank, to := range s.options[i] {
		h := &s.hosts[s.candidates[to].host]
		cost := work*leastSlope(h.power.Curve)/h.capacity + min(0, s.opening(h))
		if rank > 0 {
			cost += s.moveJoules
		}
		least = min(least, cost)
	}
	return least
}

func leastSlope(curve []float64) float64 {
	if len(curve) < 2 {
		return 0
	}
	least := overflowWatts
	for i := 1; i < len(curve); i++ {
		least = min(least, (curve[i]-curve[i-1])*float64(len(curve)-1))
	}
	return least
}

// opening is what a host costs for having any VM at all.
func (s *search) opening(h *host) float64 {
	cost := (h.power.Watts(0) - h.power.OffWatts) * float64(s.outlook.Slots) * s.outlook.Slot.Seconds()
	if !h.awake {
		cost += h.power.Boot.Joules()
	}
	return cost
}

// added returns what VM i adds on a candidate, and whether it may go there. A host
// that takes a guest must stay within 100 %.
func (s *search) added(i, to int) (cost float64, allowed bool) {
	vm, at := s.vms[i], &s.candidates[to]
	h, moves := &s.hosts[at.host], at.host != s.home[vm]
	if moves && !s.ledger.Fits(vm, at.host) {
		return 0, false
	}
	for slot, mips := range s.outlook.of(vm) {
		before, after := at.load[slot]/h.capacity, (at.load[slot]+mips)/h.capacity
		if after > 1 && (moves || at.guests > 0) {
			return 0, false
		}
		cost += h.power.Watts(after) - h.power.Watts(before) + overflowWatts*(max(after, 1)-max(before, 1))
	}
	cost *= s.outlook.Slot.Seconds()
	if at.vms == 0 {
		cost += s.opening(h)
	}
	if moves {
		cost += s.moveJoules
	}
	return cost, true
}

// solve returns each VM's host. Moving nothing is the plan to beat.
func (s *search) solve() []int {
	for i, vm := range s.vms {
		cost, _ := s.added(i, s.options[i][0])
		s.best[i], s.bestCost = s.home[vm], s.bestCost+cost
		s.shift(i, s.options[i][0], 1)
	}
	for i := range s.vms {
		s.shift(i, s.options[i][0], -1)
	}
	s.descend(0, 0)
	return s.best
}

// descend tries the cheapest branch first. Each branch that it prices is a node.
func (s *search) descend(i int, spent float64) {
	if i == len(s.vms) {
		s.bestCost = spent
		copy(s.best, s.path)
		return
	}
	if s.nodes >= maxNodes {
		return
	}
	branches := s.branches[i]
	for _, to := range s.options[i] {
		s.nodes++
		if cost, allowed := s.added(i, to); allowed {
			branches = append(branches, branch{to, spent + cost})
		}
	}
	slices.SortStableFunc(branches, func(a, b branch) int { return cmp.Compare(a.cost, b.cost) })
	vm := s.vms[i]
	for _, b := range branches {
		if !(b.cost+s.floor[i+1] < s.bestCost-leastGain) {
			return
		}
		s.path[i] = s.candidates[b.candidate].host
		s.shift(i, b.candidate, 1)
		s.ledger.Assign(vm, s.path[i])
		s.descend(i+1, b.cost)
		s.ledger.Assign(vm, s.home[vm])
		s.shift(i, b.candidate, -1)
	}
}
