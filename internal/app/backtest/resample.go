package backtest

import (
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/workload"
)

// A trace may span this many steps for each of its samples, plus spareSteps.
const (
	stepsPerSample = 20
	spareSteps     = 10_000_000
)

func samplesOf(s workload.Series, resource string) workload.Samples {
	if resource == "memory" {
		return s.Memory
	}
	return s.CPU
}

func unitOf(series []workload.Series, resource string) (string, error) {
	var inShares, inAmounts []string
	for _, s := range series {
		switch samples := samplesOf(s, resource); {
		case len(samples.Values) == 0:
		case samples.Absolute:
			inAmounts = append(inAmounts, s.Name)
		default:
			inShares = append(inShares, s.Name)
		}
	}
	switch {
	case inShares == nil && inAmounts == nil:
		return "", fault.Inputf("no %s samples to test", resource)
	case inAmounts == nil:
		return "share", nil
	case inShares != nil:
		return "", fault.Inputf("the %s of %q is a share and that of %q an amount; give all VMs one unit", resource, inShares[0], inAmounts[0])
	case resource == "memory":
		return "bytes", nil
	}
	return "cores", nil
}

// usualStep is the median length of the series' last samples, which readers set to each one's usual step.
func usualStep(series []workload.Series) time.Duration {
	var steps []time.Duration
	for _, s := range series {
		steps = append(steps, s.End-s.Times[len(s.Times)-1])
	}
	slices.Sort(steps)
	return steps[len(steps)/2]
}

// checkLength refuses a trace that would be nearly all gaps.
func checkLength(series []workload.Series, step time.Duration) error {
	steps, samples := 0.0, 0
	for _, s := range series {
		steps += float64((s.Times[len(s.Times)-1] - s.Times[0]) / step)
		samples += len(s.Times)
	}
	if steps > float64(stepsPerSample*samples+spareSteps) {
		return fault.Inputf("%d samples are spread over %.0f steps of %s; choose a longer step", samples, steps, step)
	}
	return nil
}

// resample averages the samples nearest to each step. A step with none is NaN, not
// the previous value, since an invented sample would be easy to forecast.
func resample(times []time.Duration, values []float64, step time.Duration) []float64 {
	even := make([]float64, 0, len(values))
	count := 0.0
	for i, value := range values {
		at := int(math.Round(float64(times[i]-times[0]) / float64(step)))
		for len(even) < at {
			even = append(even, math.NaN())
		}
		if len(even) == at {
			even, count = append(even, 0), 0
		}
		count++
		even[at] += (value - even[at]) / count
	}
	return even
}
