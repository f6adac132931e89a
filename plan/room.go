package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// hostsFor returns the usable hosts that pass a test, in the order that a unit
// should try them.
func (p *planner) hostsFor(u *unit, allowed func(host int) bool) []int {
	hosts, order := p.unsortedHostsFor(u, allowed)
	slices.SortFunc(hosts, order)
	return hosts
}

func (p *planner) unsortedHostsFor(u *unit, allowed func(host int) bool) (hosts []int, order func(a, b int) int) {
	hosts = make([]int, 0, len(p.awake))
	ranks := make([]float64, len(p.awake))
	for h := range p.awake {
		if p.basis.Hosts[h].Usable() && allowed(h) {
			if hosts, ranks[h] = append(hosts, h), p.rank(u, h); p.overloads(h, u.demand) {
				ranks[h] += 2 * rankOfSleeper
			}
			for i := 0; i < len(u.vms) && p.prefers; i++ {
				ranks[h] += 4 * rankOfSleeper * float64(p.ledger.Regret(u.vms[i], h))
			}
		}
	}
	return hosts, func(a, b int) int { return cmp.Or(cmp.Compare(ranks[a], ranks[b]), a-b) }
}

// rankOfSleeper is above the rank of any load. Overload counts as two, and going against
// a preference as four.
const rankOfSleeper = 1e6

// rank puts awake hosts first, and of those the least loaded once a unit is there.
func (p *planner) rank(u *unit, host int) float64 {
	rank := p.demands[host].expected.plus(u.expected).times(p.inverse[host]).square()
	if !p.awake[host] {
		rank += rankOfSleeper
	} else if p.controller.pending != nil && p.controller.pending[host] {
		rank += rankOfSleeper / 2
	}
	return rank
}

// moveToFirst moves a whole unit to the first host by rank that takes it without overload.
func (p *planner) moveToFirst(u *unit, reason string) bool {
	from, first, least := p.home(u), []int(nil), math.Inf(1)
	for h := range p.awake {
		if rank := p.rank(u, h); rank < least && h != from && p.canTake(u, h) {
			first, least = append(first[:0], h), rank
		}
	}
	return p.moveToAny(u, first, reason)
}

// moveToAny moves a unit to the first of some hosts that takes it as things stand.
func (p *planner) moveToAny(u *unit, hosts []int, reason string) bool {
	for _, to := range hosts {
		if mark := len(p.moves); p.move(u, to, reason) && !p.costsSpares(mark) {
			p.awake[to] = true
			return true
		}
	}
	return false
}

// relocate is moveToAny that, failing that, moves other VMs out of the way.
func (p *planner) relocate(u *unit, hosts []int, reason string) bool {
	const tries = 16
	if p.moveToAny(u, hosts, reason) {
		return true
	}
	for _, to := range hosts[:min(len(hosts), tries)] {
		mark := len(p.moves)
		if relocations := p.makeRoom(u, to); relocations != nil && p.run(append(relocations, relocation{u, to, reason})) && !p.costsSpares(mark) {
			p.wakeTargets(mark)
			return true
		}
		p.rollBack(mark)
	}
	return false
}

// trial tries assignments that need not be reachable in that order, and undoes them.
type trial struct {
	*planner
	undo []formerSeat
}

type formerSeat struct {
	vm   int
	from cluster.Seat
}

func (s *trial) lift(vms []int) {
	for _, vm := range vms {
		s.undo = append(s.undo, formerSeat{vm, s.ledger.Seat(vm)})
		s.assign(vm, cluster.Seat{Host: cluster.NoHost})
	}
}

// drop puts lifted VMs on a host, all of them or none.
func (s *trial) drop(vms []int, to int) bool {
	for i, vm := range vms {
		if !s.fits(vm, to) {
			s.lift(vms[:i])
			return false
		}
		s.assign(vm, cluster.Seat{Host: to})
	}
	return true
}

func (s *trial) revert() {
	for _, m := range slices.Backward(s.undo) {
		s.assign(m.vm, m.from)
	}
	s.undo = s.undo[:0]
}

// makeRoom returns the relocations of other units after which u fits on a host, or nil.
// They may go to the place that u leaves.
func (p *planner) makeRoom(u *unit, host int) (relocations []relocation) {
	arriving := slices.DeleteFunc(slices.Clone(u.vms), func(vm int) bool { return p.where(vm) == host })
	if p.roomSearches--; p.roomSearches < 0 || slices.ContainsFunc(arriving, func(vm int) bool { return !p.ledger.Movable(vm) }) {
		return nil
	}
	s := trial{planner: p}
	defer s.revert()
	s.lift(arriving)
	fits := func() bool {
		fits := s.drop(arriving, host)
		if fits {
			s.lift(arriving)
		}
		return fits
	}
	reason := "to make room for " + p.basis.VMs[u.vms[0]].ID
	evict := func(other *unit, mustSuffice bool) bool {
		s.lift(other.vms)
		for to := range p.awake {
			if to == 0 && mustSuffice && !fits() {
				break
			}
			if to != host && p.open(to) && !p.overloads(to, other.demand) && s.drop(other.vms, to) {
				relocations = append(relocations, relocation{other, to, reason})
				return true
			}
		}
		for _, vm := range other.vms {
			p.assign(vm, cluster.Seat{Host: host})
		}
		return false
	}
	// One small unit that is enough, or else large ones until there is room.
	others := slices.DeleteFunc(p.unitsOn(host), func(other *unit) bool { return other == u })
	if slices.ContainsFunc(others, func(other *unit) bool { return evict(other, true) }) {
		return relocations
	}
	for _, other := range slices.Backward(others) {
		if evict(other, false) && fits() {
			return relocations
		}
	}
	return nil
}

// unitsOn returns the units that can leave a host, smallest first.
func (p *planner) unitsOn(host int) (units []*unit) {
	for _, u := range p.unitsByHost[host] {
		if p.where(u.vms[0]) == host && p.movable(u) {
			units = append(units, u)
		}
	}
	slices.SortFunc(units, func(a, b *unit) int { return cmp.Or(cmp.Compare(a.bulk, b.bulk), a.vms[0]-b.vms[0]) })
	return units
}
