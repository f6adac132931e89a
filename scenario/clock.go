package scenario

import (
	"fmt"
	"time"

	"github.com/tonnage/tonnage/internal/input/units"
)

// horizon is how far from time 0 the simulator's clock is sure to reach.
const horizon = 99 * 365 * 24 * time.Hour

// A date is an instant, in UTC unless it names a zone.
type date struct{ at time.Time }

func (d *date) UnmarshalText(text []byte) error {
	if at, _ := units.Date(string(text)); at.Year() >= 1970 && at.Year() < 2200 {
		d.at = at
		return nil
	}
	return fmt.Errorf("%.60q is not a date from 1970 to 2199, such as 2024-03-04 or 2024-03-04T08:00:00+01:00", text)
}

// origin returns what to take from the times of a file so that they count from time 0.
func (l *loader) origin(key string, earliest time.Duration, dated bool) time.Duration {
	var zero time.Duration
	switch start := l.file.Start.at; {
	case !dated && earliest < 1e9*time.Second:
	case start.IsZero():
		zero = earliest
		l.warn(key, "times count from the earliest, "+time.Unix(0, int64(zero)).UTC().Format(time.RFC3339)+"; set start to line several files up")
	default:
		zero = time.Duration(start.UnixNano())
	}
	l.require(earliest >= zero, key, "its earliest time is before the start of the run")
	return zero
}
