package scenario

import (
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// checkTaskVMs makes sure that each VM which a task names runs tasks.
func (l *loader) checkTaskVMs() {
	config := &l.scenario.config
	var ids map[string]bool
	for i := range config.Tasks {
		t := &config.Tasks[i]
		if t.Detail == nil || t.Detail.VM == "" {
			continue
		}
		if ids == nil {
			ids = make(map[string]bool, len(config.VMs))
			for j := range config.VMs {
				ids[config.VMs[j].ID] = ids[config.VMs[j].ID] || config.VMs[j].Usage == nil
			}
		}
		if !ids[t.Detail.VM] {
			l.doc.Errorf("vms", "task %.60q in %s is for %.60q, but no VM that runs tasks has that id; ids are a type's name, a dash and a number from 0",
				t.ID, l.file.Tasks.Path, t.Detail.VM)
			return
		}
	}
}

// How far above its VM's size a sample may be. A monitor's CPU overshoots a little, and
// memory may be short, but more than this is in another unit than was read.
const (
	mostCPU    = 1.1
	mostMemory = 2
)

// checkUsage refuses a trace that reads well but must have been meant in other units.
func (l *loader) checkUsage() {
	if l.file.Usage == nil || l.file.Usage.Generate != nil {
		return
	}
	for _, vm := range l.scenario.config.VMs {
		// A trace that states its own sizes leaves no doubt of its units.
		u := vm.Usage
		if u == nil || u.Size[cluster.CPU] > 0 {
			continue
		}
		cores, memory := float64(vm.Size[cluster.CPU])/float64(cluster.Core), float64(vm.Size[cluster.Memory])
		var problem string
		switch cpu := slices.Max(u.CPU.Values); {
		case u.CPU.Absolute && cpu > mostCPU*cores:
			problem = fmt.Sprintf(`uses %g cores and has %g; a bare number is cores, so write a share like 45%% or head the column "cpu (%%)"`, cpu, cores)
		case !u.CPU.Absolute && cpu > mostCPU:
			problem = fmt.Sprintf("uses %.4g%% of its CPU; 100%% is all of its cores, so if that is of one core, write it as %.4g cores", 100*cpu, cpu)
		case u.Memory.Absolute && slices.Max(u.Memory.Values) > mostMemory*memory:
			problem = fmt.Sprintf("uses %s of memory and has %s; a bare number is GiB, so write it like 45%% or 512MiB",
				cluster.Memory.Format(int64(slices.Max(u.Memory.Values))), cluster.Memory.Format(vm.Size[cluster.Memory]))
		default:
			continue
		}
		l.doc.Errorf("usage", "in %s, %.60q %s, or give it a larger type in vms", l.file.Usage.Path, u.Name, problem)
		return
	}
}
