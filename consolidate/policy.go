// Package consolidate decides which VMs should move so that hosts can sleep.
package consolidate

import "github.com/tonnage/tonnage/cluster"

// Policy reads a snapshot and returns a plan. It does no I/O, reads no clock and
// leaves the snapshot as it found it. One value serves one cluster, from one
// goroutine, so it may remember earlier rounds. It obeys the snapshot's rules, but
// may leave spare hosts to [cluster.KeepSpares].
type Policy interface {
	Plan(s *cluster.Snapshot) (cluster.Plan, error)
}

// None never moves a VM or switches a host.
type None struct{}

// Plan implements [Policy].
func (None) Plan(*cluster.Snapshot) (cluster.Plan, error) { return cluster.Plan{}, nil }
