package workload

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Job is batch work that holds its resources from start to finish.
type Job struct {
	ID string
	// Set names the independent run that the job belongs to; it may be empty.
	Set string
	// User says who submitted it, and may be empty.
	User   string
	Submit time.Duration
	// Runtime is how long it really takes, and Expected what a scheduler is told.
	// An Expected of zero means Runtime.
	Runtime, Expected time.Duration
	// Deadline is when it must have finished; zero means never.
	Deadline time.Duration
	Size     cluster.Resources
	// Needs is what it asks of a host beyond its size, or nil. Jobs may share one.
	Needs *cluster.Needs
	// Nodes is how many hosts share the size and needs equally. It is 0 or 1 for one host, or [AnyNodes].
	Nodes int
}

// AnyNodes lets a job's cores, or if it has any its GPUs, lie on any hosts, each with an equal share of the rest.
const AnyNodes = -1

// MaxNodes is the most hosts that a job may ask for.
const MaxNodes = 1_000_000

// Pieces returns how many equal pieces the job divides into, each of which lies on one host.
func (j *Job) Pieces() int {
	if j.Nodes != AnyNodes {
		return max(j.Nodes, 1)
	}
	if gpus, _ := j.Needs.Devices(); gpus > 0 {
		return gpus
	}
	return int(max((j.Size[cluster.CPU]+cluster.Core-1)/cluster.Core, 1))
}
