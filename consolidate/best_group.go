package consolidate

import (
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// readGroups notes the together groups that can move as one: those that are whole,
// on one host and at rest. The members of any other may only join the rest.
func (p *packer) readGroups() {
	p.groupOf = nil
	for _, group := range p.snapshot.Groups() {
		group = slices.DeleteFunc(group, func(vm int) bool { return p.ledger.Host(vm) == cluster.NoHost })
		if slices.ContainsFunc(group, func(vm int) bool { return p.ledger.Host(vm) != p.ledger.Host(group[0]) || !p.ledger.Movable(vm) }) {
			continue
		}
		if p.groupOf == nil {
			p.groupOf = make(map[int][]int)
		}
		for _, vm := range group {
			p.groupOf[vm] = group
		}
	}
}

// groupsFirst puts a host's groups before its other VMs, each in one piece.
func (p *packer) groupsFirst(s *bin) {
	if p.groupOf == nil {
		return
	}
	var grouped, alone []int
	for _, vm := range s.vms {
		if group := p.groupOf[vm]; group == nil {
			alone = append(alone, vm)
		} else if group[0] == vm {
			grouped = append(grouped, group...)
		}
	}
	s.vms = append(grouped, alone...)
}

// targetFor returns where a VM of a host that is being emptied should go, or nil.
func (p *packer) targetFor(vm int, from *bin) *bin {
	costLimit := replaceBelow * from.cost
	group := p.groupOf[vm]
	if group == nil {
		if to := p.bestFit(vm); to != nil {
			return to
		}
		return p.hostToWake(vm, costLimit)
	}
	if vm != group[0] {
		return &p.bins[p.ledger.Host(group[0])]
	}
	for _, to := range slices.Concat(p.targets, p.asleep) {
		if (to.on || to.cost < costLimit) && p.acceptsGroup(group, from, to) {
			return to
		}
	}
	return nil
}

func (p *packer) acceptsGroup(group []int, from, to *bin) bool {
	taken := 0
	for _, vm := range group {
		if to.shed || !p.ledger.FitsWith(vm, to.index, cluster.InGroup) {
			break
		}
		if _, ok := p.acceptsLoad(to, vm, p.margins.pack); !ok {
			break
		}
		p.shift(vm, from, to)
		taken++
	}
	for _, vm := range group[:taken] {
		p.shift(vm, to, from)
	}
	return taken == len(group)
}
