package kubernetes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tonnage/tonnage/cluster"
)

// nodeSet is some nodes, and what limits a pod to them. Equal sets with equal causes are one
// value, so that a pod costs a pointer however many nodes there are.
type nodeSet struct {
	// members has a byte for each node, which is 1 if it is in the set.
	members string
	causes  string
}

func (s *nodeSet) has(host int) bool { return s.members[host] == 1 }

type nodeSets struct {
	all          *nodeSet
	known        map[nodeSet]*nodeSet
	intersection map[[2]*nodeSet]*nodeSet
}

func newNodeSets(nodes int) nodeSets {
	return nodeSets{&nodeSet{members: strings.Repeat("\x01", nodes)}, map[nodeSet]*nodeSet{}, map[[2]*nodeSet]*nodeSet{}}
}

// where returns the set of the nodes that pass a test.
func (n *nodeSets) where(causes string, test func(host int) bool) *nodeSet {
	members := make([]byte, len(n.all.members))
	for host := range members {
		if test(host) {
			members[host] = 1
		}
	}
	set := nodeSet{string(members), causes}
	if set.members == n.all.members {
		return n.all
	} else if n.known[set] == nil {
		n.known[set] = &set
	}
	return n.known[set]
}

func (n *nodeSets) both(a, b *nodeSet) *nodeSet {
	switch pair := [2]*nodeSet{a, b}; {
	case a == n.all || a == b:
		return b
	case b == n.all:
		return a
	case n.intersection[pair] == nil:
		causes := slices.Compact(slices.Sorted(strings.SplitSeq(a.causes+", "+b.causes, ", ")))
		n.intersection[pair] = n.where(strings.Join(causes, ", "), func(host int) bool { return a.has(host) && b.has(host) })
	}
	return n.intersection[[2]*nodeSet{a, b}]
}

func (n *nodeSets) limit(to *nodeSet, pods ...*pod) {
	for _, p := range pods {
		p.allowed = n.both(p.allowed, to)
	}
}

// addPins makes a rule of each set that limits some pods. The scheduler judges a pod only when it
// starts, so its own node is always allowed.
func (b *builder) addPins() {
	type place struct {
		set   *nodeSet
		extra int
	}
	pins := map[place]int{}
	for _, p := range b.pods {
		if p.daemon || p.allowed == b.all {
			continue
		}
		at := place{p.allowed, cluster.NoHost}
		if p.host != cluster.NoHost && !p.allowed.has(p.host) {
			at.extra = p.host
		}
		if _, known := pins[at]; !known {
			rule := cluster.Rule{Kind: cluster.Pin, Name: at.set.causes}
			for host := range b.nodes {
				if at.set.has(host) || host == at.extra {
					rule.Hosts = append(rule.Hosts, host)
				}
			}
			pins[at], b.s.Rules = len(b.s.Rules), append(b.s.Rules, rule)
		}
		rule, vm := &b.s.Rules[pins[at]], &b.s.VMs[p.vm]
		switch {
		case p.host == cluster.NoHost && len(rule.Hosts) < 2:
			// Two such pins could contradict an apart rule. If no node suits it, none has this label.
			vm.Needs.Where = cluster.Labels{corev1.LabelHostname: ""}
			for _, host := range rule.Hosts {
				vm.Needs.Where[corev1.LabelHostname] = b.nodes[host].Labels[corev1.LabelHostname]
			}
		case len(rule.Hosts) > 1:
			rule.VMs = append(rule.VMs, p.vm)
		case vm.Fixed == "":
			vm.Fixed = "no other node suits it, for its " + at.set.causes
		}
	}
	b.s.Rules = slices.DeleteFunc(b.s.Rules, func(r cluster.Rule) bool { return len(r.VMs) == 0 })
}
