package sim

import (
	"reflect"

	"github.com/tonnage/tonnage/cluster"
)

// MismeasuredHost returns a host whose room for jobs changed unnoticed, or NoHost.
func (s *Simulation) MismeasuredHost() int {
	for h, stale := range s.jobs.isStale {
		if !stale && !reflect.DeepEqual(s.roomOn(h), s.jobs.queue.Rooms[h]) {
			return h
		}
	}
	return cluster.NoHost
}
