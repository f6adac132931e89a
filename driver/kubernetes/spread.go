package kubernetes

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/tonnage/tonnage/cluster"
)

func (b *builder) spreadEvenly() {
	firsts, groups := carrying(b.pods, func(t *terms) []corev1.TopologySpreadConstraint { return t.Spread }, func(t *terms, c corev1.TopologySpreadConstraint) any {
		return []any{t.Namespace, t.Node, t.Spread, c}
	})
	type span struct {
		nodes *nodeSet
		key   string
	}
	domains := map[span]int{}
	for i, carriers := range groups {
		c, t := &firsts[i], b.topology(firsts[i].TopologyKey)
		counted := b.countedNodes(carriers[0].terms, c)
		b.limit(counted, carriers...)
		if s := c.LabelSelector; s == nil || len(s.MatchLabels)+len(s.MatchExpressions) == 0 {
			continue // The scheduler counts no pod for it.
		}
		members, err := b.selected(c.LabelSelector, func(namespace string) bool { return namespace == carriers[0].namespace })
		members, _ = split(members, func(p *pod) bool { return !p.terminating && (p.host == cluster.NoHost || counted.has(p.host)) })
		daemons, members := split(members, func(p *pod) bool { return p.daemon })
		if err != nil || len(daemons) > 0 || c.MaxSkew < 1 {
			fixAll(carriers, "tonnage does not understand its topology spread")
			continue
		}
		isMember := setOf(members)
		_, uncounted := split(carriers, func(p *pod) bool { return isMember[p] })
		fixAll(uncounted, "its topology spread does not count the pod itself")
		b.limit(counted, members...)
		at := span{counted, t.key}
		if _, known := domains[at]; !known {
			names := map[string]bool{}
			for host, domain := range t.domains {
				if counted.has(host) {
					names[domain] = true
				}
			}
			domains[at] = len(names)
		}
		if domains[at] > 0 {
			least := max(domains[at], int(*cmp.Or(c.MinDomains, new(int32))))
			rule := cluster.Rule{Kind: cluster.Even, Across: t.across, AtLeast: least, MaxSkew: int(c.MaxSkew), Name: "topology spread"}
			if t.key != corev1.LabelHostname {
				rule.Across = t.key // A zone of one node is still a zone when other nodes are sized.
			}
			b.addRule(rule, members...)
		}
	}
}

// countedNodes returns the nodes whose domains and pods the scheduler counts for a constraint.
func (b *builder) countedNodes(t *terms, c *corev1.TopologySpreadConstraint) *nodeSet {
	counted := b.all
	for _, each := range t.Spread {
		counted = b.both(counted, b.topology(each.TopologyKey).labelled)
	}
	if c.NodeAffinityPolicy == nil || *c.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor {
		counted = b.both(counted, b.suited[t].selected)
	}
	if c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor {
		counted = b.both(counted, b.suited[t].tolerated)
	}
	return counted
}
