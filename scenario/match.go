package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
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

// doubtUsage warns of a trace that reads well but was probably meant in other units.
func (l *loader) doubtUsage() {
	if l.file.Usage == nil {
		return
	}
	first, last, oversized := workload.Forever, time.Duration(0), 0
	for _, vm := range l.scenario.config.VMs {
		u := vm.Usage
		if u == nil {
			continue
		}
		first, last = min(first, u.Times[0]), max(last, u.Times[len(u.Times)-1])
		// A trace that states its own sizes has its own warning for this.
		cores := float64(vm.Size[cluster.CPU]) / float64(cluster.Core)
		if u.CPU.Absolute && u.Size[cluster.CPU] == 0 && slices.Max(u.CPU.Values) > cores {
			oversized++
		}
	}
	warn := func(format string, args ...any) {
		l.scenario.Warnings = append(l.scenario.Warnings, l.file.Usage.Path+": "+fmt.Sprintf(format, args...))
	}
	if oversized > 0 {
		warn("VMs that ask for more cores than they have, and are cut to their size: %d; a bare number is cores, so write a share like 45%%", oversized)
	}
	// Spreadsheets count days from 1900, which puts 1982 to 2064 in this range.
	if first > 30_000*time.Second && last < 60_000*time.Second && last-first < 400*time.Second {
		warn("the samples run from %g to %g seconds; if those are a spreadsheet's day numbers, save them as dates", first.Seconds(), last.Seconds())
	}
}
