package trace

import (
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

const (
	oneDay = 24 * time.Hour
	// earliestTimestamp, in 2001, is where bare times start to count as Unix timestamps.
	earliestTimestamp = 1e9 * time.Second
	// maxExtent is the longest that a simulation may run.
	maxExtent = 100 * 365 * 24 * time.Hour
)

// extent is the first and last of a trace's times, with what each belongs to.
type extent struct {
	earliest, latest time.Duration
	first, last      string
}

func newExtent() extent { return extent{earliest: workload.Forever, latest: -1} }

func (e *extent) add(at time.Duration, owner string) {
	if at < e.earliest {
		e.earliest, e.first = at, owner
	}
	if at > e.latest {
		e.latest, e.last = at, owner
	}
}

// check refuses times that cannot all be on one clock.
func (e *extent) check() error {
	var problem string
	switch {
	case e.latest < earliestTimestamp:
		return nil
	case e.earliest < earliestTimestamp/2:
		problem = "the one counts from 0 and the other is a date or a Unix timestamp: write them one way"
	case e.latest-e.earliest > maxExtent:
		problem = "that is past the limit of 100 years: check the unit of the times"
	default:
		return nil
	}
	return fault.Inputf("the times run from %s s (%.60q) to %s s (%.60q); %s",
		units.Seconds(e.earliest), e.first, units.Seconds(e.latest), e.last, problem)
}

// origin returns the time from which a trace counts, and its date: the earliest if its
// times are dates or timestamps, and otherwise zeros.
func (e *extent) origin(dated bool) (time.Duration, time.Time, error) {
	if err := e.check(); err != nil || e.earliest == workload.Forever || !dated && e.earliest < earliestTimestamp {
		return 0, time.Time{}, err
	}
	return e.earliest, dateOf(e.earliest), nil
}

func dateOf(sinceEpoch time.Duration) time.Time { return time.Unix(0, int64(sinceEpoch)).UTC() }

// Dated is what a trace holds, with times that count from its Origin. That is zero if the
// trace has no dates.
type Dated[T any] struct {
	Items  []T
	Origin time.Time
}

// undated adds a warning of the date that is dropped. What names that which has the times.
func (d Dated[T]) undated(path, what string, warnings []string) ([]T, []string) {
	if !d.Origin.IsZero() {
		warnings = append(warnings, source.Name(path)+": times count from the earliest "+what+", "+d.Origin.UTC().Format(time.RFC3339Nano))
	}
	return d.Items, warnings
}
