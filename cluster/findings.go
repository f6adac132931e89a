package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
	// UnknownHostLoad is a host that may run more than is listed, and UnknownName a rule's
	// name that matches no VM.
	UnknownHostLoad FindingKind = "unknown-load"
	UnknownName     FindingKind = "unknown-name"
	// Note is no fault, such as a preference that is not met.
	Note FindingKind = "note"
)

// Findings lists what is wrong with a valid snapshot once its moves under way have
// landed: rules, then hosts, then, if it asks for spare hosts, failures.
func Findings(s *Snapshot) []Finding {
	l := NewLedger(s)
	l.Land()
	return l.findings()
}

// findings takes the VMs' hosts from the ledger alone.
func (l *Ledger) findings() []Finding {
	s := l.snapshot
	held := make([][]int, len(s.Hosts))
	all := make([]int, len(s.VMs))
	for host := range held {
		if count := l.Held(host); count > 0 {
			held[host], all = all[:0:count], all[count:]
		}
	}
	for vm := range s.VMs {
		if host := l.Host(vm); host != NoHost {
			held[host] = append(held[host], vm)
		}
	}
	var findings []Finding
	for _, text := range s.Unmatched {
		findings = append(findings, Finding{Kind: UnknownName, Text: text})
	}
	for rule := range s.Rules {
		findings = append(findings, l.ruleFindings(rule)...)
	}
	for host, vms := range held {
		findings = append(findings, l.hostFindings(host, vms)...)
	}
	return slices.Concat(findings, l.spareFindings(held), s.quorumFindings())
}

// fault returns a kind of finding, or Note for what is only a preference.
func fault(kind FindingKind, prefer bool) FindingKind {
	if prefer {
		return Note
	}
	return kind
}

func (l *Ledger) ruleFindings(rule int) []Finding {
	s, t := l.snapshot, &l.tallies[rule]
	vms := l.Strays(rule)
	if len(vms) == 0 {
		return nil
	}
	var hosts []int
	for _, vm := range vms {
		hosts = append(hosts, l.Host(vm))
	}
	where := listOf(vms, func(vm int) string {
		text := s.VMs[vm].ID + " is on " + s.Hosts[l.Host(vm)].ID
		if t.Across != "" {
			text += fmt.Sprintf(" (%s %s)", t.Across, cmp.Or(s.Hosts[l.Host(vm)].Labels[t.Across], "unknown"))
		}
		return text
	})
	format := "the rule %s is broken: %s"
	if t.Prefer {
		format = "the preference %s is not met: %s"
	}
	return []Finding{{fault(BrokenRule, t.Prefer), fmt.Sprintf(format, s.Describe(rule), where), slices.Compact(slices.Sorted(slices.Values(hosts))), vms}}
}

func (l *Ledger) hostFindings(host int, vms []int) (findings []Finding) {
	s, h := l.snapshot, &l.snapshot.Hosts[host]
	add := func(kind FindingKind, format string, args ...any) {
		findings = append(findings, Finding{kind, h.ID + " " + fmt.Sprintf(format, args...), []int{host}, vms})
	}
	if h.UnknownLoad != "" {
		add(UnknownHostLoad, "%s", h.Doubt())
	}
	switch {
	case h.State == Unknown:
		add(UnreachableHost, "cannot be reached")
		return findings
	case len(vms) == 0:
	case h.Maintenance:
		add(StrandedVMs, "is in maintenance and still holds %s", s.listVMs(vms))
	case !h.State.Awake():
		add(StrandedVMs, "is %s and still holds %s", h.State, s.listVMs(vms))
	}
	for _, e := range l.Excesses(host) {
		held, limit := exactly(e.What, e.Needed), exactly(e.What, e.Left)
		switch {
		case e.Cause == InUse:
			add(OverfullHost, "has %s of %s and its VMs were measured to want %s", limit, e.What, held)
		case e.What == gpuName:
			add(OverfullHost, "has allocated %s of one of its GPUs", held)
		default:
			add(OverfullHost, "has allocated %s of %s and may allocate %s", held, e.What, limit)
		}
	}
	for _, vm := range vms {
		if reason := l.lacks(vm, host); reason.Refused() {
			findings = append(findings, Finding{OverfullHost, reason.Text(h, s.VMs[vm].ID+", which is on it,"), []int{host}, []int{vm}})
		}
	}
	return findings
}

// spareFindings tells of the failures that would not be survived, and of those that no
// spare could help with.
func (l *Ledger) spareFindings(held [][]int) (findings []Finding) {
	s := l.snapshot
	for _, spare := range s.Spares {
		var unlabelled []int
		for host := range s.Hosts {
			if spare.Across != "" && s.Hosts[host].Labels[spare.Across] == "" {
				unlabelled = append(unlabelled, host)
			}
		}
		if len(unlabelled) > 0 {
			text := fmt.Sprintf("it is not known what the loss of a %s would take with it: there is no label %[1]s on %s", spare.Across, s.listHosts(unlabelled))
			findings = append(findings, Finding{fault(UnsurvivableFailure, spare.Prefer), text, unlabelled, nil})
		}
	}
	failures, tied := l.Unsurvivable(s.Spares, nil), l.tied()
	for host := 0; host < len(held) && len(s.Spares) > 0 && len(tied) > 0; host++ {
		i := slices.IndexFunc(held[host], func(vm int) bool {
			rule, is := tied[vm]
			return is && !s.VMs[vm].Stopped && (rule == byDisk || l.tallies[rule].allows(host))
		})
		if i >= 0 && s.Hosts[host].State.Awake() {
			vm := held[host][i]
			failures = append(failures, Failure{Spare: Spare{Prefer: len(s.HardSpares()) == 0}, Hosts: []int{host}, VM: vm, Reason: s.tiedDown(vm, tied[vm])})
		}
	}
	for _, f := range failures {
		findings = append(findings, Finding{fault(UnsurvivableFailure, f.Prefer), s.describeFailure(f), f.Hosts, []int{f.VM}})
	}
	return findings
}

func (s *Snapshot) describeFailure(f Failure) string {
	lost := s.listHosts(f.Hosts)
	if f.Across != "" {
		var names []string
		for _, host := range f.Hosts {
			names = append(names, cmp.Or(s.Hosts[host].Labels[f.Across], "unknown"))
		}
		lost = fmt.Sprintf("%s %s (%s)", f.Across, strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " and "), lost)
	}
	return fmt.Sprintf("losing %s would not be survived: %s", lost, f.Reason)
}
