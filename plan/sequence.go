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

// run orders relocations so that each fits when its turn comes, and breaks a cycle by
// parking a unit on a third host. If it fails, the moves up to the last time that
// nothing was parked stay in the plan.
func (p *planner) run(relocations []relocation) bool {
	relocations = slices.Clone(relocations)
	parked, safe := make(map[*unit]bool), len(p.moves)
	for len(relocations) > 0 {
		left := len(relocations)
		relocations = slices.DeleteFunc(relocations, func(e relocation) bool {
			if !p.move(e.unit, e.to, e.reason) {
				return false
			}
			if delete(parked, e.unit); len(parked) == 0 {
				safe = len(p.moves)
			}
			return true
		})
		if len(relocations) == left && !p.parkOne(relocations, parked) {
			p.rollBack(safe)
			return false
		}
	}
	return true
}

// parkOne moves aside the smallest unit that stands where another wants to go.
func (p *planner) parkOne(relocations []relocation, parked map[*unit]bool) bool {
	awaited := make(map[int]*unit)
	for _, e := range relocations {
		awaited[e.to] = e.unit
	}
	for _, e := range slices.SortedStableFunc(slices.Values(relocations), func(a, b relocation) int { return cmp.Compare(a.unit.bulk, b.unit.bulk) }) {
		from := p.home(e.unit)
		waiter := awaited[from]
		if waiter == nil || parked[e.unit] {
			continue
		}
		reason := fmt.Sprintf("parked, to make room for %s on %s", p.basis.VMs[waiter.vms[0]].ID, p.basis.Hosts[from].ID)
		for to := range p.awake {
			if to != from && p.open(to) && !p.overloads(to, e.unit.demand) && p.move(e.unit, to, reason) {
				parked[e.unit] = true
				return true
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
