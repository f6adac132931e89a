package kubernetes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// suited is the nodes that some terms select, and those whose taints they tolerate.
type suited struct{ selected, tolerated *nodeSet }

func (b *builder) limitByNodes() {
	b.suited = map[*terms]suited{}
	alike := map[string]suited{}
	for _, p := range b.pods {
		if _, known := b.suited[p.terms]; !known {
			key := keyOf(p.terms.Node)
			if _, known := alike[key]; !known {
				alike[key] = b.suit(&p.terms.Node)
			}
			b.suited[p.terms] = alike[key]
		}
		s := b.suited[p.terms]
		b.limit(b.both(s.selected, s.tolerated), p)
	}
}

func (b *builder) suit(t *nodeTerms) suited {
	required := nodeaffinity.NewRequiredNodeAffinity(t.Selector, &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: t.Affinity}})
	return suited{
		selected: b.where("node affinity", func(host int) bool {
			matches, _ := required.Match(b.nodes[host]) // The scheduler too takes an error as no.
			return matches
		}),
		tolerated: b.where("tolerations", func(host int) bool {
			return !slices.ContainsFunc(b.nodes[host].Spec.Taints, func(taint corev1.Taint) bool {
				// A cordon is the host's state, which a plan may change.
				return taint.Effect != corev1.TaintEffectPreferNoSchedule && taint.Key != cordonTaint.Key && !tolerates(t.Tolerations, &taint)
			})
		}),
	}
}

// tolerates takes the operators Lt and Gt, which few clusters enable, to tolerate nothing.
func tolerates(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	return slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, taint, false) })
}
