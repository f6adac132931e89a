package apply

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/limit"
	"github.com/tonnage/tonnage/internal/live/state"
)

// sleeperOf notes what a host cannot say while it is off.
func sleeperOf(s *cluster.Snapshot, host int, now time.Time) state.Sleeper {
	h, stopped := &s.Hosts[host], map[string]string{}
	for _, vm := range s.Stopped {
		if vm.Host == host {
			stopped[vm.ID] = vm.Name
		}
	}
	return state.Sleeper{
		Since: now.UTC(), Size: h.Size, Speed: h.Speed, Reserved: h.Reserved, Threads: h.Threads,
		OwnCPU: h.OwnCPU, OwnMemory: h.OwnMemory, Named: h.Named, Stopped: stopped, Unmet: limit.Unmet(s, host),
	}
}

// recall searches the VMs only if the host lists some, as few sleepers do.
func (r remembering) recall(s *cluster.Snapshot, host int, listsVMs bool, sleeper state.Sleeper) error {
	h := &s.Hosts[host]
	occupied := listsVMs && slices.ContainsFunc(s.VMs, func(vm cluster.VM) bool { return vm.Host == host && !leftStopped(&vm, sleeper) })
	silent := h.State == cluster.Unknown && !h.Fenced || h.State == cluster.Off
	switch {
	case silent && !occupied:
		if h.State == cluster.Unknown {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s is taken to be off, since tonnage put it to sleep at %s", h.ID, sleeper.Since.Format(time.RFC3339)))
		}
		if listsVMs {
			markStopped(s, host, sleeper)
		}
		restore(s, host, sleeper)
		if sleeper.Down {
			return nil
		}
	case !occupied && !sleeper.Down && r.clock.Now().Sub(sleeper.Since) < powerTimeout:
		h.State, h.UnknownLoad = cluster.ShuttingDown, ""
		if listsVMs {
			markStopped(s, host, sleeper)
		}
		return nil
	}
	return r.folder.Update(func(m *state.Memory) {
		if !m.Asleep[h.ID].Since.Equal(sleeper.Since) {
			return
		}
		delete(m.Asleep, h.ID)
		if sleeper.Down = true; h.State == cluster.Off {
			m.Asleep[h.ID] = sleeper
		}
	})
}

// restore shows a silent host as off, and otherwise as it was last seen.
func restore(s *cluster.Snapshot, host int, sleeper state.Sleeper) {
	h := &s.Hosts[host]
	h.State, h.Size, h.Speed, h.Reserved = cluster.Off, sleeper.Size, sleeper.Speed, sleeper.Reserved
	h.Threads, h.OwnCPU, h.OwnMemory = cmp.Or(h.Threads, sleeper.Threads), sleeper.OwnCPU, sleeper.OwnMemory
	for _, amount := range sleeper.Named {
		if !slices.ContainsFunc(h.Named, func(given cluster.Amount) bool { return given.Name == amount.Name }) {
			h.Named = append(slices.Clip(h.Named), amount)
		}
	}
	for vm := 0; vm < len(s.VMs) && len(sleeper.Unmet) > 0; vm++ {
		if need, unmet := sleeper.Unmet[s.VMs[vm].ID]; unmet && s.VMs[vm].Host != cluster.NoHost {
			limit.Exclude(s, vm, need, host)
		}
	}
}

// leftStopped reports whether a VM is only a stopped guest whose status the cluster has
// forgotten, as Proxmox does after five minutes without its node.
func leftStopped(vm *cluster.VM, sleeper state.Sleeper) bool {
	_, noted := sleeper.Stopped[vm.ID]
	return vm.Labels[driver.SizeLabel] == "unknown" && (noted || sleeper.Stopped == nil)
}

// markStopped lists all of a host's VMs as stopped.
func markStopped(s *cluster.Snapshot, host int, sleeper state.Sleeper) {
	for _, vm := range slices.Backward(s.VMs) {
		if vm.Host == host {
			s.Stopped = append(s.Stopped, cluster.StoppedVM{ID: vm.ID, Name: sleeper.Stopped[vm.ID], Host: host})
		}
	}
	s.RemoveVMs(func(vm int) bool { return s.VMs[vm].Host == host })
}
