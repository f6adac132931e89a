package workload_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/workload"
)

func TestParseUtilisation(t *testing.T) {
	for text, want := range map[string]workload.Utilisation{
		" Full ":             workload.Full,
		"50 %":               workload.Constant(0.5),
		"0.25":               workload.Constant(0.25),
		"RAMP 75% 25% 5m":    workload.Ramp{From: 0.75, To: 0.25, Over: 5 * time.Minute},
		"random 0 50% 30":    workload.Random{High: 0.5, Every: 30 * time.Second},
		"trace 1h 25%  100%": workload.Trace{Shares: []float64{0.25, 1}, Every: time.Hour},
	} {
		if got, err := workload.ParseUtilisation(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestParseUtilisationNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"": "write it like", "half": "write it like", "NaN": "write it like", "ramp 0 1": "write it like", "trace 5m": "write it like",
		"ramp 0 1 soon": "not a duration", "ramp 0 1 0": "at least 1ms", "random 90% 10% 1s": "above the high", "trace 5m 10% 120%": "100%",
	} {
		if _, err := workload.ParseUtilisation(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
