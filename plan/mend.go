package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// mend moves a rule's VMs for as long as that brings the rule closer to holding, from
// the most crowded place first. It needs to know nothing of the rule's kind.
func (p *planner) mend(rule int) {
	r, reason := &p.basis.Rules[rule], p.toMend(rule)
	for p.ledger.Broken(rule) > 0 {
		crowds := p.crowds(rule)
		crowd := func(vm int) int { return crowds[p.ledger.Domain(rule, p.where(vm))] }
		vms := slices.DeleteFunc(p.ledger.Strays(rule), func(vm int) bool { return r.Prefer && p.coolingDown(vm) })
		slices.SortStableFunc(vms, func(a, b int) int {
			return cmp.Or(crowd(b)-crowd(a), cmp.Compare(p.unitOf[a].bulk, p.unitOf[b].bulk))
		})
		// Moving one VM is better than moving another out of the way first.
		attempt := func() bool {
			return p.improveRule(rule, vms, p.moveToAny) || p.improveRule(rule, vms, p.relocate) || len(vms) > 0 && p.regroup(rule, reason)
		}
		if r.Prefer && attempt() || !r.Prefer && p.insist(attempt) {
			continue
		}
		for i := 0; i < len(vms) && !r.Prefer; i++ {
			hosts := p.betterHosts(rule, vms[i])
			if len(hosts) == 0 {
				p.blockBy(vms[i], reason, "no usable host would bring the rule any closer to holding")
			}
			p.block(vms[i], reason, hosts)
		}
		return
	}
}

// crowds counts a rule's VMs by domain.
func (p *planner) crowds(rule int) map[int]int {
	crowds := map[int]int{}
	for _, vm := range p.basis.Rules[rule].VMs {
		if host := p.where(vm); host != cluster.NoHost {
			crowds[p.ledger.Domain(rule, host)]++
		}
	}
	return crowds
}

// improveRule makes the first attempt, on one of some VMs, that leaves a rule less broken.
func (p *planner) improveRule(rule int, vms []int, attempt func(*unit, []int, string) bool) bool {
	before, mark, awake := p.ledger.Broken(rule), len(p.moves), slices.Clone(p.awake)
	return slices.ContainsFunc(vms, func(vm int) bool {
		if attempt(p.unitOf[vm], p.betterHosts(rule, vm), p.toMend(rule)) && p.ledger.Broken(rule) < before {
			return true
		}
		p.rollBack(mark)
		copy(p.awake, awake)
		return false
	})
}

// betterHosts returns the hosts on which a VM would leave a rule less broken, room aside.
func (p *planner) betterHosts(rule, vm int) []int {
	if p.ledger.Target(vm) != cluster.NoHost {
		return p.hostsFor(p.unitOf[vm], anyHost)
	}
	before, seat := p.ledger.Broken(rule), p.ledger.Seat(vm)
	return p.hostsFor(p.unitOf[vm], func(host int) bool {
		defer p.ledger.Put(vm, seat)
		p.ledger.Assign(vm, host)
		return p.ledger.Broken(rule) < before
	})
}

// takeAlong moves a unit that must leave, with the VMs that share its rack or that it prefers to be with.
func (p *planner) takeAlong(u *unit, reason string) bool {
	return slices.ContainsFunc(u.vms, func(vm int) bool {
		return slices.ContainsFunc(p.ledger.RulesOf(vm), func(rule int) bool { return p.regroup(rule, reason) })
	})
}

// regroup brings all the VMs of a together rule that makes no unit into one domain,
// which they could not reach one at a time without breaking it.
func (p *planner) regroup(rule int, reason string) bool {
	r := &p.basis.Rules[rule]
	if r.Kind != cluster.Together || r.Binds() {
		return false
	}
	crowds, broken := p.crowds(rule), map[int]int{}
	for host := range p.awake {
		crowds[p.ledger.Domain(rule, host)] += 0
	}
	var units []*unit
	for _, vm := range r.VMs {
		if u := p.unitOf[vm]; u != nil && !slices.Contains(units, u) {
			units = append(units, u)
			for _, member := range u.vms {
				for _, other := range p.ledger.RulesOf(member) {
					broken[other] = p.ledger.Broken(other)
				}
			}
		}
	}
	broken[rule] = 0
	slices.SortStableFunc(units, func(a, b *unit) int { return cmp.Compare(b.bulk, a.bulk) })
	mark, awake := len(p.moves), slices.Clone(p.awake)
	domains := slices.SortedFunc(maps.Keys(crowds), func(a, b int) int { return cmp.Or(crowds[b]-crowds[a], a-b) })
	return slices.ContainsFunc(domains, func(domain int) bool {
		done := !slices.ContainsFunc(units, func(u *unit) bool {
			inside := func(host int) bool { return p.ledger.Domain(rule, host) == domain && p.suits(u, host) }
			if home := p.home(u); home != cluster.NoHost && inside(home) && !p.basis.Hosts[home].Maintenance {
				return false
			}
			return !p.with(cluster.Midway, func() bool { return p.moveToAny(u, p.hostsFor(u, inside), reason) })
		})
		for other, before := range broken {
			gives := other != rule && p.basis.Rules[other].Prefer && p.leeway&cluster.Reluctantly != 0
			done = done && (gives || p.ledger.Broken(other) <= before)
		}
		if !done {
			p.rollBack(mark)
			copy(p.awake, awake)
		}
		return done
	})
}
