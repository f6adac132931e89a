package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
)

// zoneLabels pairs each label that ties a volume to zones with the one that a node may have instead.
var zoneLabels = [][2]string{
	{corev1.LabelTopologyZone, corev1.LabelTopologyZone}, {corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelTopologyRegion, corev1.LabelTopologyRegion}, {corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
}

func (b *builder) limitByVolumes() {
	limited := b.addAttachmentLimits()
	users, reach := map[string]int{}, map[string]*nodeSet{}
	for _, p := range b.pods {
		for _, claim := range p.claims {
			users[claim]++
		}
	}
	attached := map[[2]string]bool{}
	for _, p := range b.pods {
		for _, claim := range p.claims {
			v := b.volumes[b.claims[claim]]
			if v == nil {
				p.fix("the volume of its claim " + claim + " is not known")
				continue
			}
			csi := cmp.Or(v.Spec.CSI, new(corev1.CSIPersistentVolumeSource)).Driver
			shareable := slices.Contains(v.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(v.Spec.AccessModes, corev1.ReadOnlyMany)
			switch {
			case v.Spec.Local != nil || v.Spec.HostPath != nil:
				p.fix("its volume " + v.Name + " is local")
			case csi == "" && v.Spec.NFS == nil:
				p.fix("tonnage does not understand its volume " + v.Name)
			case users[claim] > 1 && (!shareable || limited[csi]):
				p.fix("it shares the attached volume " + v.Name + " with another pod")
			}
			if on := [2]string{p.node, v.Name}; limited[csi] && !attached[on] {
				attached[on], p.named = true, p.named.Plus(cluster.Amounts{{Name: driver.Attachments + csi, Amount: cluster.Whole}}, +1)
			}
			// A node that has the driver shows that the others would list it too.
			if !b.hasDriver(p.node, csi) {
				csi = ""
			}
			zones := make([]string, len(zoneLabels))
			for i, label := range zoneLabels {
				zones[i] = v.Labels[label[0]]
			}
			key := keyOf([]any{v.Spec.NodeAffinity, zones, csi})
			if reach[key] == nil {
				reach[key] = b.reach(v, csi)
			}
			b.limit(reach[key], p)
		}
	}
}

// addAttachmentLimits returns the CSI drivers that have a limit on some node.
func (b *builder) addAttachmentLimits() map[string]bool {
	limited := map[string]bool{}
	for _, drivers := range b.csi {
		for _, d := range drivers {
			limited[d.Name] = limited[d.Name] || d.Allocatable != nil && d.Allocatable.Count != nil
		}
	}
	for i := range b.s.Hosts {
		h := &b.s.Hosts[i]
		for _, d := range b.csi[h.ID] {
			if count := int64(mostUnits); limited[d.Name] {
				if d.Allocatable != nil && d.Allocatable.Count != nil {
					count = int64(*d.Allocatable.Count)
				}
				h.Named = append(h.Named, cluster.Amount{Name: driver.Attachments + d.Name, Amount: count * cluster.Whole})
			}
		}
	}
	return limited
}

func (b *builder) hasDriver(node, csi string) bool {
	return slices.ContainsFunc(b.csi[node], func(d storagev1.CSINodeDriver) bool { return d.Name == csi })
}

// reach returns the nodes that can mount a volume.
func (b *builder) reach(v *corev1.PersistentVolume, csi string) *nodeSet {
	var affinity *nodeaffinity.LazyErrorNodeSelector
	if a := v.Spec.NodeAffinity; a != nil && a.Required != nil {
		affinity = nodeaffinity.NewLazyErrorNodeSelector(a.Required)
	}
	return b.where("volumes", func(host int) bool {
		n := b.nodes[host]
		for _, label := range zoneLabels {
			if zones := v.Labels[label[0]]; zones != "" && !slices.Contains(strings.Split(zones, "__"), cmp.Or(n.Labels[label[0]], n.Labels[label[1]])) {
				return false
			}
		}
		if affinity != nil {
			if matches, _ := affinity.Match(n); !matches {
				return false
			}
		}
		return csi == "" || b.hasDriver(n.Name, csi)
	})
}
