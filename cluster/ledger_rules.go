package cluster

import (
	"fmt"
	"slices"
)

// An objection to a move is the index of a rule, or one of these.
const (
	noObjection = -1
	immovable   = -2
)

func (l *Ledger) indexRules() {
	l.rulesOf = nil
	if len(l.snapshot.Rules) > 0 {
		l.rulesOf = make([][]int, len(l.vms))
	}
	for i, rule := range l.snapshot.Rules {
		for _, vm := range rule.VMs {
			l.rulesOf[vm], l.vms[vm].bound = append(l.rulesOf[vm], i), true
		}
	}
}

// RulesOf returns the indices of the rules that name a VM.
func (l *Ledger) RulesOf(vm int) []int {
	if l.rulesOf == nil {
		return nil
	}
	return l.rulesOf[vm]
}

// Movable reports whether a VM may leave its host: it is not fixed, its host can be
// reached, and it is not moving already.
func (l *Ledger) Movable(vm int) bool {
	v := &l.vms[vm]
	return v.target == NoHost && (!v.bound || v.host == NoHost || !l.stuck(vm))
}

func (l *Ledger) stuck(vm int) bool {
	return l.snapshot.VMs[vm].Fixed != "" || l.snapshot.Hosts[l.vms[vm].host].State == Unknown
}

// destination is where a VM is, or will be when it lands.
func (l *Ledger) destination(vm int) int {
	if target := l.vms[vm].target; target != NoHost {
		return target
	}
	return l.vms[vm].host
}

func (l *Ledger) objection(vm, host int, groupFollows bool) int {
	if l.vms[vm].host != NoHost && l.stuck(vm) {
		return immovable
	}
	for _, i := range l.RulesOf(vm) {
		rule := &l.snapshot.Rules[i]
		switch {
		case rule.Kind == Pin && !slices.Contains(rule.Hosts, host) && (!groupFollows || !l.strays(rule, vm)),
			rule.Kind == Apart && !l.staysApart(rule, vm, host),
			rule.Kind == Together && !groupFollows && !l.staysTogether(rule, vm, host):
			return i
		}
	}
	return noObjection
}

// strays reports whether a VM is outside a pin already. It may then be parked on
// its way back, which breaks the pin no further.
func (l *Ledger) strays(pin *Rule, vm int) bool {
	host := l.vms[vm].host
	return host != NoHost && !slices.Contains(pin.Hosts, host)
}

// staysApart allows a host with none of the others, or else one that leaves the
// group no less evenly spread than it must be or was.
func (l *Ledger) staysApart(rule *Rule, vm, host int) bool {
	from, hosts := l.vms[vm].host, l.snapshot.Hosts
	var there, here, settled int
	for _, other := range rule.VMs {
		v := &l.vms[other]
		if other == vm || v.host == NoHost {
			continue
		}
		if v.host == host || v.target == host {
			there++
		}
		if to := l.destination(other); hosts[to].Usable() {
			if settled++; to == from {
				here++
			}
		}
	}
	if from != NoHost && hosts[from].Usable() && there > here {
		return false
	}
	return there <= settled/max(l.usable, 1)
}

// staysTogether allows only the host that has the most of the others.
func (l *Ledger) staysTogether(rule *Rule, vm, host int) bool {
	counts, most := l.spread(rule, vm), 0
	for _, count := range counts {
		most = max(most, count)
	}
	return counts[host] == most
}

// spread counts a rule's VMs by host, leaving one out.
func (l *Ledger) spread(rule *Rule, except int) map[int]int {
	counts := make(map[int]int)
	for _, vm := range rule.VMs {
		if host := l.destination(vm); host != NoHost && vm != except {
			counts[host]++
		}
	}
	return counts
}

// Broken measures how far a rule is from holding once the moves under way have
// landed; 0 means that it holds. For Apart it counts the pairs that share a host
// needlessly, and otherwise the VMs that are out of place.
func (l *Ledger) Broken(rule int) int {
	r := &l.snapshot.Rules[rule]
	var placed, most, pairs, strays int
	for host, count := range l.spread(r, -1) {
		placed, most, pairs = placed+count, max(most, count), pairs+count*(count-1)/2
		if !slices.Contains(r.Hosts, host) {
			strays += count
		}
	}
	switch r.Kind {
	case Pin:
		return strays
	case Together:
		return placed - most
	default:
		hosts := max(l.usable, 1)
		each, over := placed/hosts, placed%hosts
		return max(pairs-hosts*each*(each-1)/2-over*each, 0)
	}
}

func (l *Ledger) word(objection, vm, host int) string {
	s := l.snapshot
	switch {
	case objection != immovable:
		return fmt.Sprintf("on %s it would break the rule %s", s.Hosts[host].ID, s.Describe(objection))
	case s.VMs[vm].Fixed != "":
		return "it must not move: " + s.VMs[vm].Fixed
	}
	return "its host cannot be reached"
}
