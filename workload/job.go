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
}
