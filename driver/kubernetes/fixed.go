package kubernetes

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The annotations by which other tools are told what to leave alone.
const (
	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeLocalVolumes  = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	doNotDisrupt      = "karpenter.sh/do-not-disrupt"
	preferNoEviction  = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
)

// systemCritical is the priority of system-cluster-critical, the lower of the two system classes.
const systemCritical = 2_000_000_000

const onlyReplica = "it is its workload's only ready replica"

var cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

func isOptedIn(p *corev1.Pod) bool { return p.Annotations[safeToEvict] == "true" }

func forbidsDisruption(annotations map[string]string) bool {
	value, has := annotations[doNotDisrupt]
	return has && value != "false"
}

// leaveAlone says why a pod must not be evicted, as far as the pod itself shows.
func leaveAlone(p *corev1.Pod) string {
	owner, spec := metav1.GetControllerOfNoCopy(p), &p.Spec
	_, prefersNot := p.Annotations[preferNoEviction]
	switch {
	case spec.NodeName == "":
		return ""
	case p.DeletionTimestamp != nil:
		return "it is terminating"
	case owner == nil:
		return "it has no controller, and would not come back"
	case owner.Kind == "DaemonSet" || p.Annotations[corev1.MirrorPodAnnotationKey] != "":
		return "it belongs to its node"
	case p.Annotations[safeToEvict] == "false":
		return "it has the annotation " + safeToEvict + "=false"
	case forbidsDisruption(p.Annotations):
		return "it has the annotation " + doNotDisrupt
	case prefersNot:
		return "it has the annotation " + preferNoEviction
	case spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName:
		return "tonnage does not know its scheduler, " + spec.SchedulerName
	case len(spec.ResourceClaims) > 0:
		return "tonnage does not understand its resource claims"
	case spec.SchedulingGroup != nil:
		return "tonnage does not understand its scheduling group"
	case len(spec.EvictionResponders) > 0:
		return "tonnage does not understand its eviction responders"
	case tolerates(spec.Tolerations, &cordonTaint):
		return "it tolerates a cordon, and so could come straight back"
	case !isReady(p):
		return "it is not ready, so its replacement could not be judged"
	case isOptedIn(p):
	case owner.Kind == "Job":
		return "it is a Job's, and would lose its progress"
	case !slices.Contains([]string{"ReplicaSet", "StatefulSet", "ReplicationController"}, owner.Kind) || !slices.Contains([]string{"apps/v1", "v1"}, owner.APIVersion):
		return "tonnage does not know whether its " + owner.Kind + " would replace it"
	case spec.Priority != nil && *spec.Priority >= systemCritical:
		return "it has a system-critical priority"
	}
	return heldByVolume(p)
}

func heldByVolume(p *corev1.Pod) string {
	for i := range p.Spec.Volumes {
		switch v := &p.Spec.Volumes[i]; {
		case v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory, v.HostPath != nil, v.Ephemeral != nil:
			if !isOptedIn(p) && !slices.Contains(strings.Split(p.Annotations[safeLocalVolumes], ","), v.Name) {
				return "it would lose the data of its volume " + v.Name
			}
		case v.EmptyDir != nil, v.PersistentVolumeClaim != nil, v.ConfigMap != nil, v.Secret != nil, v.DownwardAPI != nil, v.Projected != nil, v.NFS != nil, v.Image != nil, v.CSI != nil:
		default:
			return "tonnage does not understand its volume " + v.Name
		}
	}
	return ""
}

// fixByOwners leaves alone the pods that would not be replaced by their like, or whose workload would be down.
func (b *builder) fixByOwners() {
	ready := map[types.UID]int{}
	for _, p := range b.pods {
		if p.ready {
			ready[p.ownerUID]++
		}
	}
	for _, p := range b.placed() {
		switch o := b.owners[p.ownerUID]; {
		case p.ownerKind != "ReplicaSet" && p.ownerKind != "StatefulSet", !b.listed[p.ownerKind]:
		case o == nil || o.Metadata.Deleted != nil:
			p.fix("its " + p.ownerKind + " is gone")
		case o.Spec.Template.Spec.NodeName != "":
			p.fix("its template names a node")
		case o.Status.UpdateRevision != "" && o.Status.UpdateRevision != p.labels[appsv1.StatefulSetRevisionLabel]:
			p.fix("it could come back from a newer template")
		}
		if ready[p.ownerUID] < 2 && !p.optedIn {
			p.fix(onlyReplica)
		}
		if forbidsDisruption(b.nodes[p.host].Annotations) {
			p.fix("its node has the annotation " + doNotDisrupt)
		}
	}
}

// fixByBudgets leaves alone the pods whose eviction the API server would refuse.
func (b *builder) fixByBudgets() error {
	for _, budget := range b.budgets {
		pods, err := b.selected(budget.Spec.Selector, func(namespace string) bool { return namespace == budget.Namespace })
		if err != nil {
			return fmt.Errorf("the disruption budget %s: %w", idOf(&budget.ObjectMeta), err)
		}
		id := idOf(&budget.ObjectMeta)
		for _, p := range pods {
			if p.budget != "" {
				p.fix(fmt.Sprintf("two disruption budgets select it, %s and %s", p.budget, id))
			} else if p.budget = id; budget.Status.DisruptionsAllowed < 1 {
				p.fix("its disruption budget " + id + " allows no eviction now")
			}
		}
	}
	return nil
}
