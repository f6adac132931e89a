package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Rule limits where some VMs may run. A snapshot may break one; no plan may make that worse.
type Rule struct {
	Kind RuleKind
	VMs  []int
	// Hosts is where a Pin allows the VMs.
	Hosts []int
	// Name, if set, says where the rule comes from, such as the storage that a VM needs.
	Name string
}

// RuleKind is what a rule asks.
type RuleKind uint8

// The kinds of rule.
const (
	// Apart keeps the VMs on different hosts or, with too few hosts, as evenly
	// spread as can be.
	Apart RuleKind = iota
	// Together keeps the VMs on one host.
	Together
	// Pin keeps the VMs on some hosts.
	Pin
)

// String returns the kind's name as files spell it.
func (k RuleKind) String() string { return [...]string{"apart", "together", "pin"}[k] }

// Describe words one of the snapshot's rules, such as "apart (db-1, db-2)".
func (s *Snapshot) Describe(rule int) string {
	r := &s.Rules[rule]
	text := fmt.Sprintf("%s (%s)", r.Kind, listOf(r.VMs, func(i int) string { return s.VMs[i].ID }))
	if r.Kind == Pin {
		text += " to " + listOf(r.Hosts, func(i int) string { return s.Hosts[i].ID })
	}
	if r.Name != "" {
		text += " [" + r.Name + "]"
	}
	return text
}

func listOf(members []int, id func(int) string) string {
	const shown = 6
	var ids []string
	for _, member := range members[:min(len(members), shown)] {
		ids = append(ids, id(member))
	}
	if len(members) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(ids, ", "), len(members)-shown)
	}
	return strings.Join(ids, ", ")
}

func (s *Snapshot) validateRules() error {
	if s.SpareHosts < 0 {
		return errors.New("the number of spare hosts cannot be negative")
	}
	if s.MinHostsOn < 0 {
		return errors.New("the number of hosts that stay on cannot be negative")
	}
	for i, r := range s.Rules {
		switch {
		case r.Kind > Pin:
			return fmt.Errorf("rule %d: its kind does not exist", i+1)
		case slices.ContainsFunc(r.VMs, func(vm int) bool { return !s.hasVM(vm) }),
			slices.ContainsFunc(r.Hosts, func(host int) bool { return !s.hasHost(host) }):
			return fmt.Errorf("rule %d: it names a VM or a host that does not exist", i+1)
		case len(slices.Compact(slices.Sorted(slices.Values(r.VMs)))) < len(r.VMs):
			return fmt.Errorf("rule %d, %s, names a VM twice", i+1, s.Describe(i))
		case r.Kind == Pin && len(r.Hosts) == 0:
			return fmt.Errorf("rule %d: a pin needs at least one host", i+1)
		}
	}
	return nil
}
