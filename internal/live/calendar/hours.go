package calendar

import (
	"fmt"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Hours is a daily span of local time, which may wrap midnight. The zero value is all day.
type Hours struct{ from, to time.Duration }

// ParseHours reads a span such as "22:00-06:00".
func ParseHours(text string) (Hours, error) {
	first, second, _ := strings.Cut(strings.ReplaceAll(text, "–", "-"), "-")
	from, okFrom := timeOfDay(first)
	to, okTo := timeOfDay(second)
	switch {
	case !okFrom || !okTo:
		return Hours{}, fmt.Errorf("%q is not a span of hours: write it like 22:00-06:00", text)
	case from == to:
		return Hours{}, fmt.Errorf("%q could mean never or always: for all day, leave the hours out", text)
	}
	return Hours{from % day, to % day}, nil
}

func timeOfDay(text string) (time.Duration, bool) {
	if text = strings.TrimSpace(text); text == "24:00" {
		return day, true
	}
	t, err := time.Parse("15:04", text)
	return sinceMidnight(t), err == nil
}

// sinceMidnight goes by the clock on the wall, also on a day when that is changed.
func sinceMidnight(t time.Time) time.Duration {
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute
}

// Contain reports whether t, in its own zone, is within the hours. Their end is not.
func (h Hours) Contain(t time.Time) bool {
	now := sinceMidnight(t)
	if h.from < h.to {
		return h.from <= now && now < h.to
	}
	return now >= h.from || now < h.to
}

// String writes the hours as ParseHours reads them, and all day as "".
func (h Hours) String() string {
	if h.from == h.to {
		return ""
	}
	return time.Time{}.Add(h.from).Format("15:04") + "-" + time.Time{}.Add(h.to).Format("15:04")
}
