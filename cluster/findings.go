package cluster

import (
	"fmt"
	"slices"
)

// Finding is something about a snapshot that its operator should know.
type Finding struct {
	Kind       FindingKind
	Text       string
	Hosts, VMs []int
}

// FindingKind is what sort of thing was found.
type FindingKind string

// The kinds of finding. All but Note are faults.
const (
	BrokenRule   FindingKind = "broken-rule"
	OverfullHost FindingKind = "overfull"
	// StrandedVMs are on a host that is in maintenance or off.
	StrandedVMs         FindingKind = "stranded"
	UnreachableHost     FindingKind = "unreachable"
	UnsurvivableFailure FindingKind = "unsurvivable"
	// Note is no fault: nothing could be done better.
	Note FindingKind = "note"
)

// Findings lists what is wrong with a valid snapshot once its moves under way have
// landed: rules, then hosts, then, if it asks for spare hosts, failures.
func Findings(s *Snapshot) []Finding {
	l := NewLedger(s)
	for _, move := range s.Moving {
		l.Assign(move.VM, move.To)
	}
	held := make([][]int, len(s.Hosts))
	for vm := range s.VMs {
		if host := l.Host(vm); host != NoHost {
			held[host] = append(held[host], vm)
		}
	}
	var findings []Finding
	for rule := range s.Rules {
		findings = append(findings, l.ruleFindings(rule)...)
	}
	for host, vms := range held {
		findings = append(findings, l.hostFindings(host, vms)...)
	}
	if s.SpareHosts > 0 {
		for _, f := range l.Unsurvivable(nil) {
			findings = append(findings, Finding{UnsurvivableFailure, s.describeFailure(f), f.Hosts, []int{f.VM}})
		}
	}
	return findings
}

func (l *Ledger) ruleFindings(rule int) []Finding {
	s := l.snapshot
	r := &s.Rules[rule]
	counts := l.spread(r, -1)
	var vms, hosts []int
	for _, vm := range r.VMs {
		host := l.Host(vm)
		if host != NoHost && (r.Kind == Apart && counts[host] > 1 || r.Kind == Together && len(counts) > 1 ||
			r.Kind == Pin && !slices.Contains(r.Hosts, host)) {
			vms, hosts = append(vms, vm), append(hosts, host)
		}
	}
	if len(vms) == 0 {
		return nil
	}
	hosts = slices.Compact(slices.Sorted(slices.Values(hosts)))
	where := listOf(vms, func(vm int) string { return s.VMs[vm].ID + " is on " + s.Hosts[l.Host(vm)].ID })
	if l.Broken(rule) > 0 {
		return []Finding{{BrokenRule, fmt.Sprintf("the rule %s is broken: %s", s.Describe(rule), where), hosts, vms}}
	}
	text := fmt.Sprintf("the rule %s has more VMs than there are usable hosts (%d), so they are spread as evenly as possible: %s", s.Describe(rule), l.usable, where)
	return []Finding{{Note, text, hosts, vms}}
}

func (l *Ledger) hostFindings(host int, vms []int) (findings []Finding) {
	s := l.snapshot
	h, account := &s.Hosts[host], &l.hosts[host]
	add := func(kind FindingKind, format string, args ...any) {
		findings = append(findings, Finding{kind, h.ID + " " + fmt.Sprintf(format, args...), []int{host}, vms})
	}
	names := listOf(vms, func(vm int) string { return s.VMs[vm].ID })
	switch {
	case h.State == Unknown:
		add(UnreachableHost, "cannot be reached")
		return findings
	case len(vms) == 0:
	case h.Maintenance:
		add(StrandedVMs, "is in maintenance and still holds %s", names)
	case !h.State.Awake():
		add(StrandedVMs, "is %s and still holds %s", h.State, names)
	}
	format := func(r Resource, amount float64) string {
		if r == CPU {
			amount /= h.CoreSpeed()
		}
		return exactly(r, int64(min(amount, boundless)))
	}
	for i, promised := range account.promised {
		if r := Resource(i); l.Overfull(host, r) {
			add(OverfullHost, "has promised %s of %s and may promise %s", format(r, float64(promised)), r, format(r, float64(account.limit[r])))
		}
	}
	var used [Memory + 1]float64
	for _, vm := range vms {
		v := &s.VMs[vm]
		used[CPU] += latestOr(v.History.CPU, 0) * v.MIPS() * float64(Core)
		used[Memory] += latestOr(v.History.Memory, 0) * float64(v.Size[Memory])
	}
	// Shares are float32, so a host that is exactly full may add up to a hair more.
	const rounding = 1 + 1e-6
	for i, has := range [...]float64{CPU: h.MIPS() * float64(Core), Memory: float64(h.Capacity()[Memory])} {
		if r := Resource(i); used[r] > has*rounding {
			add(OverfullHost, "has %s of %s and its VMs were measured to want %s", format(r, has), r, format(r, used[r]))
		}
	}
	return findings
}
