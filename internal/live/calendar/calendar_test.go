package calendar

import (
	"fmt"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestHours(t *testing.T) {
	for text, want := range map[string]string{
		"22:00-06:00": "[0 5 22 23]", "6:00 - 22:00": "[6 21]", "22:00-24:00": "[22 23]", "00:00-24:00": "[0 5 6 21 22 23]",
		"22-06": "", "06:00-06:00": "", "22:00": "", "25:00-01:00": "",
	} {
		hours, err := ParseHours(text)
		inside := slices.DeleteFunc([]int{0, 5, 6, 21, 22, 23}, func(h int) bool { return !hours.Contain(time.Date(2026, 1, 1, h, 0, 0, 0, time.UTC)) })
		if (err != nil) != (want == "") || err == nil && fmt.Sprint(inside) != want {
			t.Errorf("%s: %v, %v", text, inside, err)
		}
	}
}

func at(t *testing.T, text string) time.Time {
	when, err := time.Parse("2006-01-02T15:04Z07:00", text)
	if err != nil {
		t.Fatal(err)
	}
	return when
}

func zone(t testing.TB, name string) *time.Location {
	z, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func TestDays(t *testing.T) {
	for text, want := range map[string]string{
		"sat": "Sat", "Fri–Mon": "Mon, Fri, Sat, Sun", "tues, Thursdays": "Tue, Thu", "mon - wed,su.": "Mon, Tue, Wed, Sun",
		"": "", "s": "", "sat,": "", "mon-": "", "weekend": "", "mon-wed-fri": "",
	} {
		if days, err := ParseDays(text); days.String() != want || (err != nil) != (want == "") {
			t.Errorf("%q: %v, %v", text, days, err)
		}
	}
}

// Berlin's clocks skip from 02:00 to 03:00 on Sunday, 28 March 2027, and repeat that hour on Sunday, 31 October.
func TestWindows(t *testing.T) {
	for _, c := range []struct{ days, hours, week, opens, lasts string }{
		{"fri", "22:00-06:00", "2027-01-04", "2027-01-08T22:00+01:00", "8h"},
		{"sat-sun", "00:00-24:00", "2027-01-04", "2027-01-09T00:00+01:00", "48h"},
		{"tue", "22:00-24:00", "2027-01-04", "2027-01-05T22:00+01:00", "2h"},
		{"sat", "22:00-06:00", "2027-03-22", "2027-03-27T22:00+01:00", "7h"},
		{"sat", "22:00-06:00", "2027-10-25", "2027-10-30T22:00+02:00", "9h"},
		{"sun", "02:30-04:00", "2027-03-22", "2027-03-28T03:00+02:00", "1h"},
	} {
		days, _ := ParseDays(c.days)
		hours, _ := ParseHours(c.hours)
		lasts, _ := time.ParseDuration(c.lasts)
		calendar, opens, monday := Calendar{Zone: zone(t, "Europe/Berlin"), Windows: []Window{{days, hours}}}, at(t, c.opens), at(t, c.week+"T12:00Z")
		for now := monday; now.Sub(monday) < 7*day; now = now.Add(15 * time.Minute) {
			if open := !now.Before(opens) && now.Sub(opens) < lasts; open != (calendar.Closed(now) == "") {
				t.Fatalf("%v at %v: %q", c, now, calendar.Closed(now))
			}
		}
	}
}

func TestFreezes(t *testing.T) {
	for _, c := range []struct{ text, zone, begins, ends string }{
		{"2027-12-24", "Europe/Berlin", "2027-12-24T00:00+01:00", "2027-12-25T00:00+01:00"},
		{"2027-10-31", "Europe/Berlin", "2027-10-31T00:00+02:00", "2027-11-01T00:00+01:00"},
		{" 2027-12-24 18:00", "Europe/Berlin", "2027-12-24T18:00+01:00", "2027-12-24T18:00+01:00"},
		{"2027-12-24T18:00Z", "Europe/Berlin", "2027-12-24T18:00Z", "2027-12-24T18:00Z"},
		{"2027-03-28 02:30", "Europe/Berlin", "2027-03-28T03:00+02:00", "2027-03-28T03:00+02:00"},
		// There was no midnight between these days.
		{"2024-09-07", "America/Santiago", "2024-09-07T00:00-04:00", "2024-09-08T01:00-03:00"},
		{"2024-09-08", "America/Santiago", "2024-09-08T01:00-03:00", "2024-09-09T00:00-03:00"},
	} {
		begins, ends, err := ParseSpan(c.text, zone(t, c.zone))
		if err != nil || !begins.Equal(at(t, c.begins)) || !ends.Equal(at(t, c.ends)) {
			t.Errorf("%s: %v to %v, %v", c.text, begins, ends, err)
		}
		frozen := Calendar{Windows: []Window{{}}, Freezes: []Freeze{{From: begins, To: ends}}}
		if frozen.Closed(begins.Add(-1))+frozen.Closed(ends) != "" || ends.After(begins) && (frozen.Closed(begins) == "" || frozen.Closed(ends.Add(-1)) == "") {
			t.Errorf("%s is frozen at other times", c.text)
		}
	}
}

func FuzzDaysAndDates(f *testing.F) {
	for _, text := range []string{"fri-mon, we", "2027-03-28", "2027-03-28 02:30", "2027-03-28+05:30", "2027-03-28t2:30 utc"} {
		f.Add(text)
	}
	berlin := zone(f, "Europe/Berlin")
	f.Fuzz(func(t *testing.T, text string) {
		if days, err := ParseDays(text); err == nil {
			if again, _ := ParseDays(days.String()); again != days || days == 0 {
				t.Errorf("%v reads back as %v", days, again)
			}
		}
		if begins, ends, err := ParseSpan(text, berlin); err == nil && !ends.Equal(begins) && (ends.Sub(begins)-day).Abs() > time.Hour {
			t.Errorf("%v to %v", begins, ends)
		}
	})
}
