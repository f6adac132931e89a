package cluster

import "slices"

// noDomain is the domain of no host, and of one that lacks the label.
const noDomain = -1

// topology numbers the values of one label, such as the racks.
type topology struct {
	domainOf []int
	names    []string
}

func (l *Ledger) topology(label string) *topology {
	if t := l.topologies[label]; t != nil || label == "" {
		return t
	}
	t, numbers := &topology{domainOf: slices.Repeat([]int{noDomain}, len(l.hosts))}, map[string]int{}
	for host := range l.hosts {
		name := l.snapshot.Hosts[host].Labels[label]
		if name == "" {
			continue
		}
		if _, seen := numbers[name]; !seen {
			numbers[name], t.names = len(t.names), append(t.names, name)
		}
		t.domainOf[host] = numbers[name]
	}
	if l.topologies == nil {
		l.topologies = map[string]*topology{}
	}
	l.topologies[label] = t
	return t
}

// A tally is what a kind of rule is told: how many of the rule's VMs are in each
// domain. A domain is a host or, with Across, all hosts that share that label.
type tally struct {
	*Rule
	kind     *ruleKind
	hosts    []Host
	topology *topology
	// allowed is nil unless the rule names hosts.
	allowed []bool
	// settled counts the VMs where they are or will land, and leaving those that have
	// yet to land, by their source. Neither has an entry of 0.
	settled, leaving map[int]int
	// placed sums settled, and pairs counts the pairs of VMs that share a domain.
	placed, pairs int
	// unlabelled counts the VMs whose domain is not known.
	unlabelled int
}

func (t *tally) domain(host int) int {
	if t.topology == nil || host == NoHost {
		return host
	}
	return t.topology.domainOf[host]
}

// allows reports whether a host is among those that the rule names, if it names any.
func (t *tally) allows(host int) bool { return t.allowed == nil || t.allowed[host] }

func (l *Ledger) tallyRules() {
	s := l.snapshot
	l.rulesOf, l.tallies, l.topologies = nil, make([]tally, len(s.Rules)), nil
	if len(s.Rules) == 0 {
		return
	}
	l.rulesOf = make([][]int, len(l.vms))
	for i := range s.Rules {
		r, t := &s.Rules[i], &l.tallies[i]
		*t = tally{Rule: r, kind: ruleKinds[r.Kind], hosts: s.Hosts, topology: l.topology(r.Across), settled: map[int]int{}, leaving: map[int]int{}}
		if r.Kind.Takes(HostsKey) {
			t.allowed = make([]bool, len(s.Hosts))
			for _, host := range s.HostsOf(r) {
				t.allowed[host] = true
			}
		}
		for _, vm := range r.VMs {
			l.rulesOf[vm], l.vms[vm].bound = append(l.rulesOf[vm], i), true
			t.count(&l.vms[vm], +1)
		}
	}
}

// count adds a VM to the tallies of its rules, or takes it out.
func (l *Ledger) count(vm, sign int) {
	for _, rule := range l.RulesOf(vm) {
		l.tallies[rule].count(&l.vms[vm], sign)
	}
}

func (t *tally) count(v *entry, sign int) {
	add := func(counts map[int]int, domain int) (others int) {
		count := counts[domain] + sign
		if counts[domain] = count; count == 0 {
			delete(counts, domain)
		}
		return min(count, count-sign)
	}
	host := int(v.host)
	if v.target != NoHost {
		add(t.leaving, t.domain(host))
		host = int(v.target)
	}
	if domain := t.domain(host); domain != noDomain {
		t.placed, t.pairs = t.placed+sign, t.pairs+sign*add(t.settled, domain)
	} else if host != NoHost {
		t.unlabelled += sign
	}
}

// RulesOf returns the indices of the rules that name a VM.
func (l *Ledger) RulesOf(vm int) []int {
	if l.rulesOf == nil {
		return nil
	}
	return l.rulesOf[vm]
}

// byRules is the last filter of the feasibility rule.
func (l *Ledger) byRules(vm, host int, leeway Leeway) Reason {
	if l.stuck(vm) {
		return Reason{Cause: Immovable}
	}
	for _, rule := range l.RulesOf(vm) {
		t := &l.tallies[rule]
		if t.Prefer && leeway&Reluctantly != 0 || t.cost(l.Destination(vm), host, leeway) == 0 {
			continue
		}
		reason := Reason{Cause: BreaksRule, Rule: rule}
		if t.domain(host) == noDomain {
			reason.What = t.Across
		}
		return reason
	}
	return Reason{}
}

func (t *tally) cost(from, to int, leeway Leeway) int {
	if t.domain(to) == noDomain {
		return 1 // A host in an unknown rack may be in any.
	}
	return t.kind.cost(t, step{from, to, leeway})
}

// Regret returns how far putting a VM on a host would go against its preferences.
func (l *Ledger) Regret(vm, host int) (regret int) {
	for _, rule := range l.RulesOf(vm) {
		if t := &l.tallies[rule]; t.Prefer {
			regret += t.cost(l.Destination(vm), host, 0)
		}
	}
	return regret
}

// Broken measures how far a rule is from holding once the moves under way have
// landed; 0 means that it holds.
func (l *Ledger) Broken(rule int) int {
	t := &l.tallies[rule]
	return t.kind.breach(t) + t.unlabelled
}

// Strays returns the VMs that have a part in a rule's being broken.
func (l *Ledger) Strays(rule int) (vms []int) {
	t := &l.tallies[rule]
	broken := t.kind.breach(t) > 0
	for _, vm := range t.VMs {
		if host := l.Destination(vm); host != NoHost && (t.domain(host) == noDomain || broken && t.kind.strays(t, host)) {
			vms = append(vms, vm)
		}
	}
	return vms
}

// Domain returns a number that two hosts share if a rule takes them to be one place.
func (l *Ledger) Domain(rule, host int) int { return l.tallies[rule].domain(host) }
