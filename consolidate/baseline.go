package consolidate

import (
	"cmp"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

const (
	reasonRelieve = "its host is overloaded"
	reasonEmpty   = "its host can be emptied and powered off"
)

// baseline is Beloglazov and Buyya's scheme: take VMs off overloaded hosts, then
// try to empty every other host, always placing where power rises least.
//
// No host both gains and loses VMs in the merged plan, so its moves fit in any
// order and no VM returns to where it began: an overloaded host is never a target,
// and any other host gives up all of its VMs, new ones included, or none.
type baseline struct {
	detector detector
	selector selector
	fleet    fleet
	targets  targets

	// Buffers that last from round to round.
	own                     cluster.Ledger
	queue, sources, movable []int
	placed                  []placement
	moves                   []cluster.Move
}

type placement struct{ vm, host int }

// Plan implements [Policy].
func (b *baseline) Plan(s *cluster.Snapshot) (cluster.Plan, error) { return planAlone(b, s, &b.own) }

// PlanOn implements [Borrower].
func (b *baseline) PlanOn(s *cluster.Snapshot, l *cluster.Ledger) cluster.Plan {
	b.fleet.read(s, l, b.detector.window)
	b.moves = b.moves[:0]
	b.relieve()
	b.emptyHosts()
	if len(s.Rules) > 0 || slices.ContainsFunc(s.Hosts, func(h cluster.Host) bool { return h.GPUs > 0 }) {
		b.dropInfeasible()
	}
	// The caller may keep the plan, so it gets a copy of the buffer.
	return withPower(s, append([]cluster.Move(nil), b.moves...))
}

func (b *baseline) relieve() {
	f := &b.fleet
	b.queue = b.queue[:0]
	for i := range f.hosts {
		h := &f.hosts[i]
		for len(h.vms) > 0 && b.detector.fires(f, h, &noGuest) {
			h.overloaded = true
			b.movable = f.appendMovable(b.movable[:0], h)
			if len(b.movable) == 0 {
				break
			}
			vm := b.selector(f, b.movable)
			f.remove(vm, h)
			b.queue = append(b.queue, vm)
		}
	}
	b.targets.reset(f, &b.detector)
	b.sortQueue()
	for _, vm := range b.queue {
		if host := b.place(vm); host != cluster.NoHost {
			b.record(placement{vm, host}, reasonRelieve)
		}
	}
}

func (b *baseline) emptyHosts() {
	f := &b.fleet
	b.targets.dropUnused()
	b.sources = b.sources[:0]
	for i := range f.hosts {
		if h := &f.hosts[i]; h.used && !h.overloaded && !h.awaitsMove && h.startLoad < 1 && !f.snapshot.Hosts[i].KeepOn {
			b.sources = append(b.sources, i)
		}
	}
	slices.SortFunc(b.sources, func(x, y int) int {
		return cmp.Or(cmp.Compare(f.hosts[x].startLoad, f.hosts[y].startLoad), x-y)
	})
	for _, source := range b.sources {
		if !f.hosts[source].stays {
			b.tryToEmpty(source)
		}
	}
}

// tryToEmpty moves all of a host's VMs or none. Either way it is no target afterwards.
func (b *baseline) tryToEmpty(source int) {
	f := &b.fleet
	b.targets.drop(source)
	b.queue = append(b.queue[:0], f.hosts[source].vms...)
	b.sortQueue()
	b.placed = b.placed[:0]
	for _, vm := range b.queue {
		host := b.place(vm)
		if host == cluster.NoHost {
			b.undo(source)
			return
		}
		b.placed = append(b.placed, placement{vm, host})
	}
	for _, p := range b.placed {
		f.hosts[p.host].stays = true
		b.record(p, reasonEmpty)
	}
}

func (b *baseline) undo(source int) {
	f := &b.fleet
	for _, p := range b.placed {
		f.remove(p.vm, &f.hosts[p.host])
		f.ledger.Assign(p.vm, source)
		b.targets.refresh(p.host)
	}
}

// sortQueue puts the largest demand first, and keeps the order of equals.
func (b *baseline) sortQueue() {
	vms := b.fleet.vms
	slices.SortStableFunc(b.queue, func(x, y int) int { return cmp.Compare(vms[y].demand, vms[x].demand) })
}

// place puts a VM on the best target and returns it, or NoHost.
func (b *baseline) place(vm int) int {
	f := &b.fleet
	host := b.targets.cheapest(vm)
	if host != cluster.NoHost {
		f.add(vm, &f.hosts[host])
		f.ledger.Assign(vm, host)
		b.targets.refresh(host)
	}
	return host
}

// record adds a move to the plan, or redirects the one that the VM already has.
func (b *baseline) record(p placement, reason string) {
	v := &b.fleet.vms[p.vm]
	if v.move != noMove {
		b.moves[v.move].To = p.host
		return
	}
	v.move = len(b.moves)
	b.moves = append(b.moves, cluster.Move{VM: p.vm, From: b.fleet.snapshot.VMs[p.vm].Host, To: p.host, Reason: reason})
}

// dropInfeasible tries the moves again in the plan's order. One that was redirected
// comes earlier than it was judged, and what a rule or a host's devices allow depends on the order.
func (b *baseline) dropInfeasible() {
	ledger := b.fleet.ledger
	ledger.Reset(b.fleet.snapshot)
	feasible := b.moves[:0]
	for _, move := range b.moves {
		if ledger.Fits(move.VM, move.To) {
			ledger.Assign(move.VM, move.To)
			feasible = append(feasible, move)
		}
	}
	b.moves = feasible
}
