package kubernetes

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tonnage/tonnage/cluster"
)

// inventory is what matters of a cluster's objects. Those in a namespace go by NAMESPACE/NAME.
type inventory struct {
	// listed holds the kinds of which nothing is missing.
	listed     map[string]bool
	nodes      []*corev1.Node
	pods       []*pod
	terms      map[string]*terms
	namespaces map[string]map[string]string
	owners     map[types.UID]*owner
	budgets    []*policyv1.PodDisruptionBudget
	claims     map[string]string // to the name of each one's volume
	volumes    map[string]*corev1.PersistentVolume
	csi        map[string][]storagev1.CSINodeDriver
	use        map[string]cluster.Resources
}

// owner is a ReplicaSet or a StatefulSet.
type owner struct {
	Metadata struct {
		UID     types.UID    `json:"uid"`
		Deleted *metav1.Time `json:"deletionTimestamp"`
	} `json:"metadata"`
	Spec struct {
		Template struct {
			Spec struct {
				NodeName string `json:"nodeName"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		UpdateRevision string `json:"updateRevision"`
	} `json:"status"`
}

type podMetrics struct {
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Containers []struct {
		Usage corev1.ResourceList `json:"usage"`
	} `json:"containers"`
}

func newInventory() *inventory {
	return &inventory{
		listed: map[string]bool{}, terms: map[string]*terms{}, namespaces: map[string]map[string]string{}, owners: map[types.UID]*owner{},
		claims: map[string]string{}, volumes: map[string]*corev1.PersistentVolume{}, csi: map[string][]storagev1.CSINodeDriver{}, use: map[string]cluster.Resources{},
	}
}

func idOf(m *metav1.ObjectMeta) string { return m.Namespace + "/" + m.Name }

func decoded[T any](text []byte, keep func(*T)) error {
	object := new(T)
	err := unmarshal(text, object)
	if err == nil {
		keep(object)
	}
	return err
}

// add is a [visitor]. It passes over the kinds that do not bear on where pods go.
func (inv *inventory) add(kind string, text []byte) error {
	switch inv.listed[kind] = true; kind {
	case "Pod":
		return decoded(text, inv.addPod)
	case "Node":
		return decoded(text, func(n *corev1.Node) {
			n.Status.Images = nil
			inv.nodes = append(inv.nodes, n)
		})
	case "Namespace":
		return decoded(text, func(n *corev1.Namespace) { inv.namespaces[n.Name] = n.Labels })
	case "ReplicaSet", "StatefulSet":
		return decoded(text, func(o *owner) { inv.owners[o.Metadata.UID] = o })
	case "PodDisruptionBudget":
		return decoded(text, func(b *policyv1.PodDisruptionBudget) { inv.budgets = append(inv.budgets, b) })
	case "PersistentVolumeClaim":
		return decoded(text, func(c *corev1.PersistentVolumeClaim) { inv.claims[idOf(&c.ObjectMeta)] = c.Spec.VolumeName })
	case "PersistentVolume":
		return decoded(text, func(v *corev1.PersistentVolume) { inv.volumes[v.Name] = v })
	case "CSINode":
		return decoded(text, func(n *storagev1.CSINode) { inv.csi[n.Name] = n.Spec.Drivers })
	case "PodMetrics":
		return decoded(text, func(m *podMetrics) {
			var sum cluster.Resources
			for _, c := range m.Containers {
				size, _ := amounts(c.Usage)
				sum = sum.Add(size)
			}
			inv.use[idOf(&m.Metadata)] = sum
		})
	}
	return nil
}
