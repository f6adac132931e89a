package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Rule limits where some VMs may run. A snapshot may break one; no plan may make that
// worse, unless the rule is only a preference.
type Rule struct {
	Kind RuleKind
	VMs  []int
	// Hosts and Where say where a Pin allows the VMs: on these hosts, and on those with
	// these labels. With both, a host must meet both.
	Hosts []int
	Where Labels
	// Across is the label, such as "rack", whose values stand in for hosts.
	Across string
	// AtLeast is how many hosts, or values of Across, a Spread asks for, or an Even counts.
	AtLeast int
	// MaxSkew is how many more VMs an Even allows in one of those than in the emptiest.
	MaxSkew int
	// Prefer makes the rule a preference, which is kept where possible.
	Prefer bool
	// Name, if set, says where the rule comes from, such as the storage that a VM needs.
	Name string
}

// RuleKind is what a rule asks, by its key in files. Each has a file rule_KIND.go.
type RuleKind string

// RuleKey is a part of a rule that only some kinds take.
type RuleKey uint8

// The parts. A kind that takes any but AcrossKey needs it.
const (
	HostsKey RuleKey = 1 << iota // Hosts and Where
	AcrossKey
	AtLeastKey
	MaxSkewKey
)

// ruleKind is all that tonnage knows of a kind of rule. Its functions are never
// asked about a host that lacks the label of Across.
type ruleKind struct {
	takes RuleKey
	// breach measures how far the rule is from holding; 0 means that it holds.
	breach func(t *tally) int
	// strays reports whether a VM on a host has a part in the breach.
	strays func(t *tally, host int) bool
	// cost is above 0 for a step that goes against the rule, and must be for any that
	// adds to the breach, unless the step's leeway leaves that to the end of the plan.
	cost func(t *tally, s step) int
	// The moves of a rule's VMs are made one after another, unless they are independent,
	// or waits says which must wait for which.
	independent bool
	waits       func(t *tally, earlier, later stage) bool
}

// step takes one of a rule's VMs to a host. The tally counts it at from, which may be NoHost.
type step struct {
	from, to int
	leeway   Leeway
}

// stage is a step as a part of a plan. It joins if the rule has a VM in the target's domain.
type stage struct {
	step
	joins bool
}

var ruleKinds = map[RuleKind]*ruleKind{}

// RuleKinds lists the kinds of rule in order of name.
func RuleKinds() []RuleKind { return slices.Sorted(maps.Keys(ruleKinds)) }

// Takes reports whether rules of this kind have a part.
func (k RuleKind) Takes(key RuleKey) bool { return ruleKinds[k].takes&key != 0 }

// HostsOf returns the hosts that a rule's Hosts and Where allow.
func (s *Snapshot) HostsOf(r *Rule) []int {
	if len(r.Where) == 0 {
		return r.Hosts
	}
	hosts := slices.Clone(r.Hosts)
	for host := 0; host < len(s.Hosts) && len(r.Hosts) == 0; host++ {
		hosts = append(hosts, host)
	}
	return slices.DeleteFunc(hosts, func(host int) bool { return !s.Hosts[host].Labels.Match(r.Where) })
}

// Describe words one of the snapshot's rules, such as "apart (db-1, db-2) across rack".
func (s *Snapshot) Describe(rule int) string {
	r := &s.Rules[rule]
	text := fmt.Sprintf("%s (%s)", r.Kind, s.listVMs(r.VMs))
	if len(r.Hosts) > 0 {
		text += " to " + s.listHosts(r.Hosts)
	}
	if text += r.Terms(); r.Name != "" {
		text += " [" + r.Name + "]"
	}
	return text
}

// Terms words the parts of a rule that name no host or VM, each after a space.
func (r *Rule) Terms() (text string) {
	if len(r.Where) > 0 {
		text += " where " + strings.Join(r.Where.Pairs(), ", ")
	}
	if r.Across != "" {
		text += " across " + r.Across
	}
	if r.AtLeast > 0 {
		text += fmt.Sprint(" over at least ", r.AtLeast)
	}
	if r.MaxSkew > 0 {
		text += fmt.Sprint(" with a skew of at most ", r.MaxSkew)
	}
	return text
}

func (s *Snapshot) listHosts(hosts []int) string {
	return listOf(hosts, func(i int) string { return s.Hosts[i].ID })
}

func (s *Snapshot) listVMs(vms []int) string {
	return listOf(vms, func(i int) string { return s.VMs[i].Title() })
}

func listOf[T any](members []T, id func(T) string) string {
	const shown = 6 // what a line has room for
	var ids []string
	for _, member := range members[:min(len(members), shown)] {
		ids = append(ids, id(member))
	}
	if len(members) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(ids, ", "), len(members)-shown)
	}
	return strings.Join(ids, ", ")
}

// Validate returns what is wrong with a rule's kind and parts, whatever its VMs are.
func (r *Rule) Validate() error {
	switch hosts := len(r.Hosts)+len(r.Where) > 0; {
	case ruleKinds[r.Kind] == nil:
		return errors.New("its kind does not exist")
	case !hosts && r.Kind.Takes(HostsKey):
		return fmt.Errorf(`a %s needs "hosts", with at least one host, or "where"`, r.Kind)
	case hosts && !r.Kind.Takes(HostsKey):
		return fmt.Errorf(`%s takes neither "hosts" nor "where"`, r.Kind)
	case r.Across != "" && !r.Kind.Takes(AcrossKey):
		return fmt.Errorf(`%s takes no "across"`, r.Kind)
	case r.AtLeast < 1 && r.Kind.Takes(AtLeastKey):
		return fmt.Errorf(`a %s needs "at_least", of 1 or more`, r.Kind)
	case r.AtLeast != 0 && !r.Kind.Takes(AtLeastKey):
		return fmt.Errorf(`%s takes no "at_least"`, r.Kind)
	case r.MaxSkew < 1 && r.Kind.Takes(MaxSkewKey):
		return fmt.Errorf(`%s needs "max_skew", of 1 or more`, r.Kind)
	case r.MaxSkew != 0 && !r.Kind.Takes(MaxSkewKey):
		return fmt.Errorf(`%s takes no "max_skew"`, r.Kind)
	}
	return nil
}

func (s *Snapshot) validateRules() error {
	if slices.ContainsFunc(s.Spares, func(spare Spare) bool { return spare.Count < 1 }) {
		return errors.New("a rule for spare hosts needs a count of 1 or more")
	}
	if s.MinHostsOn < 0 {
		return errors.New("the number of hosts that stay on cannot be negative")
	}
	for i, r := range s.Rules {
		switch err := r.Validate(); {
		case err != nil:
			return fmt.Errorf("rule %d: %w", i+1, err)
		case slices.ContainsFunc(r.VMs, func(vm int) bool { return !s.hasVM(vm) }),
			slices.ContainsFunc(r.Hosts, func(host int) bool { return !s.hasHost(host) }):
			return fmt.Errorf("rule %d: it names a VM or a host that does not exist", i+1)
		case len(slices.Compact(slices.Sorted(slices.Values(r.VMs)))) < len(r.VMs):
			return fmt.Errorf("rule %d, %s, names a VM twice", i+1, s.Describe(i))
		}
	}
	return nil
}
