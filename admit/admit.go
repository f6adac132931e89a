// Package admit decides which reservations to accept, and on which host and when
// each runs, so that their weights add up to as much as possible.
package admit

import (
	"context"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/workload"
)

// Problem is the hosts on offer and the requests for them.
type Problem struct {
	Hosts    []cluster.Host
	Requests []workload.Request
}

// Policy chooses among requests that are all known beforehand. It is given a valid
// problem, and leaves it as it found it. If ctx is cancelled, it returns its best answer so far.
type Policy interface {
	Admit(ctx context.Context, p *Problem, options Options) (Answer, error)
}

// Options limits a search. The zero value is an Effort of 1.
type Options struct {
	// Effort scales the number of steps, where 1 is the default. The same effort
	// and seed give the same answer on any machine.
	Effort float64
	// Time, if set, lets the search run for that long instead.
	Time time.Duration
	// Progress, if set, is told now and then how much is done, from 0 to 1.
	Progress func(done float64)
}

// Validate reports limits that no search can work with.
func (o Options) Validate() error {
	if !(o.Effort >= 0 && o.Effort <= 1e6) || o.Time < 0 {
		return fault.Inputf("the effort must be from 0 to a million, and the time cannot be negative")
	}
	return nil
}

// Answer is what a policy chose.
type Answer struct {
	// Slots has one entry for each request.
	Slots []cluster.Slot
	// Bound is a weight that no answer exceeds, or 0 if the policy has none.
	Bound float64
	// Optimal says that the policy has proved that no answer is better.
	Optimal bool
	// Opened is how many machines a policy that opens them as it goes, such as sawis,
	// needed for every request that fits one. It is 0 for other policies.
	Opened int
}
