package kubernetes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tonnage/tonnage/cluster"
)

// mostPairs is how many rules one anti-affinity between two workloads may become.
const mostPairs = 400

func (b *builder) separateByPorts() {
	const anyAddress = "0.0.0.0"
	users := map[string]map[string][]*pod{}
	for _, p := range b.pods {
		for _, port := range p.ports {
			name, address := fmt.Sprintf("host port %d/%s", port.HostPort, cmp.Or(port.Protocol, corev1.ProtocolTCP)), cmp.Or(port.HostIP, anyAddress)
			if users[name] == nil {
				users[name] = map[string][]*pod{}
			}
			users[name][address] = append(users[name][address], p)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(users)) {
		for _, address := range slices.Sorted(maps.Keys(users[name])) {
			if address != anyAddress || len(users[name]) == 1 {
				rivals := slices.Concat(users[name][address], users[name][anyAddress])
				slices.SortFunc(rivals, func(a, b *pod) int { return strings.Compare(a.id, b.id) })
				rivals = slices.Compact(rivals)
				b.separate(name, b.topology(""), rivals, rivals)
			}
		}
	}
}

func (b *builder) separateByAntiAffinity() {
	firsts, groups := carrying(b.pods, func(t *terms) []corev1.PodAffinityTerm { return t.Far }, func(t *terms, term corev1.PodAffinityTerm) any { return []any{t.Namespace, term} })
	for i, carriers := range groups {
		b.separate("pod anti-affinity", b.topology(firsts[i].TopologyKey), carriers, b.matched(&firsts[i], carriers))
	}
}

// separate keeps each of some pods out of the domains of each of some others, and the reverse.
func (b *builder) separate(name string, t *topology, some, others []*pod) {
	if !strings.Contains(t.labelled.members, "\x01") {
		return
	}
	avoid := func(pods, theirs []*pod) {
		if taken := t.count(theirs); len(taken) > 0 && len(pods) > 0 {
			b.limit(b.where(name, func(host int) bool { return taken[t.domains[host]] == 0 }), pods...)
		}
	}
	// The model's rule takes neither a daemon nor a pod outside every domain.
	ruled := func(pods []*pod) (vms, daemons []*pod) {
		daemons, vms = split(pods, func(p *pod) bool { return p.daemon })
		vms, outside := split(vms, func(p *pod) bool { return p.host == cluster.NoHost || t.of(p) != "" })
		fixAll(outside, "its node lacks the label "+t.key+" of an anti-affinity")
		return vms, daemons
	}
	some, someDaemons := ruled(some)
	others, otherDaemons := ruled(others)
	avoid(some, otherDaemons)
	avoid(others, someDaemons)
	inSome, inOthers := setOf(some), setOf(others)
	both, onlySome := split(some, func(p *pod) bool { return inOthers[p] })
	_, onlyOthers := split(others, func(p *pod) bool { return inSome[p] })
	rule := cluster.Rule{Kind: cluster.Apart, Across: t.across, Name: name}
	b.addRule(rule, both...)
	// That rule lets a crowd thin out into a smaller one, and the scheduler does not.
	counts := t.count(both)
	crowded, _ := split(both, func(p *pod) bool { return counts[t.of(p)] > 1 })
	avoid(crowded, both)
	for _, sides := range [][2][]*pod{{onlySome, others}, {both, onlyOthers}} {
		few, many := sides[0], sides[1]
		if len(few) > len(many) {
			few, many = many, few
		}
		if len(few)*len(many) > mostPairs {
			fixAll(few, "an anti-affinity ties it to too many other pods")
			avoid(many, few)
			continue
		}
		for _, p := range few {
			for _, other := range many {
				if b.addRule(rule, p, other); t.of(p) == t.of(other) {
					avoid([]*pod{p, other}, []*pod{p})
				}
			}
		}
	}
}
