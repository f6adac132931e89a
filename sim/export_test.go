package sim

import (
	"reflect"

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
