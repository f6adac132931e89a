package kubernetes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/tonnage/tonnage/cluster"
)

// selected returns the pods that a selector matches in some namespaces.
func (b *builder) selected(from *metav1.LabelSelector, within func(namespace string) bool) (pods []*pod, err error) {
	selector, err := metav1.LabelSelectorAsSelector(from)
	if err != nil {
		return nil, err
	}
	if b.withLabel == nil {
		b.withLabel = map[[2]string][]*pod{}
		for _, p := range b.pods {
			for key, value := range p.labels {
				b.withLabel[[2]string{key, value}] = append(b.withLabel[[2]string{key, value}], p)
			}
		}
	}
	candidates := b.pods
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if values := r.Values().List(); len(values) == 1 && (r.Operator() == selection.Equals || r.Operator() == selection.In) {
			if having := b.withLabel[[2]string{r.Key(), values[0]}]; len(having) < len(candidates) {
				candidates = having
			}
		}
	}
	for _, p := range candidates {
		if within(p.namespace) && selector.Matches(labels.Set(p.labels)) {
			pods = append(pods, p)
		}
	}
	return pods, nil
}

// matched returns the pods that an affinity term of some others matches. If it cannot tell, it
// fixes those others, and returns all that the term might match.
func (b *builder) matched(term *corev1.PodAffinityTerm, carriers []*pod) []*pod {
	namespaces, err := metav1.LabelSelectorAsSelector(term.NamespaceSelector)
	sure := err == nil && (term.NamespaceSelector == nil || namespaces.Empty() || b.listed["Namespace"])
	pods, err := b.selected(term.LabelSelector, func(namespace string) bool {
		if len(term.Namespaces) == 0 && term.NamespaceSelector == nil {
			return namespace == carriers[0].namespace
		}
		return !sure || slices.Contains(term.Namespaces, namespace) || namespaces.Matches(labels.Set(b.namespaces[namespace]))
	})
	if err != nil || !sure {
		fixAll(carriers, "tonnage cannot tell which pods its affinity selects")
	}
	return pods
}

func fixAll(pods []*pod, why string) {
	for _, p := range pods {
		p.fix(why)
	}
}

// carrying groups the pods by each key that their terms have, in the order first met.
func carrying[T any](pods []*pod, parts func(*terms) []T, key func(*terms, T) any) (firsts []T, groups [][]*pod) {
	numbers, ofTerms := map[string]int{}, map[*terms][]int{}
	for _, p := range pods {
		if _, known := ofTerms[p.terms]; !known {
			ofTerms[p.terms] = nil
			for _, part := range parts(p.terms) {
				text := keyOf(key(p.terms, part))
				if _, known := numbers[text]; !known {
					numbers[text], firsts, groups = len(groups), append(firsts, part), append(groups, nil)
				}
				if !slices.Contains(ofTerms[p.terms], numbers[text]) {
					ofTerms[p.terms] = append(ofTerms[p.terms], numbers[text])
				}
			}
		}
		for _, n := range ofTerms[p.terms] {
			groups[n] = append(groups[n], p)
		}
	}
	return firsts, groups
}

// topology is the values that the nodes have for one label.
type topology struct {
	key     string
	domains []string
	// across is the key, or empty if each node is a domain of its own.
	across   string
	labelled *nodeSet
}

// topology takes the key "" for the nodes themselves.
func (b *builder) topology(key string) *topology {
	if b.topologies[key] != nil {
		return b.topologies[key]
	}
	t, seen := &topology{key: key}, map[string]bool{"": true}
	for _, n := range b.nodes {
		domain := n.Labels[key]
		if key == "" {
			domain = n.Name
		}
		if seen[domain] {
			t.across = key
		}
		seen[domain], t.domains = true, append(t.domains, domain)
	}
	t.labelled = b.where("topology keys", func(host int) bool { return t.domains[host] != "" })
	if b.topologies == nil {
		b.topologies = map[string]*topology{}
	}
	b.topologies[key] = t
	return t
}

// of returns a pod's domain, which is empty if it has none.
func (t *topology) of(p *pod) string {
	if p.host == cluster.NoHost {
		return ""
	}
	return t.domains[p.host]
}

func (t *topology) count(pods []*pod) map[string]int {
	counts := map[string]int{}
	for _, p := range pods {
		if domain := t.of(p); domain != "" {
			counts[domain]++
		}
	}
	return counts
}

func setOf(pods []*pod) map[*pod]bool {
	set := make(map[*pod]bool, len(pods))
	for _, p := range pods {
		set[p] = true
	}
	return set
}

// split returns the pods that pass a test, and the rest.
func split(pods []*pod, test func(*pod) bool) (pass, fail []*pod) {
	for _, p := range pods {
		if test(p) {
			pass = append(pass, p)
		} else {
			fail = append(fail, p)
		}
	}
	return pass, fail
}

func (b *builder) addRule(rule cluster.Rule, pods ...*pod) {
	for _, p := range pods {
		rule.VMs = append(rule.VMs, p.vm)
	}
	if len(pods) > 1 {
		b.s.Rules = append(b.s.Rules, rule)
	}
}
