package sweep

import (
	"math"
	"math/rand/v2"
	"testing"
)

// pooledOver makes the results of two policies on some traces, from a value for each run.
func pooledOver(traces, seeds int, value func(trace, seed, policy int) float64) Results {
	r := Results{Figures: []string{"x"}}
	r.Policies, r.Seeds, r.Pool = []string{"a", "b"}, make([]uint64, seeds), []string{"usage"}
	r.Axes = []Axis{{Key: "usage"}}
	for trace := range traces {
		r.Axes[0].Values = append(r.Axes[0].Values, string(rune('a'+trace)))
		for i := range 2 * seeds {
			r.Rows = append(r.Rows, Row{Values: []float64{value(trace, i/2, i%2)}})
		}
	}
	r.summarise()
	return r
}

// Student's own data on sleep give 1.58 ± 0.8798858 and p = 0.0028329. More seeds, or
// each patient listed twice, must not make that look surer.
func TestPairedTestIsStudentsHoweverOftenRunsRepeat(t *testing.T) {
	sleep := [2][10]float64{{0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2}, {1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4}}
	for _, c := range []struct{ traces, seeds int }{{10, 1}, {10, 7}, {20, 2}} {
		r := pooledOver(c.traces, c.seeds, func(trace, _, policy int) float64 { return sleep[policy][trace%10] })
		e := r.Differences[0].Estimates["x"]
		if len(r.Summary) != 2 || e.N != 10 || math.Abs(e.Mean-1.58) > 1e-12 || math.Abs(*e.Margin-0.8798858) > 1e-6 || math.Abs(*e.P-0.0028329) > 1e-7 {
			t.Errorf("%+v: n %d, %v ± %v, p %v", c, e.N, e.Mean, *e.Margin, *e.P)
		}
	}
	if e := pooledOver(1, 9, func(_, _, policy int) float64 { return float64(policy) }).Differences[0].Estimates["x"]; e.P != nil {
		t.Errorf("one deterministic run, repeated, has p = %v", *e.P)
	}
}

// The policies are equal on average but differ by trace, which a test of all runs would take for an effect.
func TestFalseAlarmsAreOneInTwenty(t *testing.T) {
	const trials = 2000
	random, alarms := rand.New(rand.NewPCG(1, 2)), 0
	for range trials {
		effect := [4]float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}
		r := pooledOver(4, 10, func(trace, _, policy int) float64 { return effect[trace]*float64(policy) + random.NormFloat64()/5 })
		if *r.Differences[0].Estimates["x"].P < 0.05 {
			alarms++
		}
	}
	if alarms < 70 || alarms > 130 { // three deviations about 100
		t.Errorf("%d alarms in %d trials", alarms, trials)
	}
}

func TestHolmWorkedByHand(t *testing.T) {
	p := []float64{0.01, 0.04, 0.03, 0.005, 0.9, 0.6}
	holm([]*float64{&p[0], &p[1], &p[2], &p[3], &p[4], &p[5]})
	for i, want := range []float64{0.05, 0.12, 0.12, 0.03, 1, 1} {
		if math.Abs(p[i]-want) > 1e-12 {
			t.Errorf("got %v", p)
		}
	}
}
