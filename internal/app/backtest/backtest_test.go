package backtest

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/tonnage/tonnage/workload"
)

func TestResampleAveragesAndLeavesGaps(t *testing.T) {
	got := resample([]time.Duration{1000, 1301, 1599, 1610, 2500}, []float64{1, 2, 3, 5, 6}, 300)
	if want := "[1 2 4 NaN NaN 6]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

// On a ramp of 1 a step, the last value misses by the steps ahead, and its deviation is their root.
func TestRampHasKnownScores(t *testing.T) {
	ramp := workload.Series{End: 100 * time.Minute}
	for i := range 100 {
		ramp.Times = append(ramp.Times, time.Duration(i)*time.Minute)
		ramp.CPU.Values = append(ramp.CPU.Values, float64(i))
	}
	for ahead, held := range map[float64]float64{1: 1, 3: 1, 4: 0} {
		got, err := Run([]workload.Series{ramp, ramp}, Options{
			Models: []string{"last"}, Resource: "cpu", Band: 0.95, Ahead: time.Duration(ahead)*time.Minute - time.Second,
		})
		if err != nil {
			t.Fatal(err)
		}
		s := got.Scores[0]
		if got.Forecasts != 2*(101-warmUp-int(ahead)) || s.MeanAbsolute != ahead || s.RootMean != ahead || s.Held != held ||
			math.Abs(s.Width-2*1.959964*math.Sqrt(ahead)) > 1e-5 {
			t.Errorf("%g ahead: %+v", ahead, got)
		}
	}
}
