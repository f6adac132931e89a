// Package limit turns what a driver learns of where a VM can go into the rules of a snapshot.
package limit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/form"
)

// Needs begins the name of a limit that comes from what hosts have. A host that sleeps
// cannot be asked, so these are noted before it is powered off.
const Needs = "needs "

// Fix keeps a VM from migrating, for the first reason given.
func Fix(s *cluster.Snapshot, vm int, reason string) {
	s.VMs[vm].Fixed = cmp.Or(s.VMs[vm].Fixed, reason)
}

// Run pins a VM to the hosts on which it can run: its own, those that suit it, and those that
// did not answer. VMs with the same reason and hosts share a rule.
func Run(s *cluster.Snapshot, vm int, name string, suits func(host int) bool) {
	To(s, vm, name, hostsFor(s, vm, suits))
}

// Only pins a VM to its host and some others, whether or not the rest answered.
func Only(s *cluster.Snapshot, vm int, name string, others ...int) {
	To(s, vm, name, slices.Compact(slices.Sorted(slices.Values(append(others, s.VMs[vm].Host)))))
}

// Migrate is Run for what hinders only a live migration. A VM that it leaves no target is
// fixed in place of pinned, since it could still restart elsewhere.
func Migrate(s *cluster.Snapshot, vm int, name string, suits func(host int) bool) {
	hosts := hostsFor(s, vm, suits)
	switch {
	case len(hosts) == len(s.Hosts) || s.VMs[vm].Fixed != "":
	case slices.ContainsFunc(hosts, func(host int) bool { return host != s.VMs[vm].Host && s.Hosts[host].State != cluster.Unknown }):
		To(s, vm, name, hosts)
	default:
		Fix(s, vm, name)
	}
}

func hostsFor(s *cluster.Snapshot, vm int, suits func(host int) bool) (hosts []int) {
	for host := range s.Hosts {
		if host == s.VMs[vm].Host || s.Hosts[host].State == cluster.Unknown || suits(host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// To pins a VM to some hosts, in ascending order, unless that is all of them.
func To(s *cluster.Snapshot, vm int, name string, hosts []int) {
	if len(hosts) == len(s.Hosts) {
		return
	}
	for i := range s.Rules {
		if r := &s.Rules[i]; r.Kind == cluster.Pin && !r.Prefer && r.Name == name && slices.Equal(r.Hosts, hosts) {
			if !slices.Contains(r.VMs, vm) {
				r.VMs = append(r.VMs, vm)
			}
			return
		}
	}
	s.Rules = append(s.Rules, cluster.Rule{Kind: cluster.Pin, Name: name, VMs: []int{vm}, Hosts: slices.Clone(hosts)})
}

// Unmet returns, by VM's id, the [Needs] that a host does not or may not meet.
func Unmet(s *cluster.Snapshot, host int) map[string]string {
	unmet := map[string]string{}
	for _, vm := range s.VMs {
		if strings.HasPrefix(vm.Fixed, Needs) {
			unmet[vm.ID] = vm.Fixed
		}
	}
	for _, r := range s.Rules {
		if r.Kind == cluster.Pin && strings.HasPrefix(r.Name, Needs) && !slices.Contains(r.Hosts, host) {
			for _, vm := range r.VMs {
				unmet[s.VMs[vm].ID] = r.Name
			}
		}
	}
	return unmet
}

// Exclude keeps a VM from migrating to a host, on top of its other [Needs].
func Exclude(s *cluster.Snapshot, vm int, name string, host int) {
	Migrate(s, vm, name, func(other int) bool {
		return other != host && !slices.ContainsFunc(s.Rules, func(r cluster.Rule) bool {
			return r.Kind == cluster.Pin && strings.HasPrefix(r.Name, Needs) && slices.Contains(r.VMs, vm) && !slices.Contains(r.Hosts, other)
		})
	})
}

// Relate adds a rule among the VMs that run, if there are two.
func Relate(s *cluster.Snapshot, kind cluster.RuleKind, name string, vms []int) {
	vms = slices.DeleteFunc(slices.Clone(vms), func(vm int) bool { return s.VMs[vm].Stopped })
	if vms = slices.Compact(slices.Sorted(slices.Values(vms))); len(vms) > 1 {
		s.Rules = append(s.Rules, cluster.Rule{Kind: kind, Name: name, VMs: vms})
	}
}

// Settle drops each rule that contradicts others, and fixes its VMs in its place: a
// snapshot with a contradiction could not be read back.
func Settle(s *cluster.Snapshot) {
	for found := form.Contradictions(s); len(found) > 0; found = form.Contradictions(s) {
		rule := found[0].Rule
		s.Warnings = append(s.Warnings, found[0].Text+". The first rule's VMs stay where they are")
		for _, vm := range s.Rules[rule].VMs {
			Fix(s, vm, s.Rules[rule].Name+" contradicts another rule")
		}
		s.Rules = slices.Delete(s.Rules, rule, rule+1)
	}
}
