package kubernetes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// limitByAffinity allows a pod the domains where it now has company. So that this holds
// throughout a plan, one of the company is kept in each.
func (b *builder) limitByAffinity() {
	whole := func(t *terms) [][]corev1.PodAffinityTerm {
		return slices.Repeat([][]corev1.PodAffinityTerm{t.Near}, min(len(t.Near), 1))
	}
	firsts, groups := carrying(b.pods, whole, func(t *terms, near []corev1.PodAffinityTerm) any { return []any{t.Namespace, near} })
	for i, carriers := range groups {
		// The scheduler counts only a pod that matches every term.
		company := b.matched(&firsts[i][0], carriers)
		for j := 1; j < len(firsts[i]); j++ {
			also := setOf(b.matched(&firsts[i][j], carriers))
			company, _ = split(company, func(p *pod) bool { return also[p] })
		}
		company, _ = split(company, func(p *pod) bool { return !p.terminating })
		for _, term := range firsts[i] {
			b.keepNear(b.topology(term.TopologyKey), carriers, company)
		}
	}
}

func (b *builder) keepNear(t *topology, carriers, company []*pod) {
	const cause = "pod affinity"
	counts, isCompany := t.count(company), setOf(company)
	near := b.where(cause, func(host int) bool { return counts[t.domains[host]] > 0 })
	for _, p := range carriers {
		switch own := t.of(p); {
		case !isCompany[p] || counts[own] > 1:
			b.limit(near, p)
		case len(company) == 1:
			b.limit(t.labelled, p) // The first of its kind may start anywhere.
		default:
			b.limit(b.where(cause, func(host int) bool { return near.has(host) && t.domains[host] != own }), p)
		}
	}
	if len(carriers) == 1 && len(company) == 1 && carriers[0] == company[0] {
		return
	}
	kept := map[string]bool{"": true}
	staying, movable := split(company, func(p *pod) bool { return p.fixed != "" })
	for _, p := range slices.Concat(staying, movable) {
		if own := t.of(p); !kept[own] && p.fixed == "" {
			b.limit(b.where("place beside pods with an affinity for it", func(host int) bool { return t.domains[host] == own }), p)
		}
		kept[t.of(p)] = true
	}
}
