package table

import (
	"testing"
	"time"
)

func TestARememberedLayoutReadsLaterDatesRightly(t *testing.T) {
	for layout, order := range map[string]evidence{
		"2006-01-02 15:04": 0, "02.01.2006 15:04:05 -0700": 0, "Jan 2, 2006 3:04 PM": 0,
		"02/01/2006 15:04": dayFirst, "1/2/2006 3:04 PM": monthFirst,
	} {
		// The first date reads the same in either order.
		date, r := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), &Reader{fields: []field{{order: order}}}
		for range 400 {
			if got, _ := r.date(0, date.Format(layout)); !got.Equal(date) || r.fields[0].spelling.layout == "" {
				t.Fatalf("%q is read as %v, with %+v", date.Format(layout), got, r.fields[0].spelling)
			}
			date = date.Add(25*time.Hour + time.Minute)
		}
	}
}
