package consolidate

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

const (
	// payback is how long a host is expected to stay off. The time for which it
	// could already have been off is added, so a lasting saving is taken in the end.
	payback = 2 * time.Hour
	// disturbance prices a move, beyond its copying, in seconds of an idle host.
	disturbance = 240
	// A host is woken to replace one that is on only if it costs under this share of it.
	replaceBelow = 0.75
	// weightOfMove is the fullness that one more VM to move is as bad as.
	weightOfMove = 0.02
	// pooling favours the host where a VM adds least strain, which gathers the
	// restless VMs, whose swings then offset each other.
	pooling = 3
	// thrift is the fullness that adding a host's whole draw would be as bad as.
	thrift = 150
)

// emptyHosts tries the least efficient hosts first, and of those the easiest.
func (p *packer) emptyHosts() {
	var sources []*site
	for _, s := range p.awake {
		if s.shed || s.gained || s.host.KeepOn || p.snapshot.Time < s.calmUntil {
			s.idle = false
		} else {
			sources = append(sources, s)
		}
	}
	burden := func(s *site) float64 { return s.fullness + weightOfMove*float64(len(s.vms)) }
	slices.SortFunc(sources, func(a, b *site) int {
		return cmp.Or(b.class-a.class, cmp.Compare(burden(a), burden(b)), b.index-a.index)
	})
	p.aimAt(func(a, b *site) int { return cmp.Or(a.class-b.class, cmp.Compare(burden(b), burden(a))) })
	// Each kind has its own patience, or one that cannot move would hide the rest.
	failures := make(map[sourceKind]int)
	for _, s := range sources {
		if kind := p.kindOf(s); !s.gained && failures[kind] < 24+len(sources)/50 && !p.tryToEmpty(s) {
			failures[kind]++
		}
	}
}

// sourceKind groups hosts that are about as hard to empty.
type sourceKind struct {
	class int
	// largest is the promise to the largest VM, in half powers of two, where promises bind.
	largest int
}

func (p *packer) kindOf(s *site) sourceKind {
	if s.typical == 0 {
		return sourceKind{class: s.class}
	}
	largest := 1e-3
	for _, vm := range s.vms {
		largest = max(largest, p.promise(vm, s))
	}
	return sourceKind{s.class, int(2 * math.Log2(largest))}
}

// tryToEmpty moves all of a host's VMs, if they fit elsewhere and that pays, or none.
func (p *packer) tryToEmpty(from *site) bool {
	p.sortByBulk(from)
	p.groupsFirst(from)
	saved := from.watts(from.later.cpu.mean)
	price := from.power.Shutdown.Joules() + from.power.Boot.Joules()
	from.shed = true
	homes := make([]*site, 0, len(from.vms))
	for _, vm := range from.vms {
		to := p.homeFor(vm, from)
		if to == nil {
			break
		}
		watts, fullness := to.watts(to.later.cpu.mean), to.fullness
		p.shift(vm, from, to)
		saved -= to.watts(to.later.cpu.mean) - watts
		if !to.on {
			// The rest of a woken host is there for the next one to be emptied.
			saved -= to.watts(0) * (to.fullness - fullness)
		}
		price += from.watts(0) * (disturbance + p.snapshot.Migration.Seconds(&p.snapshot.VMs[vm], from.host, to.host))
		homes = append(homes, to)
	}
	if !p.pays(from, len(homes) == len(from.vms), saved, price) {
		for i, to := range homes {
			p.shift(from.vms[i], to, from)
		}
		from.shed, from.refusals = false, 0
		return false
	}
	for i, to := range homes {
		if !to.on {
			p.targets = append(p.targets, to)
		}
		p.commit(from.vms[i], from, to, reasonEmpty)
	}
	return true
}

// pays weighs the watts saved against the joules that emptying a host costs.
func (p *packer) pays(s *site, possible bool, watts, joules float64) bool {
	if !s.idle {
		s.idleSince = p.snapshot.Time
	}
	s.idle = possible && watts > 0
	if s.idle && (len(s.vms) == 0 || watts*(payback+p.snapshot.Time-s.idleSince).Seconds() > joules) {
		s.idle = false
		return true
	}
	return false
}

// sortByBulk puts the VMs that are hardest to place first.
func (p *packer) sortByBulk(s *site) {
	p.bulks = slices.Grow(p.bulks[:0], len(p.vms))[:len(p.vms)]
	for _, vm := range s.vms {
		p.bulks[vm] = max(s.strain(p.vms[vm].later, 1), p.promise(vm, s))
	}
	slices.SortFunc(s.vms, func(a, b int) int { return cmp.Or(cmp.Compare(p.bulks[b], p.bulks[a]), a-b) })
}

// snuggest returns the host that a VM fills best, among the most efficient that take it.
func (p *packer) snuggest(vm int) (best *site) {
	most := math.Inf(-1)
	p.offers(vm, p.caution.pack, func(to *site, strain float64) bool {
		if best != nil && to.class > best.class {
			return false
		}
		fit := strain - pooling*(strain-to.strain(to.later, p.caution.pack))
		if to.typical > 0 || strain < to.fullness {
			// Promises bind rather than load, so the load can go where it costs least.
			fit = to.fullness - thrift*p.extraWatts(vm, to)/max(to.watts(to.mips), 1)
		}
		if fit > most {
			best, most = to, fit
		}
		return true
	})
	return best
}

// extraWatts returns how much more a host will draw, once it is full, for taking a
// VM in place of typical ones. That sends busy VMs to quiet hosts, and quiet to busy.
func (p *packer) extraWatts(vm int, to *site) float64 {
	whenFull := to.later.cpu.mean + (1-p.promised(to))*to.typical
	excess := p.vms[vm].later.cpu.mean - p.promise(vm, to)*to.typical
	return to.watts(whenFull+excess) - to.watts(whenFull)
}

// promise returns the share of a host that a VM is promised, of whichever resource binds.
func (p *packer) promise(vm int, s *site) float64 {
	ratio, memory := p.snapshot.Overcommit, float64(p.snapshot.VMs[vm].Size[cluster.Memory])
	return max(p.vms[vm].later.cpu.size/s.mips/cmp.Or(ratio.CPU, 1), memory/s.bytes/cmp.Or(ratio.Memory, 1))
}
