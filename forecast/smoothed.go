package forecast

import (
	"math"
	"time"
)

// How far back the smoothed mean and its variance look.
const (
	meanMemory     = 90 * time.Minute
	varianceMemory = 8 * time.Hour
)

// Smoothed forecasts an exponentially weighted mean, with the spread of the
// samples around it as its band.
type Smoothed struct {
	meanRate, varianceRate float64
	samples                int
	mean, variance         float64
}

// NewSmoothed returns a model for samples that are a step apart.
func NewSmoothed(step time.Duration) *Smoothed {
	rate := func(memory time.Duration) float64 { return min(max(float64(step)/float64(memory), 1e-4), 0.5) }
	return &Smoothed{meanRate: rate(meanMemory), varianceRate: rate(varianceMemory)}
}

// Observe implements [Model].
func (s *Smoothed) Observe(sample float64) {
	if missing(sample) {
		return
	}
	s.samples++
	miss := sample - s.mean
	if s.samples > 1 {
		s.variance += weight(s.varianceRate, s.samples-1) * (miss*miss - s.variance)
	}
	s.mean += weight(s.meanRate, s.samples) * miss
}

// weight makes a young average a plain one, so that the first sample does not linger.
func weight(rate float64, samples int) float64 {
	if float64(samples)*rate >= 1 {
		return rate
	}
	return 1 / float64(samples)
}

// Forecast implements [Model].
func (s *Smoothed) Forecast(int) Estimate {
	return Estimate{Mean: s.mean, Deviation: math.Sqrt(s.variance), Samples: s.samples}
}
