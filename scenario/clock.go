package scenario

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tonnage/tonnage/internal/input/units"
)

// horizon is how far from time 0 the simulator's clock is sure to reach.
const horizon = 99 * 365 * 24 * time.Hour

// farApart is how much later than the first a file of load may begin, unless start says that this is meant.
const farApart = 366 * 24 * time.Hour

// A date is an instant, in UTC unless it names a zone.
type date struct{ at time.Time }

func (d *date) UnmarshalText(text []byte) error {
	if at, _ := units.Date(string(text)); at.Year() >= 1970 && at.Year() < 2200 {
		d.at = at
		return nil
	}
	return fmt.Errorf("%.60q is not a date from 1970 to 2199, such as 2024-03-04 or 2024-03-04T08:00:00+01:00", text)
}

// A timed part is one of a scenario's files of load.
type timed struct {
	key string
	// origin is the date from which its times count, or zero if it has no dates.
	origin time.Time
	// start, if given, is the date of the file that is the run's time 0.
	start *date
	delay func(by time.Duration)
}

// dateOf returns the date of a file's earliest time, or zero if that is too small for a timestamp.
func dateOf(earliest time.Duration, dated bool) time.Time {
	if !dated && earliest < 1e9*time.Second {
		return time.Time{}
	}
	return time.Unix(0, int64(earliest)).UTC()
}

// setClock settles the date of time 0, and moves the load to it.
func (l *loader) setClock() {
	if l.start = l.file.Start.at; l.start.IsZero() {
		var key string
		if l.start, key = l.impliedStart(); key != "" {
			l.warn(key, "times count from its earliest, "+l.start.Format(time.RFC3339Nano)+"; start sets another date for time 0")
		}
	}
	for _, part := range l.timed {
		if part.origin.IsZero() {
			l.require(part.start == nil, part.key+".start", "it needs a file with dates")
			continue
		}
		zero := cmp.Or(part.start, &date{l.start}).at
		delay, limit := part.origin.Sub(zero), l.scenario.config.Duration
		var problem string
		switch {
		case delay < 0:
			problem = "before the start of the run"
		case delay > horizon || limit > 0 && delay >= limit:
			problem = "after the end of the run"
		case delay > farApart && l.file.Start.at.IsZero() && part.start == nil:
			problem = "over a year into the run"
		default:
			part.delay(delay)
			continue
		}
		l.doc.Errorf(part.key, "its earliest time, %s, is %s, whose time 0 is %s: set start, or give %s a start of its own",
			part.origin.Format(time.RFC3339), problem, zero.Format(time.RFC3339), part.key)
	}
}

// impliedStart returns the earliest date of the load, with its key. Failing that it returns a
// start that one file was given, or else the first date that every signal covers.
func (l *loader) impliedStart() (start time.Time, key string) {
	var given *date
	for _, part := range l.timed {
		given = cmp.Or(given, part.start)
		if part.start == nil && !part.origin.IsZero() && (key == "" || part.origin.Before(start)) {
			start, key = part.origin, part.key
		}
	}
	if key != "" {
		return start, key
	}
	for _, part := range l.signals {
		if given = cmp.Or(given, part.Start); part.file.Origin.After(start) {
			start, key = part.file.Origin, part.key
		}
	}
	if given != nil {
		return given.at, ""
	}
	return start, key
}
