package units

import (
	"strings"
	"time"
)

// Date parses a date as ISO 8601 writes it, or with a space for the T. Without a
// zone it is in UTC. For anything else, Date returns the zero time.
func Date(s string) (date time.Time, zoned bool) {
	s = strings.Replace(strings.ToUpper(s), " ", "T", 1)
	for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"} {
		for _, clock := range []string{"T15:04:05", "T15:04", ""} {
			if date, err := time.Parse(time.DateOnly+clock+zone, s); err == nil {
				return date, zone != ""
			}
		}
	}
	return time.Time{}, false
}
