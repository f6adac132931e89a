package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
)

// repair mends what it can of the broken rules and overfull hosts, and notes the rest.
func (p *planner) repair(ctx context.Context) {
	mark, awake := len(p.moves), slices.Clone(p.awake)
	again := func() {
		p.rollBack(mark)
		copy(p.awake, awake)
	}
	// instead keeps another way to repair, if it leaves fewer faults or as few in fewer moves.
	instead := func(other func(fewest float64)) {
		moves, woken, fewest := slices.Clone(p.moves[mark:]), slices.Clone(p.awake), p.faults()
		again()
		other(fewest)
		if count := p.faults(); count > fewest || count == fewest && len(p.moves)-mark >= len(moves) || !p.sparesHold() {
			again()
			p.redo(moves...)
			copy(p.awake, woken)
		}
	}
	p.exhausted = false
	if p.repairDirectly(); len(p.moves) > mark && !p.sparesHold() {
		again()
		p.careful, p.checks = true, mostSpareChecks
		p.repairDirectly()
		p.careful = false
		p.keepSpares(p.basis.HardSpares())
	}
	if p.faults() > 0 || slices.ContainsFunc(p.moves[mark:], func(m cluster.Move) bool { return strings.Contains(m.Reason, "to make room") }) {
		instead(func(float64) {
			if p.insist(func() bool { return p.eject(ctx) && p.faults() == 0 }); len(p.moves) > mark {
				p.repairDirectly()
			}
		})
	}
	if p.faults() > 0 {
		instead(func(fewest float64) {
			p.redo(p.exhaust(ctx, fewest)...)
			p.wakeTargets(mark)
		})
	}
	// This finds nothing more, as a rule, but says what is in the way.
	p.careful, p.checks = len(p.basis.HardSpares()) > 0, mostSpareChecks
	if p.blocked = map[int]string{}; p.faults() > 0 {
		p.repairDirectly()
	}
	p.careful = false
	for rule, r := range p.basis.Rules {
		if r.Prefer {
			p.mend(rule)
		}
	}
	p.restoreSpares()
}

// mostSpareChecks bounds how often single repairs are tried against the spare hosts.
const mostSpareChecks = 200

func (p *planner) sparesHold() bool { return len(p.basis.HardSpares()) == 0 || p.keepsSpares() }

// costsSpares takes back the moves from a mark on, if a careful planner finds that they cost the spare hosts.
func (p *planner) costsSpares(mark int) bool {
	if p.checks--; !p.careful || p.checks >= 0 && p.keepsSpares() {
		return false
	}
	p.rollBack(mark)
	return true
}

// repairDirectly moves each VM that must move by itself, or after a few that are in its way.
func (p *planner) repairDirectly() {
	p.blocked = make(map[int]string)
	p.evacuate()
	for _, u := range p.units {
		if p.home(u) == cluster.NoHost {
			p.gather(u)
		}
	}
	for rule, r := range p.basis.Rules {
		if !r.Prefer && !r.Binds() && r.Kind != cluster.Pin {
			p.mend(rule)
		}
	}
	for host := range p.awake {
		p.unload(host)
	}
}

func anyHost(int) bool { return true }

// mustLeave says why a VM cannot stay on its host, and is empty if it can.
func (p *planner) mustLeave(vm int) string {
	host := p.where(vm)
	if h := &p.basis.Hosts[host]; h.Maintenance {
		return h.ID + " is drained for maintenance"
	}
	switch misfit := p.ledger.Misfit(vm, host); {
	case misfit.Cause == cluster.BreaksRule:
		return p.toMend(misfit.Rule)
	case misfit.Refused():
		return p.ledger.Word(misfit, vm, host)
	}
	return ""
}

func (p *planner) toMend(rule int) string {
	if p.basis.Rules[rule].Prefer {
		return "to meet the preference " + p.basis.Describe(rule)
	}
	return "to mend the rule " + p.basis.Describe(rule)
}

// evacuate moves the VMs that are on a host in maintenance, or on one that does not suit them.
func (p *planner) evacuate() {
	var relocations []relocation
	for _, u := range p.units {
		if i := slices.IndexFunc(u.vms, func(vm int) bool { return p.mustLeave(vm) != "" }); i >= 0 {
			relocations = append(relocations, relocation{unit: u, reason: p.mustLeave(u.vms[i])})
		}
	}
	slices.SortStableFunc(relocations, byBulk)
	for _, e := range relocations {
		stays := func(vm int) bool { return p.mustLeave(vm) != "" }
		if !slices.ContainsFunc(e.unit.vms, stays) {
			continue
		}
		// The first host mostly takes the unit, which spares judging and sorting the others.
		hosts, order := p.unsortedHostsFor(e.unit, anyHost)
		if len(hosts) > 0 && !p.careful {
			if first := slices.MinFunc(hosts, order); p.suits(e.unit, first) && p.moveToAny(e.unit, []int{first}, e.reason) {
				continue
			}
		}
		hosts = slices.DeleteFunc(hosts, func(host int) bool { return !p.suits(e.unit, host) })
		slices.SortFunc(hosts, order)
		if !p.insist(func() bool { return p.relocate(e.unit, hosts, e.reason) || p.takeAlong(e.unit, e.reason) }) {
			for _, vm := range e.unit.vms {
				if stays(vm) {
					p.block(vm, p.mustLeave(vm), hosts)
				}
			}
		}
	}
}

func (p *planner) suits(u *unit, host int) bool {
	return !slices.ContainsFunc(u.vms, func(vm int) bool { return p.ledger.Misfit(vm, host).Refused() })
}

// gather brings a split unit together, where the fewest of its VMs must move.
func (p *planner) gather(u *unit) {
	there := make(map[int]int)
	for _, vm := range u.vms {
		there[p.where(vm)]++
	}
	hosts := p.hostsFor(u, func(host int) bool { return p.suits(u, host) })
	slices.SortStableFunc(hosts, func(a, b int) int { return there[b] - there[a] })
	for _, vm := range u.vms {
		for _, rule := range p.ledger.RulesOf(vm) {
			if !p.basis.Rules[rule].Binds() || p.ledger.Broken(rule) == 0 {
				continue
			}
			reason := p.toMend(rule)
			if p.insist(func() bool { return p.relocate(u, hosts, reason) }) {
				return
			}
			for _, stray := range u.vms {
				if len(hosts) == 0 || p.where(stray) != hosts[0] {
					p.block(stray, reason, hosts)
				}
			}
			return
		}
	}
}

// excess names a resource that a host is short of, and returns how much of it a
// unit would free. The name is empty if the host is not overfull.
func (p *planner) excess(host int) (what string, frees func(*unit) float64) {
	for _, e := range p.ledger.Excesses(host) {
		frees = func(u *unit) (amount float64) {
			for _, vm := range u.vms {
				amount += p.ledger.Frees(vm, e)
			}
			return amount
		}
		// One busy sample of CPU passes by itself; a lack of memory does not.
		if e.Cause == cluster.Allocated {
			return fmt.Sprintf("has allocated more %s than it may", e.What), frees
		} else if e.What == cluster.Memory.String() && !p.leavesLoad {
			return "is asked for more memory than it has", frees
		}
	}
	switch {
	case p.leavesLoad:
	case p.overloads(host, demand{measured: load{memory: 1e-9}}):
		return "is asked for more memory than it has", func(u *unit) float64 { return u.measured.memory }
	case p.overloads(host, demand{measured: load{cpu: 1e-9}}):
		return "is asked for more CPU than it has", func(u *unit) float64 { return u.measured.cpu }
	}
	return "", nil
}

// unload moves VMs off an overfull host: the smallest that is enough, or else the
// one that helps most.
func (p *planner) unload(host int) {
	for what, frees := p.excess(host); what != ""; what, frees = p.excess(host) {
		reason := p.basis.Hosts[host].ID + " " + what
		units := slices.DeleteFunc(p.unitsOn(host), func(u *unit) bool { return frees(u) == 0 })
		suffices := make(map[*unit]bool)
		for _, u := range units {
			s := trial{planner: p}
			s.lift(u.vms)
			still, _ := p.excess(host)
			suffices[u] = still == ""
			s.revert()
		}
		rank := func(u *unit) float64 {
			if suffices[u] {
				return math.Inf(1)
			}
			return frees(u)
		}
		slices.SortStableFunc(units, func(a, b *unit) int { return cmp.Compare(rank(b), rank(a)) })
		others := func(u *unit) []int {
			return p.hostsFor(u, func(to int) bool { return to != host && !p.overloads(to, u.demand) })
		}
		if p.insist(func() bool {
			return slices.ContainsFunc(units, func(u *unit) bool { return p.moveToFirst(u, reason) }) ||
				slices.ContainsFunc(units, func(u *unit) bool { return p.relocate(u, others(u), reason) })
		}) {
			continue
		}
		for _, u := range p.unitsByHost[host] {
			if p.home(u) == host && frees(u) > 0 {
				p.block(u.vms[0], reason, others(u))
			}
		}
		return
	}
}

// restoreSpares makes room for VMs that could not restart if their host failed.
func (p *planner) restoreSpares() {
	const tries = 32
	if len(p.basis.Spares) == 0 {
		return
	}
	if hard := p.basis.HardSpares(); len(hard) < len(p.basis.Spares) {
		// Preferred spares give way to the repairs so far, and to nothing after them.
		p.keepSpares(hard)
		p.start, p.startMark = p.current(), len(p.moves)
	}
	p.keepSpares(p.basis.Spares)
	failures := p.ledger.Unsurvivable(p.basis.Spares, p.awake)
	for i, tried := 0, 0; i < len(failures) && tried < tries; i++ {
		f := failures[i]
		if f.Hopeless {
			continue
		}
		u := p.unitOf[f.VM]
		reason := fmt.Sprintf("to leave room for %s to restart if its host fails", p.basis.VMs[f.VM].ID)
		for _, host := range p.hostsFor(u, func(host int) bool { return p.awake[host] && !slices.Contains(f.Hosts, host) }) {
			mark, relocations := len(p.moves), p.makeRoom(u, host)
			for j := range relocations {
				relocations[j].reason = reason
			}
			if tried++; relocations != nil && p.run(relocations) {
				if p.ledger.FewerUnsurvivable(p.basis.Spares, p.awake, len(failures)) {
					failures, i, tried = p.ledger.Unsurvivable(p.basis.Spares, p.awake), -1, 0
					break
				}
			}
			if p.rollBack(mark); tried >= tries {
				break
			}
		}
	}
}
