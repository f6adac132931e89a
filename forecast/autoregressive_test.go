package forecast

import (
	"math"
	"math/rand/v2"
	"testing"
)

// fitted feeds a model an autoregressive series around 50 whose shocks have deviation 1.
func fitted(seed uint64, samples int, first, second float64) *autoregressive {
	random, model := rand.New(rand.NewPCG(seed, 0)), new(autoregressive)
	x, before := 0.0, 0.0
	for range samples {
		x, before = first*x+second*before+random.NormFloat64(), x
		model.Observe(50 + x)
	}
	return model
}

// AIC takes too many terms in about 3 of 10 long series, and too few in none.
func TestAutoregressiveRecoversItsSource(t *testing.T) {
	const runs = 200
	for _, want := range []fit{{order: 0}, {order: 1, terms: lags{0.8}}, {order: 2, terms: lags{0.6, -0.3}}} {
		var right, first, second, variance float64
		for seed := range uint64(runs) {
			got := fitted(seed, 2000, want.terms[0], want.terms[1]).solve()
			if got.order < want.order {
				t.Errorf("seed %d: order %d for a series of order %d", seed, got.order, want.order)
			}
			if got.order == want.order {
				right++
			}
			first, second, variance = first+got.terms[0]/runs, second+got.terms[1]/runs, variance+got.variance/runs
		}
		if right < 0.67*runs || math.Abs(first-want.terms[0]) > 0.003 || math.Abs(second-want.terms[1]) > 0.005 || math.Abs(variance-1) > 0.009 {
			t.Errorf("%+v: order right in %.0f runs, terms %.3f and %.3f, variance %.3f", want, right, first, second, variance)
		}
	}
}

func TestAutoregressiveFollowsTheClosedFormOfOrderOne(t *testing.T) {
	model := new(autoregressive)
	model.Observe(10)
	model.fit, model.fitted = fit{mean: -4, variance: 9, order: 1, terms: lags{0.5}}, true
	for gap := range 3 {
		for i := range 20 {
			decay := math.Pow(0.5, float64(gap+i+1))
			wantMean, wantDeviation := 6+4*decay, 3*math.Sqrt((1-decay*decay)/0.75)
			got := model.Forecast(i + 1)
			if math.Abs(got.Mean-wantMean) > 1e-12 || math.Abs(got.Deviation-wantDeviation) > 1e-12 {
				t.Errorf("gap %d, %d ahead: %+v, want %g ± %g", gap, i+1, got, wantMean, wantDeviation)
			}
		}
		model.Observe(math.NaN())
	}
}

func BenchmarkAutoregressiveObserveAndForecast(b *testing.B) {
	model, random := fitted(1, 300, 0.6, -0.3), rand.New(rand.NewPCG(1, 0))
	for b.Loop() {
		model.Observe(50 + random.Float64())
		model.Forecast(1)
	}
}
