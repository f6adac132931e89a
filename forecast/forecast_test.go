package forecast_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tonnage/tonnage/forecast"
)

const (
	step = 5 * time.Minute
	day  = 288
)

func build(t testing.TB, name string, samples ...float64) forecast.Model {
	t.Helper()
	model, err := forecast.New(name, step)
	if err != nil {
		t.Fatal(err)
	}
	for _, sample := range samples {
		model.Observe(sample)
	}
	return model
}

// series makes samples from their index and a shock of deviation 1.
func series(n int, next func(i int, shock float64) float64) []float64 {
	random, samples := rand.New(rand.NewPCG(1, 0)), make([]float64, n)
	for i := range samples {
		samples[i] = next(i, random.NormFloat64())
	}
	return samples
}

// score returns the root mean square error over the second half, and how often a 95 % band held.
func score(model forecast.Model, samples []float64, ahead int) (miss, held float64) {
	n := 0.0
	for i, sample := range samples[:len(samples)-ahead] {
		model.Observe(sample)
		if actual := samples[i+ahead]; i >= len(samples)/2 && !math.IsNaN(actual) {
			e := model.Forecast(ahead)
			n, miss = n+1, miss+(e.Mean-actual)*(e.Mean-actual)
			if math.Abs(e.Mean-actual) <= 1.96*e.Deviation {
				held++
			}
		}
	}
	return math.Sqrt(miss / n), held / n
}

func TestErrorsAndBandsMatchTheory(t *testing.T) {
	var x, before, position float64
	second := series(70*day, func(_ int, shock float64) float64 {
		x, before = 0.6*x-0.3*before+shock, x
		return 50 + x
	})
	walk := series(70*day, func(_ int, shock float64) float64 { position += shock; return 1000 + position })
	noise := series(70*day, func(_ int, shock float64) float64 { return 50 + shock })
	holes := series(70*day, func(i int, shock float64) float64 {
		if shock > 1.3 {
			return math.NaN()
		}
		return noise[len(noise)-1-i]
	})
	for _, c := range []struct {
		model, input string
		samples      []float64
		ahead        int
		least, slack float64
	}{
		{"ar", "order 2", second, 1, 1, 0.007},
		{"ar", "order 2", second, 2, math.Hypot(1, 0.6), 0.007},
		{"ar", "noise", noise, 12, 1, 0.007},
		{"ar", "gaps", holes, 1, 1, 0.007},
		{"last", "walk", walk, 1, 1, 0.007},
		{"last", "walk", walk, 9, 3, 0.021},
		{"smoothed", "noise", noise, 1, 1, 0.017},
		{"smoothed", "gaps", holes, 1, 1, 0.017},
		{"seasonal", "noise", noise, 1, 1, 0.017},
		{"seasonal", "gaps", holes, 1, 1, 0.017},
	} {
		miss, held := score(build(t, c.model), c.samples, c.ahead)
		if !(math.Abs(miss/c.least-1) <= c.slack && math.Abs(held-0.95) <= 0.007) {
			t.Errorf("%s on %s, %d ahead: error %.3f against %.3f, band held %.3f", c.model, c.input, c.ahead, miss, c.least, held)
		}
	}
}

func TestSeasonalWinsHoursAheadOnAWeeklyPattern(t *testing.T) {
	samples := series(42*day, func(i int, shock float64) float64 {
		level := 40 + 25*math.Sin(2*math.Pi*float64(i)/day)
		if i/day%7 >= 5 {
			level /= 2
		}
		return level + 2*shock
	})
	seasonal, held := score(build(t, "seasonal"), samples, 36)
	if math.Abs(seasonal-3.0201) > 1e-4 || math.Abs(held-0.9122) > 1e-4 {
		t.Errorf("error %.4f, and the band held %.4f", seasonal, held)
	}
	for _, name := range []string{"last", "smoothed", "ar"} {
		if other, _ := score(build(t, name), samples, 36); !(seasonal < other/2) {
			t.Errorf("error %.2f, against %.2f for %s", seasonal, other, name)
		}
	}
}

func TestNoSamplesAndConstants(t *testing.T) {
	for _, name := range forecast.Names() {
		for _, model := range []forecast.Model{build(t, name), build(t, name, math.NaN(), math.NaN())} {
			if got := model.Forecast(3); got != (forecast.Estimate{}) {
				t.Errorf("%s with no samples: %+v", name, got)
			}
		}
		for _, level := range []float64{0, 0.3, 7e10} {
			model := build(t, name, math.NaN())
			for n := 1; n < 16*day; n++ {
				model.Observe(level)
				if n%5 == 0 {
					model.Observe(math.NaN())
				}
				got := model.Forecast(1 + n%40)
				if !(math.Abs(got.Mean-level) <= 1e-12*level && got.Deviation <= 1e-12*level) || got.Samples != n {
					t.Fatalf("%s after %d samples of %g: %+v", name, n, level, got)
				}
			}
		}
	}
}

func TestRoughSeriesGiveBoundedForecasts(t *testing.T) {
	for input, next := range map[string]func(int, float64) float64{
		"alternating": func(i int, _ float64) float64 { return float64(i % 2) },
		"ramp":        func(i int, _ float64) float64 { return float64(i) / (16 * day) },
		"spikes":      func(_ int, shock float64) float64 { return min(max(shock-2.5, 0), 1) },
		"mostly gaps": func(_ int, shock float64) float64 { return min(math.Sqrt(shock-1), 1) },
		"long gaps":   func(i int, _ float64) float64 { return math.Sqrt(math.Sin(float64(i) / 200)) },
	} {
		for _, name := range forecast.Names() {
			model := build(t, name)
			for i, sample := range series(16*day, next) {
				model.Observe(sample)
				if e := model.Forecast(1 + i%50); !(math.Abs(e.Mean) < 3 && e.Deviation >= 0 && e.Deviation < 10) {
					t.Fatalf("%s on %s, sample %d: %+v", name, input, i, e)
				}
			}
		}
	}
}

func TestLastCountsGapsAsTime(t *testing.T) {
	gap := math.NaN()
	// Changes of 2 in one step and 4 in four are both a variance of 4 a step.
	got := build(t, "last", 1, 3, gap, gap, gap, 7, gap).Forecast(8)
	if got.Mean != 7 || math.Abs(got.Deviation-6) > 1e-12 || got.Samples != 3 {
		t.Errorf("got %+v, want 7 ± 6 from 3 samples", got)
	}
}

func BenchmarkObserve(b *testing.B) {
	samples := series(4096, func(_ int, shock float64) float64 { return 50 + shock })
	for _, name := range forecast.Names() {
		b.Run(name, func(b *testing.B) {
			model := build(b, name)
			for i := 0; b.Loop(); i++ {
				model.Observe(samples[i%len(samples)])
			}
		})
	}
}

func Example() {
	model := forecast.NewAutoregressive()
	for range 100 {
		model.Observe(0.2)
		model.Observe(0.6)
	}
	model.Observe(math.NaN()) // the next 0.2 was lost
	next := model.Forecast(1)
	fmt.Printf("%.1f ± %.1f from %d samples\n", next.Mean, 1.96*next.Deviation, next.Samples)
	// Output: 0.6 ± 0.1 from 200 samples
}
