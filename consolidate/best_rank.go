package consolidate

import (
	"cmp"
	"math"
	"slices"
)

const (
	// usualLoad is about the share of its CPU that a well-packed host uses.
	usualLoad = 0.75
	// classesPerLog makes hosts whose costs lie within about 10 % count as equally efficient,
	// so that VMs do not move for less.
	classesPerLog = 10
)

// rank orders the hosts by the watts that the whole fleet's load would take on
// hosts like them, since which are efficient depends on the resource that binds.
func (p *packer) rank() {
	cpu, memory, allocatedCPU, allocatedMemory := p.total.cpu.mean, p.total.memory.mean, p.total.cpu.size, p.totalBytes
	mips, bytes := max(cpu/usualLoad, allocatedCPU/p.overcommit.CPU), max(memory, allocatedMemory/p.overcommit.Memory)
	least := math.Inf(1)
	for i := range p.bins {
		s := &p.bins[i]
		hosts := max(1, mips/s.mips, bytes/s.bytes)
		s.cost = max(hosts*s.watts(cpu/hosts), 1e-9)
		least = min(least, s.cost)
		if full := max(mips/s.mips, bytes/s.bytes); full > cpu/usualLoad/s.mips {
			s.typical = cpu / full
		}
	}
	p.awake, p.asleep = p.awake[:0], p.asleep[:0]
	cost, class := least, 0
	for i := range p.bins {
		s := &p.bins[i]
		if s.cost != cost { // Equal hosts come in runs.
			cost, class = s.cost, int(classesPerLog*math.Log(s.cost/least))
		}
		if s.class = class; s.on && s.host.KeepOn {
			s.class = -1 // its idle watts are spent in any case
		}
		if s.on {
			p.measure(s)
			p.awake = append(p.awake, s)
		} else {
			p.asleep = append(p.asleep, s)
		}
	}
	byCost := func(a, b *bin) int { return cmp.Or(cmp.Compare(a.cost, b.cost), a.index-b.index) }
	slices.SortFunc(p.awake, byCost)
	slices.SortFunc(p.asleep, byCost)
}

// hostToWake returns the most efficient host that is off, costs less than a limit
// and can take a VM, or nil.
func (p *packer) hostToWake(vm int, costLimit float64) *bin {
	for len(p.asleep) > 0 && p.asleep[0].on {
		p.asleep = p.asleep[1:]
	}
	for _, s := range p.asleep {
		if s.cost >= costLimit {
			break
		}
		if _, ok := p.accepts(s, vm, p.margins.pack); ok && !s.on {
			return s
		}
	}
	return nil
}

const (
	// maxChoices is how many hosts that accept a VM are compared, which bounds the cost of placing it.
	maxChoices = 48
	// With over vastFleet hosts on, neighbours in the order of targets are so alike that
	// fewChoices pack as well.
	vastFleet, fewChoices = 512, 16
	// In a fleet of more than manyTargets, a host that has refused this many VMs
	// in a row is taken to be full. That keeps a round's cost in step with its size.
	maxRefusals = 32
	manyTargets = 128
)

// feasibleTargets calls visit for the first targets that accept a VM, until it returns false.
func (p *packer) feasibleTargets(vm int, margin float64, visit func(to *bin, load float64) bool) {
	seen, found, pruning := 0, 0, len(p.targets) > manyTargets
	choices := maxChoices
	if len(p.awake) > vastFleet {
		choices = fewChoices
	}
	for found < choices && seen < len(p.targets) {
		to := p.targets[seen]
		seen++
		load, ok := p.accepts(to, vm, margin)
		if !ok {
			to.refusals++
			continue
		}
		to.refusals, found = 0, found+1
		if !visit(to, load) {
			break
		}
	}
	if !pruning {
		return
	}
	kept := seen
	for _, to := range slices.Backward(p.targets[:seen]) {
		if to.refusals < maxRefusals {
			kept--
			p.targets[kept] = to
		}
	}
	p.targets = p.targets[kept:]
}

// ranked is a target's place in the order. Sorting these, and not the hosts, stays within the processor's cache.
type ranked struct {
	class, index int
	score        float64
}

// setTargets makes the hosts that are on and have not shed VMs the targets, the least class and then score first.
func (p *packer) setTargets(rank func(*bin) (class int, score float64)) {
	p.order = p.order[:0]
	for i := range p.bins {
		if s := &p.bins[i]; s.on && !s.shed {
			class, score := rank(s)
			s.refusals, p.order = 0, append(p.order, ranked{class, i, score})
		}
	}
	slices.SortFunc(p.order, func(a, b ranked) int {
		switch {
		case a.class != b.class:
			return a.class - b.class
		case a.score < b.score:
			return -1
		case a.score > b.score:
			return 1
		}
		return a.index - b.index
	})
	p.targets = make([]*bin, len(p.order))
	for i, r := range p.order {
		p.targets[i] = &p.bins[r.index]
	}
}
