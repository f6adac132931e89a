package workload_test

import (
	"math"
	"testing"
	"time"

	"github.com/tonnage/tonnage/workload"
)

// area integrates a model over time, and checks that each step holds to its end.
func area(t *testing.T, u workload.Utilisation, span time.Duration, seed uint64) float64 {
	t.Helper()
	if err := u.Validate(); err != nil {
		t.Fatal(err)
	}
	var sum float64
	for now := time.Duration(0); now < span; {
		share, until := u.At(now, seed)
		if late, _ := u.At(until-1, seed); until <= now || late != share || share < 0 || share > 1 {
			t.Fatalf("%+v at %s: %g until %s, and %g just before then", u, now, share, until, late)
		}
		sum += share * (min(until, span) - now).Seconds()
		now = until
	}
	return sum
}

func TestAreaUnderEachModel(t *testing.T) {
	const span = 10_000 * time.Second
	for name, c := range map[string]struct {
		model           workload.Utilisation
		want, tolerance float64
	}{
		"full":        {workload.Full, 10_000, 0},
		"constant":    {workload.Constant(0.25), 2500, 0},
		"ramp up":     {workload.Ramp{From: 0.2, To: 1, Over: span}, 6000, 1e-6},
		"ramp, holds": {workload.Ramp{From: 1, To: 0.5, Over: span / 2}, 3750 + 2500, 1e-6},
		"random":      {workload.Random{Low: 0.2, High: 0.6, Every: time.Second}, 4000, 2},
		"flat random": {workload.Random{Low: 0.5, High: 0.5, Every: time.Second}, 5000, 0},
		"trace":       {workload.Trace{Shares: []float64{1, 0, 0.5}, Every: span / 10}, 1000 + 4000, 0},
	} {
		near(t, name, area(t, c.model, span, 1), c.want, c.tolerance)
	}
}

func TestRandomUseDependsOnItsSeed(t *testing.T) {
	u := workload.Random{High: 1, Every: time.Second}
	first, again, other := area(t, u, time.Minute, 1), area(t, u, time.Minute, 1), area(t, u, time.Minute, 2)
	if first != again || first == other {
		t.Errorf("seeds 1, 1 and 2 gave %g, %g and %g", first, again, other)
	}
	if _, until := u.At(workload.Forever-1, 1); until != workload.Forever {
		t.Errorf("the last step of the clock ends at %d", until)
	}
}

func TestInvalidModels(t *testing.T) {
	for _, u := range []workload.Utilisation{
		workload.Constant(1.1),
		workload.Constant(math.NaN()),
		workload.Ramp{To: 1},
		workload.Ramp{From: -1, Over: time.Hour},
		workload.Random{Low: 1, Every: time.Second},
		workload.Random{High: 1},
		workload.Trace{Every: time.Second},
		workload.Trace{Shares: []float64{0, 2}, Every: time.Second},
	} {
		if u.Validate() == nil {
			t.Errorf("%#v passed", u)
		}
	}
}
