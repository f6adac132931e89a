// Package driver is what tonnage asks of a real cluster. Its subpackages speak to
// each kind, and each calls [Register]; none of them decides anything.
//
// A driver's snapshot is on the Unix clock. CPU is limited by measured use and
// memory by configured size, since real clusters allocate more vCPUs than they have
// cores. No host may sleep until the operator says so. Secrets never appear in a
// snapshot or an error.
package driver

import (
	"context"
	"errors"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Source reads a cluster. It is safe for concurrent use.
type Source interface {
	// Snapshot returns the running VMs with their present use and, where the source
	// keeps one, that much history. A host that does not answer is Unknown, never
	// empty. What was left out or had to be assumed is in the snapshot's Warnings.
	Snapshot(ctx context.Context, history time.Duration) (*cluster.Snapshot, error)
	// Close lets go of the cluster. Moves under way go on.
	Close() error
}

// Cluster is a source whose VMs can be moved.
type Cluster interface {
	Source
	// Move asks for a live migration and returns when the cluster has answered for
	// it. A nil error does not mean that the VM has arrived: ask Locate. A move may
	// go on after ctx is cancelled, or the process has ended.
	Move(ctx context.Context, vm, from, to string) error
	// Locate says where a VM runs now. It is cheap enough to call every second.
	Locate(ctx context.Context, vm string) (Location, error)
}

// Moves says which moves the operator allows beside live migrations on shared storage.
type Moves struct {
	// CopyLocalDisks lets a VM take its local disks along. Each local storage is then a
	// [cluster.LocalDisk] resource.
	CopyLocalDisks bool
	// MoveStopped gives stopped VMs their [cluster.Terms].
	MoveStopped bool
}

// Checker is a cluster that can tell beforehand that a move would fail.
type Checker interface {
	// CanMove changes nothing. The VM runs on from; to may be asleep, and is then not judged.
	CanMove(ctx context.Context, vm, from, to string) error
}

// Canceller is a cluster that can call a migration off.
type Canceller interface {
	// CancelMove asks for the VM to stay where it runs. Ask Locate whether it did.
	CancelMove(ctx context.Context, vm string) error
}

// Finisher is a cluster that has more to do once a VM has arrived.
type Finisher interface {
	// FinishMove may be called again, and by another process than the one that asked for the move.
	FinishMove(ctx context.Context, vm, to string) error
}

// Identifier is a source that can tell which cluster it is, by whatever address it was reached.
type Identifier interface {
	// Identify returns a name for each host that answered, which no other cluster's host has.
	Identify(ctx context.Context) []string
}

// Location is where a VM is.
type Location struct {
	// Host is empty if the VM runs on no host that answered.
	Host string
	// As is the id of the VM that has taken an evicted one's place, on Host.
	As string
	// Moving says that a migration of it is under way or has been asked for.
	Moving bool
	// StoppedOn is the host of a VM that is stopped and at rest, under [Moves.MoveStopped]. It is
	// set even beside [ErrMissing].
	StoppedOn string
}

// Switch is a cluster that can power its own hosts off and on.
type Switch interface {
	// CanSleep returns why a host must stay on, such as quorum, or nil.
	CanSleep(ctx context.Context, host string) error
	// CanWake returns why PowerOn could not bring back a host that is on now, or nil.
	CanWake(ctx context.Context, host string) error
	// PowerOff asks a host to shut down, and does not wait until it has.
	PowerOff(ctx context.Context, host string) error
	// PowerOn asks a host to start, and does not wait until it has.
	PowerOn(ctx context.Context, host string) error
}

// ErrMissing is wrapped by Locate's error when every host answered and none has the VM.
var ErrMissing = errors.New("the VM is on no host")

// ErrInUse is wrapped by CanSleep's error when VMs or tasks keep the host on for now.
var ErrInUse = errors.New("it is in use")

// Pods is the named resource of which each pod takes one.
const Pods = "pods"

// Attachments begins the name of the resource that counts a storage driver's volumes on a node.
const Attachments = "volumes:"

// KeepOnLabel labels a host that must stay on whatever the operator allows. Its value says why.
const KeepOnLabel = cluster.KeepOnLabel

// SizeLabel is "unknown" on a host or VM whose size is a placeholder.
const SizeLabel = "size"
