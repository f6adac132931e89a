package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
)

const (
	gpuResource   = "nvidia.com/gpu"
	gpuModelLabel = "nvidia.com/gpu.product"
	controlPlane  = "node-role.kubernetes.io/control-plane"
	// mostUse is the multiple of its requests up to which the model counts a VM's use.
	mostUse = 2
)

// builder turns an inventory into a snapshot, whose hosts are the nodes in order.
type builder struct {
	*inventory
	nodeSets
	s *cluster.Snapshot
	// withLabel holds the pods that have each label.
	withLabel  map[[2]string][]*pod
	suited     map[*terms]suited
	topologies map[string]*topology
}

func (inv *inventory) snapshot() (*cluster.Snapshot, error) {
	if len(inv.nodes) == 0 {
		return nil, errors.New("it has no nodes")
	}
	slices.SortFunc(inv.nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(inv.pods, func(a, b *pod) int { return strings.Compare(a.id, b.id) })
	b := &builder{inventory: inv, nodeSets: newNodeSets(len(inv.nodes)), s: &cluster.Snapshot{Migration: cluster.Migration{Restart: true}}}
	b.addHosts()
	b.numberPods()
	b.fixByOwners()
	if err := b.fixByBudgets(); err != nil {
		return nil, err
	}
	b.limitByNodes()
	b.limitByVolumes()
	b.separateByPorts()
	b.separateByAntiAffinity()
	b.limitByAffinity()
	b.spreadEvenly()
	b.addVMs()
	b.addPins()
	b.takeGPUsAsDevices()
	b.showCordons()
	return b.s, b.s.Validate()
}

func (b *builder) addHosts() {
	for _, n := range b.nodes {
		h := cluster.Host{ID: n.Name, Labels: cluster.Labels{}, NoMargin: true, State: cluster.Unknown}
		maps.Copy(h.Labels, n.Labels)
		h.Size, h.Named = amounts(n.Status.Allocatable)
		if slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			h.State = cluster.On
		}
		_, controls := n.Labels[controlPlane]
		switch {
		case controls:
			h.Labels[driver.KeepOnLabel] = "it runs the control plane"
		case n.Annotations[scaleDownDisabled] == "true":
			h.Labels[driver.KeepOnLabel] = "it has the annotation " + scaleDownDisabled
		case forbidsDisruption(n.Annotations):
			h.Labels[driver.KeepOnLabel] = "it has the annotation " + doNotDisrupt
		}
		h.KeepOn = h.Labels[driver.KeepOnLabel] != ""
		b.s.Hosts = append(b.s.Hosts, h)
	}
}

// numberPods gives each pod its host and, unless it is a daemon, its VM.
func (b *builder) numberPods() {
	hosts := map[string]int{"": cluster.NoHost}
	for i, n := range b.nodes {
		hosts[n.Name] = i
	}
	vms, waiting, lost := 0, 0, 0
	b.pods = slices.DeleteFunc(b.pods, func(p *pod) bool {
		host, known := hosts[p.node]
		if !known {
			lost++
		}
		if !known || p.daemon && host == cluster.NoHost {
			return true
		}
		if p.host, p.vm, p.allowed = host, -1, b.all; !p.daemon {
			p.vm, vms = vms, vms+1
		}
		if host == cluster.NoHost {
			waiting++
		}
		return false
	})
	b.s.VMs = make([]cluster.VM, vms)
	if waiting > 0 {
		b.s.Warnings = append(b.s.Warnings, fmt.Sprintf("pods for which the scheduler finds no node: %d", waiting))
	}
	if lost > 0 {
		b.s.Warnings = append(b.s.Warnings, fmt.Sprintf("pods that are left out, since their nodes are not listed: %d", lost))
	}
}

// placed returns the pods that are VMs on a host.
func (b *builder) placed() []*pod {
	return slices.DeleteFunc(slices.Clone(b.pods), func(p *pod) bool { return p.daemon || p.host == cluster.NoHost })
}

func (b *builder) addVMs() {
	held := make([]cluster.Amounts, len(b.nodes))
	for _, p := range b.pods {
		if p.host != cluster.NoHost && len(p.named) > 1 {
			held[p.host] = held[p.host].Plus(p.named, +1)
		}
	}
	// A device plugin that restarts reports nothing for a while, which is no reason to evict.
	for _, p := range b.placed() {
		for _, a := range p.named {
			if held[p.host].Of(a.Name) > b.s.Hosts[p.host].Named.Of(a.Name) {
				p.fix("its node reports less " + a.Name + " than its pods hold")
			}
		}
	}
	for _, p := range b.pods {
		if p.daemon {
			h := &b.s.Hosts[p.host]
			h.Size[cluster.CPU], h.Size[cluster.Storage] = h.Size[cluster.CPU]-p.size[cluster.CPU], h.Size[cluster.Storage]-p.size[cluster.Storage]
			h.Reserved, h.Named = h.Reserved+p.size[cluster.Memory], h.Named.Plus(p.named, -1)
			b.measure(p, 1)
			continue
		}
		vm := cluster.VM{ID: p.id, Host: p.host, Size: p.size, Needs: &cluster.Needs{Named: p.named}, Labels: p.labels, History: b.measure(p, mostUse)}
		if p.host != cluster.NoHost {
			vm.Fixed = p.fixed
		}
		if vm.Labels == nil {
			vm.Labels = cluster.Labels{}
		}
		if p.owner != "" {
			vm.Labels[driver.OwnerLabel] = p.namespace + "/" + p.owner
		}
		if p.budget != "" {
			vm.Labels[driver.BudgetLabel] = p.budget
		}
		b.s.VMs[p.vm] = vm
	}
	for i := range b.s.Hosts {
		// The model needs some CPU, and takes no storage to mean any amount.
		h := &b.s.Hosts[i]
		h.Size[cluster.CPU], h.Size[cluster.Storage] = max(h.Size[cluster.CPU], 1), max(h.Size[cluster.Storage], 1)
		h.Reserved, h.OwnCPU = min(h.Reserved, h.Size[cluster.Memory]), min(h.OwnCPU, h.Size[cluster.CPU])
		if h.OwnMemory > 0 {
			h.OwnMemory = min(h.Reserved+h.OwnMemory, h.Size[cluster.Memory])
		}
	}
}

// measure returns a pod's use as shares of its requests. What is beyond some times those counts as its host's own.
func (b *builder) measure(p *pod, times int64) (history cluster.History) {
	use, measured := b.use[p.id]
	if !measured || p.host == cluster.NoHost {
		return history
	}
	share := func(r cluster.Resource, own *int64) []float32 {
		counted := min(max(use[r], 0), times*p.size[r])
		*own += max(use[r]-counted, 0)
		return []float32{float32(float64(counted) / float64(max(p.size[r], 1)))}
	}
	h := &b.s.Hosts[p.host]
	return cluster.History{CPU: share(cluster.CPU, &h.OwnCPU), Memory: share(cluster.Memory, &h.OwnMemory)}
}

// takeGPUsAsDevices leaves them a named resource if time slicing has made too many for the model.
func (b *builder) takeGPUsAsDevices() {
	if slices.ContainsFunc(b.s.Hosts, func(h cluster.Host) bool { return h.Named.Of(gpuResource) > cluster.MaxGPUs*cluster.Whole }) {
		return
	}
	take := func(named *cluster.Amounts) int64 {
		gpus := named.Of(gpuResource)
		*named = slices.DeleteFunc(*named, func(a cluster.Amount) bool { return a.Name == gpuResource })
		return gpus
	}
	for i := range b.s.Hosts {
		h := &b.s.Hosts[i]
		if h.GPUs = int(take(&h.Named) / cluster.Whole); h.GPUs > 0 {
			h.GPUModel = h.Labels[gpuModelLabel]
		}
	}
	for i := range b.s.VMs {
		needs := b.s.VMs[i].Needs
		needs.GPU = take(&needs.Named)
	}
}

func (b *builder) showCordons() {
	occupied := make([]bool, len(b.nodes))
	for _, p := range b.placed() {
		occupied[p.host] = true
	}
	for i, n := range b.nodes {
		h := &b.s.Hosts[i]
		switch why := cordonOf(n); {
		case why == driver.Emptying:
		case why == driver.Drained:
			h.Maintenance = true
		case why == driver.Freed && !occupied[i]:
			h.State = cmp.Or(h.State, cluster.Off)
		default:
			h.Cordoned = n.Spec.Unschedulable
		}
		// The API lists the pods of a node that is silent too.
		h.Fenced = h.State == cluster.Unknown && !occupied[i]
	}
}
