package scenario

import (
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

// followsUsage reports whether a type sizes the series of the usage trace,
// rather than making VMs of its own.
func (l *loader) followsUsage(t *vmType) bool {
	return l.file.Usage != nil && (l.file.Tasks == nil || t.Count == nil)
}

func (l *loader) checkVMs() {
	f := &l.file
	vms, ownVMs := newCensus("vms", maxVMs), false
	for i := range f.VMs {
		t := &f.VMs[i]
		path := l.checkMachine(&t.kind, &t.Machine, i, vms)
		t.model = t.Model(l.doc, path, t.id(0))
		l.require(*t.Speed >= 1, path+".speed", "it must be at least 1 MIPS")
		l.require(t.Leave == nil || *t.Leave > t.Arrive, path+".leave", "a VM must leave after it arrives")
		l.require(t.MinMemory <= *t.Memory, path+".min_memory", "it is more than the VM's memory")
		l.require(t.MemoryShares > 0 && t.MemoryShares <= 1e9, path+".memory_shares", "it must be above 0 and at most a billion")
		l.checkScaling(t, path, vms)
		if !l.followsUsage(t) {
			ownVMs = ownVMs || t.count() != 0
		} else if t.Count != nil || t.Arrive != 0 || t.Leave != nil || t.Sharing != "" {
			l.warn(path, "count, arrive, leave and sharing have no effect here, because the usage trace makes these VMs")
		}
	}
	switch {
	case f.Tasks != nil && f.Usage != nil:
		l.require(ownVMs, "vms", "with both tasks and usage, the tasks run on the VM types that state a count, and there is none")
	case f.Tasks != nil:
		l.require(ownVMs, "vms", "tasks need at least one VM to run on")
	}
}

// vms returns the VMs that run tasks, and then those that follow a series.
func (l *loader) vms(series []workload.Series) []sim.VM {
	var vms []sim.VM
	var blocks []sim.VM
	for _, t := range l.file.VMs {
		vm := sim.VM{Size: t.model.Size, Needs: t.model.Needs, Labels: t.model.Labels, Speed: t.model.Speed, MinMemory: int64(t.MinMemory), MemoryShares: t.MemoryShares}
		if l.followsUsage(&t) {
			blocks = append(blocks, vm)
			continue
		}
		vm.Sharing = map[string]sim.Sharing{"space": sim.SpaceShared, "strict": sim.StrictOrder}[t.Sharing]
		vm.Arrive, vm.MaxCPU = time.Duration(t.Arrive), int64(t.MaxCPU)
		form.Assign(&vm.Leave, t.Leave)
		for i := range t.most() {
			vm.ID, vm.OnDemand = t.id(i), i >= t.count()
			vms = append(vms, vm)
		}
	}
	if len(vms)+len(series) > maxVMs {
		l.doc.Errorf("usage", "its %d series take the scenario past the limit of %d VMs", len(series), maxVMs)
		return nil
	}
	return append(vms, l.seriesVMs(series, blocks)...)
}

// blockOf returns the type of series i.
func blockOf(i, series, types int) int { return i / ((series + types - 1) / types) }

// seriesVMs deals the types out to the series in equal blocks, or without types
// takes each size from the trace.
func (l *loader) seriesVMs(series []workload.Series, types []sim.VM) []sim.VM {
	slices.SortStableFunc(series, func(a, b workload.Series) int { return strings.Compare(a.Name, b.Name) })
	vms := make([]sim.VM, len(series))
	for i := range series {
		s := &series[i]
		switch {
		case len(types) > 0:
			vms[i] = types[blockOf(i, len(series), len(types))]
		case s.Size[cluster.CPU] > 0:
			vms[i] = sim.VM{Size: s.Size, Speed: s.Speed}
		default:
			l.doc.Errorf("usage", "the trace gives no size for %q, so vms needs a type for it (with no count, if there are tasks too)", s.Name)
			return nil
		}
		vms[i].ID, vms[i].Usage = s.Name, s
	}
	return vms
}
