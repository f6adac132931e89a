package cluster

import "slices"

// Together is affinity: it keeps the VMs on one host, or in one domain.
const Together RuleKind = "together"

func init() {
	ruleKinds[Together] = &ruleKind{
		takes:       AcrossKey,
		breach:      func(t *tally) int { return t.placed - t.most(noDomain) },
		strays:      func(*tally, int) bool { return true },
		cost:        togetherCost,
		independent: true,
	}
}

// togetherCost allows only the domain that has the most of the others. A group that
// moves is apart on the way, so a plan is judged at its end.
func togetherCost(t *tally, s step) int {
	from, to := t.domain(s.from), t.domain(s.to)
	if from == to || s.leeway&Midway != 0 || s.leeway&InGroup != 0 && t.Binds() {
		return 0
	}
	return t.most(from) - t.settled[to]
}

// most returns the most VMs in any domain, once one has left the given domain.
func (t *tally) most(left int) (most int) {
	for domain, count := range t.settled {
		if domain == left {
			count--
		}
		most = max(most, count)
	}
	return most
}

// Binds reports whether a rule makes its VMs one group, which must share a host.
func (r *Rule) Binds() bool { return r.Kind == Together && r.Across == "" && !r.Prefer }

// Groups returns the sets of VMs that must share a host, each in rising order.
func (s *Snapshot) Groups() [][]int {
	parent := make(map[int]int)
	root := func(vm int) int {
		for parent[vm] != vm {
			parent[vm] = parent[parent[vm]]
			vm = parent[vm]
		}
		return vm
	}
	var members []int
	for _, rule := range s.Rules {
		if !rule.Binds() || len(rule.VMs) < 2 {
			continue
		}
		for _, vm := range rule.VMs {
			if _, seen := parent[vm]; !seen {
				parent[vm], members = vm, append(members, vm)
			}
			a, b := root(vm), root(rule.VMs[0])
			parent[a] = b
		}
	}
	slices.Sort(members)
	var groups [][]int
	slot := make(map[int]int)
	for _, vm := range members {
		i, seen := slot[root(vm)]
		if !seen {
			i, slot[root(vm)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], vm)
	}
	return groups
}
