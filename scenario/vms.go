package scenario

import (
	"fmt"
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
		l.checkTerms(&t.terms, path)
		if !l.followsUsage(t) {
			ownVMs = ownVMs || t.count() != 0
		} else {
			l.require(t.Arrive == 0 && t.Leave == nil, path, "arrive and leave cannot be honoured, because the usage trace makes these VMs: remove them")
			if t.Sharing != "" {
				l.warn(path+".sharing", "it has no effect, because these VMs follow the usage trace and run no tasks")
			}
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
		vm := sim.VM{Size: t.model.Size, Needs: t.model.Needs, Labels: t.model.Labels, Speed: t.model.Speed, MinMemory: int64(t.MinMemory), MemoryShares: t.MemoryShares, DirtyRate: int64(t.DirtyRate)}
		if vm.Terms = t.sold(t.Name); l.followsUsage(&t) {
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
	return l.addSeriesVMs(vms, series, blocks)
}

// dealTypes returns, for each series, which of the types that follow usage it has. They go by
// their counts if all state one, and otherwise in equal blocks.
func (l *loader) dealTypes(series int) []int {
	types, stated, total := 0, 0, 0
	var dealt []int
	for i := range l.file.VMs {
		if t := &l.file.VMs[i]; l.followsUsage(t) {
			if t.Count != nil {
				stated, total, dealt = stated+1, total+*t.Count, append(dealt, slices.Repeat([]int{types}, *t.Count)...)
			}
			types++
		}
	}
	switch {
	case types == 0, stated == types && total == series:
		return dealt
	case stated > 0 && types == 1:
		l.warn("vms.0.count", fmt.Sprintf("it has no effect, because the usage trace makes these VMs, and has %d", series))
	case stated > 0:
		l.doc.Errorf("vms", "the usage trace has %d VMs: give every type a count so that they add up to that, or give none a count", series)
	}
	dealt = make([]int, series)
	for i := range dealt {
		dealt[i] = i / ((series + types - 1) / types)
	}
	return dealt
}

// addSeriesVMs gives each series its type, or without types takes each size from the trace.
func (l *loader) addSeriesVMs(own []sim.VM, series []workload.Series, types []sim.VM) []sim.VM {
	slices.SortStableFunc(series, func(a, b workload.Series) int { return strings.Compare(a.Name, b.Name) })
	all := append(own, make([]sim.VM, len(series))...)
	vms := all[len(own):]
	l.work.types = l.dealTypes(len(series))
	for i := range series {
		s := &series[i]
		switch {
		case len(types) > 0:
			vms[i] = types[l.work.types[i]]
		case s.Size[cluster.CPU] > 0:
			vms[i] = sim.VM{Size: s.Size, Speed: s.Speed}
		default:
			l.doc.Errorf("usage", "the trace gives no size for %q, so vms needs a type for it (with no count, if there are tasks too)", s.Name)
			return own
		}
		vms[i].ID, vms[i].Usage = s.Name, s
	}
	return all
}
