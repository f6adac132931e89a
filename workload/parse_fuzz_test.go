package workload_test

import (
	"testing"
	"time"

	"github.com/tonnage/tonnage/workload"
)

func FuzzParseUtilisation(f *testing.F) {
	for _, text := range []string{"full", "50 %", "ramp 10% 90% 5m", "random 0 1 30s", "trace 5m 10% 20%"} {
		f.Add(text, uint32(7))
	}
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		use, err := workload.ParseUtilisation(text)
		if err != nil {
			return
		}
		now := time.Duration(seconds) * time.Second
		if share, until := use.At(now, 1); !(share >= 0 && share <= 1) || until <= now {
			t.Errorf("at %v it uses %v until %v", now, share, until)
		}
	})
}
