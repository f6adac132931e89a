package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
)

// relocation is a unit and where it should end up.
type relocation struct {
	unit   *unit
	to     int
	reason string
}

func byBulk(a, b relocation) int { return cmp.Compare(b.unit.bulk, a.unit.bulk) }

// run orders relocations so that each fits when its turn comes. Those that make room for
// others go first, while there is most room to park a unit in, which breaks a cycle. If it
// fails, the moves up to the last time that nothing was parked stay in the plan.
func (p *planner) run(relocations []relocation) bool {
	pending := slices.Clone(relocations)
	parked, safe := make(map[*unit]int), len(p.moves)
	awaiting := make(map[int][]*unit)
	for _, r := range pending {
		awaiting[r.to] = append(awaiting[r.to], r.unit)
	}
	sweep := func(all bool) (any bool) {
		pending = slices.DeleteFunc(pending, func(r relocation) bool {
			_, isParked := parked[r.unit]
			if !all && !isParked && len(awaiting[p.home(r.unit)]) == 0 || !p.move(r.unit, r.to, r.reason) {
				return false
			}
			awaiting[r.to] = slices.DeleteFunc(awaiting[r.to], func(u *unit) bool { return u == r.unit })
			if delete(parked, r.unit); len(parked) == 0 {
				safe = len(p.moves)
			}
			any = true
			return true
		})
		return any
	}
	for len(pending) > 0 {
		if !sweep(false) && !p.parkOne(pending, awaiting, parked, true) && !sweep(true) && !p.parkOne(pending, awaiting, parked, false) {
			p.rollBack(safe)
			return false
		}
	}
	return true
}

// mostParkings is how often one unit may be moved aside.
const mostParkings = 2

// parkOne moves aside the smallest unit that stands where another wants to go. With enough,
// that must let in a unit which itself stands in the way.
func (p *planner) parkOne(pending []relocation, awaiting map[int][]*unit, parked map[*unit]int, enough bool) bool {
	for _, r := range slices.Backward(slices.SortedStableFunc(slices.Values(pending), byBulk)) {
		from := p.home(r.unit)
		if len(awaiting[from]) == 0 || parked[r.unit] >= mostParkings || enough && parked[r.unit] > 0 {
			continue
		}
		waiter := awaiting[from][0]
		if enough {
			t := trial{planner: p}
			t.lift(r.unit.vms)
			i := slices.IndexFunc(awaiting[from], func(u *unit) bool { return len(awaiting[p.home(u)]) > 0 && p.takes(u, from) })
			if t.revert(); i < 0 {
				continue
			}
			waiter = awaiting[from][i]
		}
		reason := fmt.Sprintf("parked, to make room for %s on %s", p.basis.VMs[waiter.vms[0]].ID, p.basis.Hosts[from].ID)
		// A host that nothing waits for is the least in the way.
		for _, quiet := range []bool{true, false} {
			for to := range p.awake {
				if to != from && quiet == (len(awaiting[to]) == 0) && p.open(to) && !p.overloads(to, r.unit.demand) && p.move(r.unit, to, reason) {
					parked[r.unit]++
					return true
				}
			}
		}
	}
	return false
}

// shorten sends each VM straight to its last host, if that is safe and saves moves.
func (p *planner) shorten() {
	long, outOfMoves := slices.Clone(p.moves), p.outOfMoves
	var relocations []relocation
	seen := make(map[*unit]bool)
	for _, m := range long {
		u := p.unitOf[m.VM]
		if p.home(u) == cluster.NoHost {
			return
		}
		// The first reason is why the VM leaves, unless it was only parked.
		if !seen[u] && !isParking(m) {
			seen[u], relocations = true, append(relocations, relocation{u, p.home(u), m.Reason})
		}
	}
	p.rollBack(0)
	if !p.run(relocations) || len(p.moves) >= len(long) || !p.endsLike(long) {
		p.rollBack(0)
		p.redo(long...)
	}
	p.outOfMoves = outOfMoves
}

func isParking(m cluster.Move) bool { return strings.HasPrefix(m.Reason, "parked") }

func (p *planner) endsLike(moves []cluster.Move) bool {
	last := make(map[int]int)
	for _, m := range moves {
		last[m.VM] = m.To
	}
	return !slices.ContainsFunc(moves, func(m cluster.Move) bool { return p.where(m.VM) != last[m.VM] })
}
