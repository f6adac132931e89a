package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/resource"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
)

// pod is the little that is kept of each, since a cluster may have 150,000.
type pod struct {
	id, namespace, node string
	labels              map[string]string
	ownerKind, owner    string
	ownerUID            types.UID
	size                cluster.Resources
	named               cluster.Amounts
	terms               *terms
	ports               []corev1.ContainerPort
	claims              []string
	// A daemon belongs to its node, and is no VM.
	daemon, ready, terminating, optedIn bool
	fixed                               string

	// The snapshot's builder sets these.
	host, vm int
	budget   string
	allowed  *nodeSet
}

// terms is what a pod requires of the scheduler, beyond room. Replicas share one.
type terms struct {
	Namespace string
	Node      nodeTerms
	Near      []corev1.PodAffinityTerm          `json:",omitempty"`
	Far       []corev1.PodAffinityTerm          `json:",omitempty"`
	Spread    []corev1.TopologySpreadConstraint `json:",omitempty"`
}

type nodeTerms struct {
	Selector    map[string]string    `json:",omitempty"`
	Affinity    *corev1.NodeSelector `json:",omitempty"`
	Tolerations []corev1.Toleration  `json:",omitempty"`
}

// keyOf returns a text that equal values share.
func keyOf(value any) string {
	text, _ := json.Marshal(value, json.Deterministic(true)) // It was decoded from JSON.
	return string(text)
}

func (p *pod) fix(why string) { p.fixed = cmp.Or(p.fixed, why) }

func (inv *inventory) addPod(from *corev1.Pod) {
	if isFinished(from) || from.Spec.NodeName == "" && !isUnschedulable(from) {
		return
	}
	p := &pod{
		id: idOf(&from.ObjectMeta), namespace: from.Namespace, node: from.Spec.NodeName, labels: from.Labels,
		ready: isReady(from), terminating: from.DeletionTimestamp != nil, optedIn: isOptedIn(from), fixed: leaveAlone(from),
	}
	if o := metav1.GetControllerOfNoCopy(from); o != nil {
		p.ownerKind, p.owner, p.ownerUID = o.Kind, o.Name, o.UID
	}
	p.daemon = p.ownerKind == "DaemonSet" || from.Annotations[corev1.MirrorPodAnnotationKey] != ""
	p.size, p.named = amounts(resource.PodRequests(from, resource.PodResourcesOptions{UseStatusResources: true}))
	for _, a := range p.named {
		if a.Amount >= mostUnits*cluster.Whole {
			p.fix("it requests more " + a.Name + " than tonnage can count")
		}
	}
	p.named = append(p.named, cluster.Amount{Name: driver.Pods, Amount: cluster.Whole})
	for i, containers := range [][]corev1.Container{from.Spec.Containers, from.Spec.InitContainers} {
		for j := range containers {
			c := &containers[j]
			for _, port := range c.Ports {
				if port.HostPort > 0 && (i == 0 || c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways) {
					p.ports = append(p.ports, port)
				}
			}
		}
	}
	for i := range from.Spec.Volumes {
		if v := &from.Spec.Volumes[i]; v.PersistentVolumeClaim != nil {
			p.claims = append(p.claims, p.namespace+"/"+v.PersistentVolumeClaim.ClaimName)
		} else if v.Ephemeral != nil {
			p.claims = append(p.claims, p.id+"-"+v.Name)
		}
	}
	slices.Sort(p.claims)
	p.claims = slices.Compact(p.claims)
	t := termsOf(from)
	if p.daemon {
		t.Node, t.Near, t.Spread = nodeTerms{}, nil, nil
	}
	key := keyOf(t)
	if inv.terms[key] == nil {
		inv.terms[key] = t
	}
	p.terms, inv.pods = inv.terms[key], append(inv.pods, p)
}

func termsOf(p *corev1.Pod) *terms {
	t := &terms{Namespace: p.Namespace, Node: nodeTerms{Selector: p.Spec.NodeSelector, Tolerations: p.Spec.Tolerations}}
	if a := p.Spec.Affinity; a != nil {
		if a.NodeAffinity != nil {
			t.Node.Affinity = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		}
		if a.PodAffinity != nil {
			t.Near = a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		}
		if a.PodAntiAffinity != nil {
			t.Far = a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		}
	}
	for _, c := range p.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable == corev1.ScheduleAnyway {
			continue
		}
		// Before 1.34 the scheduler merged these keys, and since then the API server does.
		for _, key := range c.MatchLabelKeys {
			if value, has := p.Labels[key]; has && c.LabelSelector != nil {
				c.LabelSelector.MatchExpressions = append(c.LabelSelector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
			}
		}
		t.Spread = append(t.Spread, c)
	}
	return t
}

// mostUnits is the most of a named resource that the model can count.
const mostUnits = 1 << 33

// amounts converts a list of resources. Huge pages are in MiB.
func amounts(list corev1.ResourceList) (size cluster.Resources, named cluster.Amounts) {
	for name, q := range list {
		switch {
		case name == corev1.ResourceCPU:
			size[cluster.CPU] = q.MilliValue() * (cluster.Core / 1000)
		case name == corev1.ResourceMemory:
			size[cluster.Memory] = q.Value()
		case name == corev1.ResourceEphemeralStorage:
			size[cluster.Storage] = q.Value()
		case q.IsZero():
		case strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix):
			named = append(named, cluster.Amount{Name: string(name), Amount: q.Value() / cluster.KiB * cluster.Whole / 1024})
		default:
			named = append(named, cluster.Amount{Name: string(name), Amount: min(q.Value(), mostUnits) * cluster.Whole})
		}
	}
	slices.SortFunc(named, func(a, b cluster.Amount) int { return strings.Compare(a.Name, b.Name) })
	return size, named
}

func isFinished(p *corev1.Pod) bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

func isReady(p *corev1.Pod) bool {
	return p.DeletionTimestamp == nil && !isFinished(p) && slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func isUnschedulable(p *corev1.Pod) bool { return p.DeletionTimestamp == nil && refusalOf(p) != nil }

// refusalOf returns the scheduler's word that no node takes a pod, or nil.
func refusalOf(p *corev1.Pod) *corev1.PodCondition {
	for i, c := range p.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable {
			return &p.Status.Conditions[i]
		}
	}
	return nil
}
