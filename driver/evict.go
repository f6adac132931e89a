package driver

import (
	"context"
	"errors"
)

// Evictor is a cluster that moves a VM by stopping it and starting another in its place, on a
// host of its own choice. Its Move ignores the target, and returns once the VM has gone and its
// replacement is ready. Locate then tells of that replacement.
//
// Its snapshots show a host that is [Emptying] as open, and one that is [Freed] and empty as off.
type Evictor interface {
	Cluster
	// Cordon sets or lifts tonnage's own cordon of a host, and leaves anybody else's as it is.
	Cordon(ctx context.Context, host string, why Purpose) error
	// Cordons returns tonnage's own, which the cluster itself remembers.
	Cordons(ctx context.Context) (map[string]Purpose, error)
}

// Purpose is why tonnage has cordoned a host.
type Purpose string

// The purposes.
const (
	Open     Purpose = ""         // It has not.
	Emptying Purpose = "emptying" // This lasts no longer than a run.
	Freed    Purpose = "freed"    // The host is left to the cluster's autoscaler.
	Drained  Purpose = "drained"  // It is in maintenance.
)

// ErrNotEvicted is wrapped by the error of an [Evictor]'s Move that has changed nothing.
var ErrNotEvicted = errors.New("it was not evicted")

// VMs that share a value of either label are evicted one after another.
const (
	OwnerLabel  = "tonnage/owner"
	BudgetLabel = "tonnage/budget"
)
