package units

import (
	"testing"
	"time"
)

func TestDate(t *testing.T) {
	want := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for text, wantZone := range map[string]bool{
		"2026-03-01T12:00": false, "2026-03-01 12:00:00.0": false, "2026-03-01 12:00:00z": true,
		"2026-03-01T13:00:00+0100": true, "2026-03-01 07:00 -05:00": true, "2026-03-01 12:00:00 UTC": true,
	} {
		if got, zoned := Date(text); !got.Equal(want) || zoned != wantZone {
			t.Errorf("%s: got %v, %v", text, got, zoned)
		}
	}
	if got, zoned := Date("01/03/2026"); !got.IsZero() || zoned {
		t.Errorf("got %v", got)
	}
}
