package booking

import (
	"time"

	"github.com/tonnage/tonnage/internal/fault"
)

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
