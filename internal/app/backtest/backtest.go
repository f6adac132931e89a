// Package backtest replays a usage trace through forecast models and scores each
// forecast against the sample that came.
package backtest

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/forecast"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/workload"
)

// warmUp is how many samples of a series a model sees before it is scored.
const warmUp = 12

// Options says what to test.
type Options struct {
	// Models is empty for all of them.
	Models []string
	// Resource is "cpu" or "memory".
	Resource string
	// Step is 0 for the trace's usual step. Ahead is rounded up to whole steps, and at least one.
	Step, Ahead time.Duration
	// Band is the share of samples that the error band should hold.
	Band float64
}

// Result holds the scores, the least root mean square error first.
type Result struct {
	Resource string `json:"resource"`
	// Unit is "share" of the VM's size, "cores" or "bytes".
	Unit         string  `json:"unit"`
	StepSeconds  float64 `json:"step_s"`
	AheadSeconds float64 `json:"ahead_s"`
	Band         float64 `json:"band"`
	// VMs and Forecasts count what was scored, and Unscored the VMs with too few samples.
	VMs       int     `json:"vms"`
	Unscored  int     `json:"vms_unscored"`
	Forecasts int     `json:"forecasts"`
	Scores    []Score `json:"models"`
}

// Score is how one model did over all forecasts.
type Score struct {
	Model        string  `json:"model"`
	MeanAbsolute float64 `json:"mean_absolute_error"`
	RootMean     float64 `json:"root_mean_square_error"`
	Held         float64 `json:"band_held"`
	Width        float64 `json:"band_width"`
}

// tally sums over the forecasts of one model.
type tally struct {
	count, held              int
	absolute, squares, width float64
}

// Check finds the mistakes in the options that need no trace, and tidies their names.
func (o *Options) Check() error {
	o.Resource = strings.ToLower(o.Resource)
	switch {
	case o.Resource != "cpu" && o.Resource != "memory":
		return fault.Inputf("unknown resource %q; choose from cpu, memory", o.Resource)
	case !(o.Band > 0 && o.Band < 1):
		return fault.Inputf("the band must be above 0%% and below 100%%, such as 95%%")
	case o.Step < 0 || o.Ahead < 0:
		return fault.Inputf("the step and the time ahead cannot be negative")
	}
	var models []string
	for _, name := range o.Models {
		if name = strings.ToLower(strings.TrimSpace(name)); name == "" || slices.Contains(models, name) {
			continue
		}
		if _, err := forecast.New(name, time.Hour); err != nil {
			return err
		}
		models = append(models, name)
	}
	if o.Models = models; models == nil {
		o.Models = forecast.Names()
	}
	return nil
}

// Run scores every model on the same samples, on all cores.
func Run(series []workload.Series, o Options) (Result, error) {
	if err := o.Check(); err != nil {
		return Result{}, err
	}
	unit, err := unitOf(series, o.Resource)
	if err != nil {
		return Result{}, err
	}
	step := cmp.Or(o.Step, usualStep(series))
	if err := checkLength(series, step); err != nil {
		return Result{}, err
	}
	ahead := int(max(o.Ahead-1, 0)/step) + 1
	deviations := math.Sqrt2 * math.Erfinv(o.Band)
	tallies := make([][]tally, len(series))
	err = parallel.Each(len(series), func(i int) error {
		samples := resample(series[i].Times, samplesOf(series[i], o.Resource).Values, step)
		for _, name := range o.Models {
			model, err := forecast.New(name, step)
			if err != nil {
				return err
			}
			tallies[i] = append(tallies[i], replay(model, samples, ahead, deviations))
		}
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	result := Result{
		Resource: o.Resource, Unit: unit, Band: o.Band,
		StepSeconds: step.Seconds(), AheadSeconds: float64(ahead) * step.Seconds(),
	}
	if result.score(o.Models, tallies); result.Forecasts == 0 {
		return Result{}, fault.Inputf("too short to test: a VM needs %d samples %s apart to learn from, and another %d steps later", warmUp, step, ahead)
	}
	return result, nil
}

// replay scores a model whose band reaches a number of deviations to each side.
func replay(model forecast.Model, samples []float64, ahead int, deviations float64) (t tally) {
	seen := 0
	for i, sample := range samples[:max(len(samples)-ahead, 0)] {
		model.Observe(sample)
		if !math.IsNaN(sample) {
			seen++
		}
		actual := samples[i+ahead]
		if seen < warmUp || math.IsNaN(actual) {
			continue
		}
		estimate := model.Forecast(ahead)
		miss, reach := math.Abs(actual-estimate.Mean), deviations*estimate.Deviation
		t.count++
		t.absolute += miss
		t.squares += miss * miss
		t.width += 2 * reach
		// Rounding must not put a constant series outside its band of no width.
		if miss <= reach+1e-12*math.Abs(actual) {
			t.held++
		}
	}
	return t
}

// score adds up in the order of the series, so the number of cores cannot change a digit.
func (r *Result) score(models []string, tallies [][]tally) {
	for _, ofVM := range tallies {
		r.Forecasts += ofVM[0].count
		r.VMs += min(ofVM[0].count, 1)
	}
	r.Unscored = len(tallies) - r.VMs
	n := float64(r.Forecasts)
	for m, name := range models {
		var sum tally
		for _, ofVM := range tallies {
			sum.held += ofVM[m].held
			sum.absolute += ofVM[m].absolute
			sum.squares += ofVM[m].squares
			sum.width += ofVM[m].width
		}
		r.Scores = append(r.Scores, Score{name, sum.absolute / n, math.Sqrt(sum.squares / n), float64(sum.held) / n, sum.width / n})
	}
	slices.SortStableFunc(r.Scores, func(a, b Score) int { return cmp.Compare(a.RootMean, b.RootMean) })
}
