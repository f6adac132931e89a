package forecast

import "math"

// forgetting is the weight that a sample keeps from one step to the next. It halves
// in about 350 steps, so that an error band follows a series whose habits change.
const forgetting = 0.998

// last forecasts the latest sample. Its band is a random walk's: it grows with
// the square root of the time since that sample.
type last struct {
	latest float64
	// squares is the weighted sum of squared changes per step, and weight that of the weights.
	squares, weight float64
	samples, gap    int
}

// Observe takes the next sample. NaN marks a gap.
func (l *last) Observe(sample float64) {
	if missing(sample) {
		l.gap++
		return
	}
	if l.samples > 0 {
		change := sample - l.latest
		l.squares = forgetting*l.squares + change*change/float64(l.gap+1)
		l.weight = forgetting*l.weight + 1
	}
	l.latest, l.gap = sample, 0
	l.samples++
}

// Forecast returns the sample that is a number of steps ahead, where 1 is the next.
func (l *last) Forecast(steps int) Estimate {
	estimate := Estimate{Mean: l.latest, Samples: l.samples}
	if l.weight > 0 {
		estimate.Deviation = math.Sqrt(l.squares / l.weight * (float64(l.gap) + float64(max(steps, 1))))
	}
	return estimate
}

// missing also covers infinities and samples whose squares would overflow a sum.
func missing(sample float64) bool { return !(math.Abs(sample) < 1e100) }
