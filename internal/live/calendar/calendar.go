// Package calendar says when a cluster may be changed: in windows by weekday and hour, and outside freezes by date.
package calendar

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/units"
)

// Calendar is when changes may be made. Its zero value is always open.
type Calendar struct {
	// Zone is nil for that of the times asked about.
	Zone *time.Location
	// Windows, if there are any, hold the only times that are open.
	Windows []Window
	Freezes []Freeze
}

// Window is some hours that begin on some days of the week.
type Window struct {
	Days  Days
	Hours Hours
}

// Freeze is closed from one time until just before another.
type Freeze struct {
	From, To time.Time
	Why      string
}

// Closed says why nothing may be changed at a time, and is empty if it may.
func (c Calendar) Closed(t time.Time) string {
	t = t.In(cmp.Or(c.Zone, t.Location()))
	for _, f := range c.Freezes {
		if !t.Before(f.From) && t.Before(f.To) {
			return strings.TrimSuffix("changes are frozen until "+f.To.In(t.Location()).Format("Mon 2 Jan 2006 15:04 MST")+": "+f.Why, ": ")
		}
	}
	if len(c.Windows) == 0 || slices.ContainsFunc(c.Windows, func(w Window) bool { return w.contains(t) }) {
		return ""
	}
	names := make([]string, len(c.Windows))
	for i, w := range c.Windows {
		names[i] = strings.TrimSpace(w.Days.String() + " " + w.Hours.String())
	}
	return fmt.Sprintf("it is outside the window for changes (%s, %s)", strings.Join(names, "; "), t.Format("MST"))
}

func (w Window) contains(t time.Time) bool {
	began := t.Weekday()
	if sinceMidnight(t) < w.Hours.from {
		began = (began + 6) % 7
	}
	return w.Hours.Contain(t) && (w.Days == 0 || w.Days&(1<<began) != 0)
}

// Days has a bit for each [time.Weekday]. The zero value is every day.
type Days uint8

// ParseDays reads names and spans of days, such as "mon-thu, sat".
func ParseDays(text string) (days Days, err error) {
	for span := range strings.SplitSeq(strings.ReplaceAll(text, "–", "-"), ",") {
		first, last, isSpan := strings.Cut(span, "-")
		if !isSpan {
			last = first
		}
		from, to := weekday(first), weekday(last)
		if from < 0 || to < 0 {
			return 0, fmt.Errorf("%.40q is not a day or a span of days: write it like sat or mon-fri", strings.TrimSpace(span))
		}
		for days |= 1 << to; from != to; from = (from + 1) % 7 {
			days |= 1 << from
		}
	}
	return days, nil
}

// weekday takes any start of a name from two letters on, and returns -1 for other text.
func weekday(name string) time.Weekday {
	name = strings.ToLower(strings.Trim(name, " ."))
	for d := time.Sunday; d <= time.Saturday && len(name) > 1; d++ {
		if strings.HasPrefix(strings.ToLower(d.String())+"s", name) {
			return d
		}
	}
	return -1
}

// String lists the days from Monday on, and is empty for every day.
func (d Days) String() string {
	var names []string
	for i := range time.Weekday(7) {
		if day := (i + 1) % 7; d&(1<<day) != 0 {
			names = append(names, day.String()[:3])
		}
	}
	return strings.Join(names, ", ")
}

// ParseSpan reads a date, with or without a time of day, in a zone unless it names its own. It
// returns when that begins and ends: a date alone lasts its whole day, and a time is an instant.
func ParseSpan(text string, zone *time.Location) (begins, ends time.Time, err error) {
	text = strings.TrimSpace(text)
	t, zoned := units.Date(text)
	if t.IsZero() {
		return t, t, fmt.Errorf("%.40q is not a date: write it like 2027-12-24 or 2027-12-24 18:00", text)
	}
	begins, ends = t, t
	if clock := strings.TrimLeft(text[len(time.DateOnly):], "Tt "); clock == "" || clock[0] < '0' || clock[0] > '9' {
		ends = t.AddDate(0, 0, 1)
	}
	if !zoned {
		begins, ends = onTheWall(begins, zone), onTheWall(ends, zone)
	}
	return begins, ends, nil
}

// onTheWall returns when the clocks of a zone show a time, or jump past it.
func onTheWall(shown time.Time, zone *time.Location) time.Time {
	t := time.Date(shown.Year(), shown.Month(), shown.Day(), shown.Hour(), shown.Minute(), shown.Second(), 0, zone)
	_, offset := t.Zone()
	from, until := t.ZoneBounds()
	switch wall := t.Unix() + int64(offset); {
	case wall < shown.Unix():
		return until
	case wall > shown.Unix():
		return from
	}
	return t
}
