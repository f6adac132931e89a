package shift_test

import (
	"math"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/shift"
	"github.com/tonnage/tonnage/workload"
)

func hourlySignal(hours int, value func(hour int) float64) *workload.Signal {
	s := new(workload.Signal)
	for hour := range hours {
		s.Times, s.Values = append(s.Times, time.Duration(hour)*time.Hour), append(s.Values, value(hour))
	}
	return s
}

func TestThePastGivesTheDailyPatternAndNothingOfTheFuture(t *testing.T) {
	const now = 100
	daily := func(hour int) float64 { return float64(hour % 24) }
	s := shift.NewForecast(hourlySignal(200, func(hour int) float64 { return daily(hour) + 1000*float64(max(hour-now, 0)) }), 1)
	for hour := now - 2; hour < 150; hour++ {
		at := time.Duration(hour) * time.Hour
		if value, until := s.At(now*time.Hour, at); math.Abs(value-daily(hour)) > 1e-9 || until != at+time.Hour {
			t.Fatalf("hour %d: got %g until %v", hour, value, until)
		}
	}
}

func TestNoiseIsAShareOfTheMeanAndStaysAsItWasDrawn(t *testing.T) {
	truth := hourlySignal(5000, func(int) float64 { return 200 })
	truth.Foreseen, truth.Noise = true, 0.05
	s, squares := shift.NewForecast(truth, 1), 0.0
	for _, at := range truth.Times[1:] {
		value, _ := s.At(0, at)
		if again, _ := s.At(1, at+time.Minute); again != value {
			t.Fatalf("at %v, %g became %g", at, value, again)
		}
		squares += (value - 200) * (value - 200)
	}
	if deviation := math.Sqrt(squares / 4999); math.Abs(deviation-10) > 0.3 {
		t.Errorf("the deviation is %g", deviation)
	}
}
