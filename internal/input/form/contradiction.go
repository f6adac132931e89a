package form

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
)

// maxNamed is how many other rules a contradiction spells out.
const maxNamed = 5

// Contradiction is a rule that cannot hold beside others, wherever the VMs run.
type Contradiction struct {
	Rule int
	Text string
}

// A group is a set of VMs that together rules join, directly or through others.
type group struct {
	// rules holds its together rules, and then its pins.
	rules []int
	// hosts is what all its pins allow, once it is pinned.
	hosts  []int
	pinned bool
}

// Contradictions returns the rules on labels that no host has, the pins that leave a VM
// no host, and the apart rules on VMs that other rules force onto one host. Preferences
// contradict nothing.
func Contradictions(s *cluster.Snapshot) (found []Contradiction) {
	for i := range s.Rules {
		if rule := &s.Rules[i]; unknownLabel(s, rule.Across) != "" {
			found = append(found, Contradiction{i, s.Describe(i) + " cannot hold: " + unknownLabel(s, rule.Across)})
		} else if len(rule.Where) > 0 && len(s.HostsOf(rule)) == 0 {
			found = append(found, Contradiction{i, s.Describe(i) + " cannot hold: no host has those labels"})
		}
	}
	if found != nil {
		return found
	}
	groups := groupsOf(s)
	for _, kind := range []cluster.RuleKind{cluster.Pin, cluster.Apart} {
		for i, rule := range s.Rules {
			if rule.Kind != kind || rule.Prefer {
				continue
			}
			judge := separate
			if kind == cluster.Pin {
				judge = narrow
			}
			if cause, others := judge(s, groups, i); cause != "" {
				found = append(found, Contradiction{i, fmt.Sprintf("%s contradicts %s: %s", s.Describe(i), describeAll(s, others), cause)})
			}
		}
	}
	return found
}

// unknownLabel says so if a label is named and no host has it.
func unknownLabel(s *cluster.Snapshot, label string) string {
	if label == "" || slices.ContainsFunc(s.Hosts, func(h cluster.Host) bool { return h.Labels[label] != "" }) {
		return ""
	}
	known := cluster.Labels{}
	for i := range s.Hosts {
		maps.Copy(known, s.Hosts[i].Labels)
	}
	return fmt.Sprintf("no host has the label %q%s", label, hint(label, slices.Sorted(maps.Keys(known))))
}

// groupsOf returns the group of each VM.
func groupsOf(s *cluster.Snapshot) []*group {
	rulesOf := make([][]int, len(s.VMs))
	for i, rule := range s.Rules {
		if rule.Binds() {
			for _, vm := range rule.VMs {
				rulesOf[vm] = append(rulesOf[vm], i)
			}
		}
	}
	groups, followed := make([]*group, len(s.VMs)), make([]bool, len(s.Rules))
	for first := range groups {
		g := new(group)
		for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
			vm := queue[0]
			if groups[vm] != nil {
				continue
			}
			groups[vm] = g
			for _, rule := range rulesOf[vm] {
				if !followed[rule] {
					followed[rule], g.rules, queue = true, append(g.rules, rule), append(queue, s.Rules[rule].VMs...)
				}
			}
		}
	}
	return groups
}

// narrow applies a pin to the groups of its VMs, unless that leaves one no host.
func narrow(s *cluster.Snapshot, groups []*group, pin int) (cause string, others []int) {
	allowed := slices.Sorted(slices.Values(s.HostsOf(&s.Rules[pin])))
	for _, vm := range s.Rules[pin].VMs {
		g, left := groups[vm], allowed
		if g.pinned {
			left = slices.DeleteFunc(slices.Clone(g.hosts), func(host int) bool {
				_, ok := slices.BinarySearch(allowed, host)
				return !ok
			})
		}
		if len(left) == 0 {
			return "no host is left for " + s.VMs[vm].ID, g.rules
		}
		if !g.pinned || len(left) < len(g.hosts) {
			g.hosts, g.pinned, g.rules = left, true, append(g.rules, pin)
		}
	}
	return "", nil
}

// separate looks for two VMs of an apart rule that are bound to share a host.
func separate(s *cluster.Snapshot, groups []*group, apart int) (cause string, others []int) {
	inGroup, onHost := map[*group]int{}, map[int]int{}
	for _, vm := range s.Rules[apart].VMs {
		g := groups[vm]
		if other, ok := inGroup[g]; ok {
			return fmt.Sprintf("%s and %s must both share a host and not share one", s.VMs[other].ID, s.VMs[vm].ID), g.rules
		}
		inGroup[g] = vm
		if len(g.hosts) != 1 || len(s.Rules[apart].VMs) > len(s.Hosts) {
			continue // Too few hosts are a finding, not a fault of the file.
		}
		if other, ok := onHost[g.hosts[0]]; ok {
			cause = fmt.Sprintf("%s and %s may both run only on %s", s.VMs[other].ID, s.VMs[vm].ID, s.Hosts[g.hosts[0]].ID)
			return cause, slices.Compact(slices.Sorted(slices.Values(slices.Concat(groups[other].rules, g.rules))))
		}
		onHost[g.hosts[0]] = vm
	}
	return "", nil
}

func describeAll(s *cluster.Snapshot, rules []int) string {
	var words []string
	for _, rule := range rules[:min(len(rules), maxNamed)] {
		words = append(words, s.Describe(rule))
	}
	if len(rules) > maxNamed {
		words = append(words, fmt.Sprintf("%d more rules", len(rules)-maxNamed))
	}
	return strings.Join(words, " with ")
}
