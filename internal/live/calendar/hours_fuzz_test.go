package calendar

import "testing"

func FuzzHoursReadBack(f *testing.F) {
	f.Add("22:00 – 6:00")
	f.Add("08:30-24:00")
	f.Fuzz(func(t *testing.T, text string) {
		hours, err := ParseHours(text)
		if err != nil || hours == (Hours{}) {
			return
		}
		if again, err := ParseHours(hours.String()); err != nil || again != hours {
			t.Errorf("%v reads back as %v, %v", hours, again, err)
		}
	})
}
