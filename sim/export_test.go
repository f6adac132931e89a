package sim

import (
	"reflect"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// TakeNoShortCuts has a new simulation step each VM through its samples in turn, build each
// snapshot afresh with whole histories, look at every host for a VM under a rule, and hold every round.
func (s *Simulation) TakeNoShortCuts() { s.plainly, s.rounds.history = true, maxHistory }

// Events returns how many have been handled.
func (s *Simulation) Events() int { return s.events }

// MismeasuredHost returns a host whose room for jobs changed unnoticed, or NoHost.
func (s *Simulation) MismeasuredHost() int {
	for h, stale := range s.jobs.isStale {
		if !stale && !reflect.DeepEqual(s.roomOn(h), s.jobs.queue.Rooms[h]) {
			return h
		}
	}
	return cluster.NoHost
}

// Residents returns the state of a host, and the VMs and jobs that run on it, at their present size.
func (s *Simulation) Residents(host int) (state cluster.State, vms []cluster.VM) {
	for _, v := range s.hosts[host].vms {
		vm := v.spec.model()
		if vm.Size[cluster.CPU] = v.cores; v.move != nil {
			vm.Host = v.move.to.index
		}
		vms = append(vms, vm)
	}
	return s.hosts[host].state, vms
}

// MovesWait reports whether some planned move has yet to get its room.
func (s *Simulation) MovesWait() bool {
	return slices.ContainsFunc(s.hosts, func(h host) bool { return len(h.waiting) > 0 })
}
