package consolidate

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// payback is how long a host is expected to stay off. The time for which it
	// could already have been off is added, so a lasting saving is taken in the end.
	payback = 2 * time.Hour
	// moveOverhead prices a move, beyond its copying, in seconds of an idle host. It
	// stands for the slowdown and the risk that energy does not count. The host is the thriftier
	// of the two, or the most wasteful hosts would be the dearest to leave.
	moveOverhead = 300
	// A host is woken to replace one that is on only if it costs under this share of it,
	// since a smaller gain is soon lost to the boot and the moves.
	replaceBelow = 0.75
	// Of hosts of one kind, this many may fail to be emptied in a round, and one more for
	// each sourcesPerFailure. The easiest come first, so later ones seldom succeed.
	maxFailures, sourcesPerFailure = 24, 50
	// In a fleet of more than manyTargets, a host whose saving is too young to pay is not tried
	// in every round, which would take half of the policy's time. It counts as this part of a
	// failure, so that some of that time goes to starting the wait of further hosts.
	waitingFailure = 0.7
)

// These weights turn other costs into fullness, the share of a host that is in use.
const (
	// moveWeight is for each VM to move: a host with one VM fewer is as easy to empty as
	// one that is 4 % emptier.
	moveWeight = 0.04
	// addedLoadWeight is for the load that a VM adds, margin included. Above 1 it favours
	// the host where that is least, which gathers the VMs that vary, so that their swings offset each other.
	addedLoadWeight = 6
	// unlikeWeight keeps steady VMs apart from those that swing, so that only some hosts need much margin.
	unlikeWeight = 0.7
	// powerWeight is for a rise in power, as a share of the host's full draw. It is so high
	// that fullness decides only between rises that differ by under 1 % of that.
	powerWeight = 150
)

// emptyHosts tries the least efficient hosts first, and of those the easiest.
func (p *packer) emptyHosts() {
	for _, s := range p.awake {
		s.idle = s.idle && !s.resting(p.snapshot.Time)
	}
	p.setTargets(func(s *bin) (int, float64) { return s.class, -(s.fullness + moveWeight*float64(len(s.vms))) })
	// The worst targets are the best sources.
	var sources []*bin
	for _, s := range slices.Backward(p.targets) {
		if s.host.State.Awake() && !s.resting(p.snapshot.Time) {
			sources = append(sources, s)
		}
	}
	// Each kind has its own count, or one that cannot move would hide the rest.
	failures, allowed := make(map[sourceKind]float64), float64(maxFailures+len(sources)/sourcesPerFailure)
	for _, s := range sources {
		if s.gained {
			continue
		}
		switch kind := p.kindOf(s); {
		case failures[kind] >= allowed:
		case len(p.awake) > manyTargets && s.idle && p.snapshot.Time < s.retryAt:
			failures[kind] += waitingFailure
		case !p.tryToEmpty(s):
			failures[kind]++
		}
	}
}

// resting reports whether a host is not to be emptied now.
func (s *bin) resting(now time.Duration) bool {
	return s.shed || s.gained || s.host.KeepOn || now < s.cooldownUntil
}

// sourceKind groups hosts that are about as hard to empty.
type sourceKind struct {
	class int
	// largest is the allocation of the largest VM, in half powers of two, where allocation binds.
	largest int
}

func (p *packer) kindOf(s *bin) sourceKind {
	if s.typical == 0 {
		return sourceKind{class: s.class}
	}
	largest := max(p.share(s.largestMIPS, s.largestBytes, s), 1e-3) // A host with no VMs needs a logarithm too.
	return sourceKind{s.class, int(2 * math.Log2(largest))}
}

// tryToEmpty moves all of a host's VMs, if they fit elsewhere and that pays, or none.
func (p *packer) tryToEmpty(from *bin) bool {
	p.sortBySize(from)
	p.groupsFirst(from)
	saved := from.watts(from.later.cpu.mean)
	price := from.power.Shutdown.Joules() + from.power.Boot.Joules()
	from.shed = true
	targets := make([]*bin, 0, len(from.vms))
	for _, vm := range from.vms {
		to := p.targetFor(vm, from)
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
		price += min(from.watts(0), to.watts(0)) * (moveOverhead + p.snapshot.Migration.Seconds(&p.snapshot.VMs[vm], from.host, to.host))
		targets = append(targets, to)
	}
	if !p.pays(from, len(targets) == len(from.vms), saved, price) {
		for i, to := range targets {
			p.shift(from.vms[i], to, from)
		}
		from.shed, from.refusals = false, 0
		return false
	}
	for i, to := range targets {
		if !to.on {
			p.targets = append(p.targets, to)
		}
		p.commit(from.vms[i], from, to, reasonEmpty)
	}
	return true
}

// pays weighs the watts saved against the joules that emptying a host costs.
func (p *packer) pays(s *bin, possible bool, watts, joules float64) bool {
	if !s.idle {
		s.idleSince = p.snapshot.Time
	}
	s.idle = possible && watts > 0
	if s.idle && (len(s.vms) == 0 || watts*(payback+p.snapshot.Time-s.idleSince).Seconds() > joules) {
		s.idle = false
		return true
	}
	if s.idle {
		left := joules/watts - (payback + p.snapshot.Time - s.idleSince).Seconds()
		s.retryAt = p.snapshot.Time + time.Duration(min(left, laterRange.Seconds())*float64(time.Second))
	}
	return false
}

// sortBySize puts the VMs that are hardest to place first.
func (p *packer) sortBySize(s *bin) {
	p.sizes = slices.Grow(p.sizes[:0], len(p.vms))[:len(p.vms)]
	for _, vm := range s.vms {
		p.sizes[vm] = max(s.load(&p.vms[vm].later, 1), p.allocation(vm, s))
	}
	slices.SortFunc(s.vms, func(a, b int) int { return cmp.Or(cmp.Compare(p.sizes[b], p.sizes[a]), a-b) })
}

// bestFit returns the host that a VM fills best, among the most efficient that take it.
func (p *packer) bestFit(vm int) (best *bin) {
	most := math.Inf(-1)
	p.feasibleTargets(vm, p.margins.pack, func(to *bin, load float64) bool {
		if best != nil && to.class > best.class {
			return false
		}
		fit := load - addedLoadWeight*(load-to.packed) - unlikeWeight*p.vms[vm].later.cpu.unlike(to.later.cpu)
		if to.typical > 0 || load < to.fullness {
			// Allocation binds rather than load, so the load can go where it costs least.
			fit = to.fullness - powerWeight*p.extraWatts(vm, to)/max(to.mostWatts, 1)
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
func (p *packer) extraWatts(vm int, to *bin) float64 {
	excess := p.vms[vm].later.cpu.mean - p.allocation(vm, to)*to.typical
	return to.watts(to.whenFull+excess) - to.whenFullWatts
}

// allocation returns the share of a host that a VM is allocated, of whichever resource binds.
func (p *packer) allocation(vm int, s *bin) float64 {
	return p.share(p.vms[vm].later.cpu.size, p.readings[vm].bytes, s)
}

func (p *packer) share(mips, bytes float64, s *bin) float64 {
	return max(mips/s.mips/p.overcommit.CPU, bytes/s.bytes/p.overcommit.Memory)
}
