package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

const (
	// fewVMs is the most VMs that may move in a cluster of which every placement is tried.
	fewVMs = 12
	// mostPlacements is how many it tries: all of 8 VMs on 5 hosts, in about a second.
	mostPlacements = 400_000
)

// placement holds the host of each VM that may move.
type placement [fewVMs]uint8

// exhaust tries every order of moves in a small cluster, the shortest first, for one that
// leaves fewer faults than a count and keeps the spare hosts. It returns that, or nil, and
// notes whether it has tried them all.
func (p *planner) exhaust(ctx context.Context, fewest float64) (best []cluster.Move) {
	var vms []int
	for vm := range p.vms {
		if p.where(vm) != cluster.NoHost && p.ledger.Movable(vm) {
			vms = append(vms, vm)
		}
	}
	if len(vms) > fewVMs || len(p.awake) > 255 || p.lastingFaults() >= fewest {
		return nil
	}
	type visit struct {
		placement
		parent, depth int32
		vm            uint8
	}
	var start placement
	seats, broken := make([]cluster.Seat, len(vms)), make([]int, len(p.basis.Rules))
	for i, vm := range vms {
		start[i], seats[i] = uint8(p.where(vm)), p.ledger.Seat(vm)
	}
	for rule := range broken {
		broken[rule] = p.ledger.Broken(rule)
	}
	queue, seen := []visit{{placement: start}}, map[placement]bool{start: true}
	restore := func(to placement) {
		for i, vm := range vms {
			if host := int(to[i]); to == start {
				p.assign(vm, seats[i])
			} else if p.ledger.Host(vm) != host {
				p.assign(vm, cluster.Seat{Host: host})
			}
		}
	}
	path := func(n int32) (moves []cluster.Move) {
		for ; n > 0; n = queue[n].parent {
			v := queue[n]
			moves = append(moves, cluster.Move{VM: vms[v.vm], From: int(queue[v.parent].placement[v.vm]), To: int(v.placement[v.vm])})
		}
		slices.Reverse(moves)
		return moves
	}
	limit, n := int(min(p.budgetOf(mostPlacements, 0).Work, 10*mostPlacements)), int32(0)
	floor, cut := p.lastingFaults(), false
	for ; int(n) < min(len(queue), limit) && fewest > floor && ctx.Err() == nil; n++ {
		at := queue[n]
		restore(at.placement)
		if count := p.faults(); count < fewest && !p.worsens(broken) {
			if restore(start); p.keepsSpares(path(n)...) {
				best, fewest = path(n), count
			}
			restore(at.placement)
		}
		cut = cut || len(p.moves)+int(at.depth) >= p.MaxMoves
		for i := 0; i < len(vms) && len(p.moves)+int(at.depth) < p.MaxMoves && len(queue) <= limit; i++ {
			for host := range p.awake {
				next := at.placement
				if next[i] = uint8(host); host != int(at.placement[i]) && p.ledger.FitsWith(vms[i], host, cluster.Checked) && !seen[next] {
					queue, seen[next] = append(queue, visit{next, n, at.depth + 1, uint8(i)}), true
				}
			}
		}
	}
	restore(start)
	p.outOfMoves = p.outOfMoves || cut && fewest > floor
	p.exhausted = int(n) == len(queue) && len(queue) <= limit && !slices.ContainsFunc(vms, func(vm int) bool { return p.basis.VMs[vm].Needs != nil })
	for i := range best {
		m := &best[i]
		m.Reason = cmp.Or(p.whyLeave(p.unitOf[m.VM]), "to make room on "+p.basis.Hosts[m.From].ID)
	}
	return best
}

// worsens reports whether a hard rule is more broken than it was.
func (p *planner) worsens(broken []int) bool {
	for rule, before := range broken {
		if !p.basis.Rules[rule].Prefer && p.ledger.Broken(rule) > before {
			return true
		}
	}
	return false
}

// lastingFaults returns those that are left even with every VM that can move taken away.
func (p *planner) lastingFaults() float64 {
	t := trial{planner: p}
	defer t.revert()
	for vm := range p.vms {
		if p.where(vm) != cluster.NoHost && p.ledger.Movable(vm) {
			t.lift([]int{vm})
		}
	}
	return p.faults()
}

// keepsSpares reports whether this pass, with some more moves, passes the checker once any
// hosts that it needs are woken.
func (p *planner) keepsSpares(more ...cluster.Move) bool {
	mark := len(p.moves)
	p.redo(more...)
	defer p.rollBack(mark)
	start := *p.start
	start.Spares = p.basis.HardSpares()
	plan := p.planFrom(&start, p.startMark)
	plan.PowerOff = nil
	kept := cluster.KeepSpares(&start, plan)
	return len(kept.Moves) == len(plan.Moves) && cluster.NewLedger(&start).Replay(kept) == nil
}
