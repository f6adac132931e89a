// Package admit decides which reservations to accept, and on which host and when
// each runs, so that their weights add up to as much as possible.
package admit

import (
	"context"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// Problem is the hosts on offer and the requests for them.
type Problem struct {
	Hosts    []cluster.Host
	Requests []workload.Request
}

// Policy chooses among requests that are all known beforehand. It leaves the
// problem as it found it. If ctx is cancelled, it returns its best answer so far.
type Policy interface {
	Admit(ctx context.Context, p *Problem, options Options) (Answer, error)
}

// Options limits a search. The zero value is a modest effort.
type Options struct {
	// Effort scales the number of steps, where 1 is the default. The same effort
	// and seed give the same answer on any machine.
	Effort float64
	// Time, if set, lets the search run for that long instead.
	Time time.Duration
	// Progress, if set, is told now and then how much is done, from 0 to 1.
	Progress func(done float64)
}

// Answer is what a policy chose.
type Answer struct {
	// Slots has one entry for each request.
	Slots []cluster.Slot
	// Bound is a weight that no answer exceeds, or 0 if the policy has none.
	Bound float64
	// Optimal says that the policy has proved that no answer is better.
	Optimal bool
	// Opened is how many machines sawis opened, which would take every request.
	Opened int
}
