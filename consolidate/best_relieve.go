package consolidate

import (
	"cmp"
	"math"
	"slices"
)

const (
	reasonRisk = "its host risks overload"
	// maxCandidates is how many of a host's VMs are tried for each move, the most relieving first.
	maxCandidates = 16
	// leastRelief is the share of a host's exposure, at the margin, that a move
	// must remove unless the need is urgent.
	leastRelief = 0.12
	// negligibleRelief is the share of a host's exposure for which no VM moves, however urgent the need.
	negligibleRelief = 0.01
)

// relieve sheds VMs from the hosts that may well be overloaded soon, the worst first.
func (p *packer) relieve() {
	var atRisk []*bin
	for _, s := range p.awake {
		if s.load(&s.soon, p.margins.act) > 1 {
			s.shed, atRisk = true, append(atRisk, s)
		}
	}
	if len(atRisk) == 0 {
		return
	}
	slices.SortStableFunc(atRisk, func(a, b *bin) int {
		return cmp.Compare(b.load(&b.soon, p.margins.act), a.load(&a.soon, p.margins.act))
	})
	p.setTargets(func(s *bin) (int, float64) { return 0, s.fullness })
	for _, from := range atRisk {
		for from.load(&from.soon, p.margins.act) > 1 {
			vm, to := p.bestRelief(from)
			if to == nil {
				break
			}
			if !to.on {
				p.targets = append(p.targets, to)
			}
			p.shift(vm, from, to)
			p.commit(vm, from, to, reasonRisk)
		}
	}
}

// bestRelief returns the move that most lowers the work that its two hosts are
// likely to leave unserved. It wakes a host only if the need is urgent.
func (p *packer) bestRelief(from *bin) (vm int, to *bin) {
	urgent := from.load(&from.soon, p.margins.wake) > 1
	var most float64
	if !urgent {
		most = leastRelief * math.Sqrt(from.soon.cpu.variance) / from.mips
	}
	reliefs := p.mostRelieving(from, urgent)
	for _, r := range reliefs {
		if r.gain <= most {
			break
		}
		p.feasibleTargets(r.vm, p.margins.act, func(other *bin, _ float64) bool {
			later, guest := &other.later, &p.vms[r.vm].later
			added := p.exposure(other, later.cpu.plus(guest.cpu), later.memory.plus(guest.memory), from) - p.exposure(other, later.cpu, later.memory, from)
			if r.gain-added > most {
				most, vm, to = r.gain-added, r.vm, other
			}
			return true
		})
	}
	if to != nil || !urgent {
		return vm, to
	}
	for _, r := range reliefs {
		if to = p.hostToWake(r.vm, math.Inf(1)); to != nil {
			return r.vm, to
		}
	}
	return 0, nil
}

// relief is how much a host's exposure would fall without a VM.
type relief struct {
	vm   int
	gain float64
}

// mostRelieving returns the candidates for a move, the best first. The list lasts until the next call.
func (p *packer) mostRelieving(from *bin, urgent bool) []relief {
	reliefs, soon := p.reliefs[:0], &from.soon
	before := p.exposure(from, soon.cpu, soon.memory, from)
	least := negligibleRelief * before
	for _, vm := range from.vms {
		own := &p.vms[vm].soon
		gain := before - p.exposure(from, soon.cpu.minus(own.cpu), soon.memory.minus(own.memory), from)
		if !(gain > least) || p.ledger.Host(vm) != from.index || !p.ledger.Movable(vm) ||
			!urgent && p.snapshot.Time < p.tracker.states[vm].cooldownUntil {
			continue
		}
		at := len(reliefs)
		for reliefs = append(reliefs, relief{}); at > 0 && reliefs[at-1].gain < gain; at-- {
			reliefs[at] = reliefs[at-1]
		}
		if reliefs[at] = (relief{vm, gain}); len(reliefs) >= maxCandidates {
			reliefs, least = reliefs[:maxCandidates], reliefs[maxCandidates-1].gain
		}
	}
	p.reliefs = reliefs
	return reliefs
}

// exposure grows with the demand that a host is likely to leave unserved. It is
// counted in shares of another host, so that it can be compared between the two.
func (p *packer) exposure(s *bin, cpu, memory band, unit *bin) float64 {
	exposure := cpu.exposure(s.mips, p.margins.act) / unit.mips
	if memory.size > s.bytes {
		exposure += memory.exposure(s.bytes, p.margins.act) / unit.bytes
	}
	return exposure
}

// exposure is one deviation for a band that just keeps its margin. With more room
// it falls exponentially, as the tails of real demand do, and with less it rises
// as the square.
func (b band) exposure(capacity, margin float64) float64 {
	const steepness = 1.5 // Each deviation of room cuts the exposure to e^-1.5, about a fifth.
	if b.size <= capacity {
		return 0
	}
	deviation := math.Sqrt(b.variance) + capacity/1000 // Even steady demand is not known exactly.
	room := steepness * ((capacity-b.mean)/deviation - margin)
	if room < 0 {
		return deviation * (1 - room + room*room/2)
	}
	return deviation * math.Exp(-room)
}
