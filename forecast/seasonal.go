package forecast

import (
	"math"
	"time"
)

const (
	day = 24 * time.Hour
	// maxPersistence keeps a departure from the mean from lasting for ever.
	maxPersistence = 0.98
)

// Seasonal forecasts a daily and a weekly pattern, a smoothed mean of what they
// leave, and the latest departure from that mean, fading as fast as past ones
// did. A pattern counts only as far as it has proved right, so with under a day
// of history, or a series that has none, it is left out.
type Seasonal struct {
	rest Smoothed
	// departure is how far the latest sample was from the mean, and covariance
	// relates each departure to the one before.
	departure, covariance float64
	// gap counts the steps since that sample.
	gap int

	// seen counts samples and gaps. A slot of the pattern is an hour, or a step if that is longer.
	seen, slot    int
	slotsPerStep  float64
	slotSum       float64
	slotSamples   int
	slotsPerDay   int
	daily, weekly pattern
}

// NewSeasonal returns a model for samples that are a step apart.
func NewSeasonal(step time.Duration) *Seasonal {
	slotsPerDay := int(min(max(day/max(step, 1), 1), 24))
	return &Seasonal{
		rest: *NewSmoothed(step), slotsPerDay: slotsPerDay,
		slotsPerStep: min(float64(step)*float64(slotsPerDay)/float64(day), 1),
	}
}

// Observe implements [Model].
func (s *Seasonal) Observe(sample float64) {
	if missing(sample) {
		s.gap++
	} else {
		s.departure, s.gap = s.departure*s.lasting(s.gap), 0
		s.slotSum, s.slotSamples = s.slotSum+sample, s.slotSamples+1
		rest := sample - s.patternAt(s.seen)
		if s.rest.samples > 0 {
			s.covariance += weight(s.rest.varianceRate, s.rest.samples) * ((rest-s.rest.mean)*s.departure - s.covariance)
		}
		s.rest.Observe(rest)
		s.departure = rest - s.rest.mean
	}
	s.seen++
	if (float64(s.seen)+0.5)*s.slotsPerStep >= float64(s.slot+1) {
		s.closeSlot()
	}
}

// closeSlot teaches the patterns the mean of the slot that has ended.
func (s *Seasonal) closeSlot() {
	mean := math.NaN()
	if s.slotSamples > 0 {
		mean = s.slotSum / float64(s.slotSamples)
	}
	before := s.patternAt(s.seen)
	left := s.daily.learn(s.slot, s.slotsPerDay, mean)
	if s.slot >= s.slotsPerDay {
		s.weekly.learn(s.slot-s.slotsPerDay, 7*s.slotsPerDay, left)
	}
	s.slot, s.slotSum, s.slotSamples = s.slot+1, 0, 0
	// What the patterns now explain, the mean no longer has to.
	if s.rest.samples > 0 {
		s.rest.mean -= s.patternAt(s.seen) - before
	}
}

func (s *Seasonal) patternAt(sample int) float64 {
	if s.daily.trust == 0 && s.weekly.trust == 0 {
		return 0
	}
	position := (float64(sample)+0.5)*s.slotsPerStep - 0.5
	return s.daily.at(position) + s.weekly.at(position-float64(s.slotsPerDay))
}

// lasting returns the part of a departure that is left after some steps.
func (s *Seasonal) lasting(steps int) float64 {
	var persistence float64
	if steps > 0 && s.covariance > 0 && s.rest.variance > 0 {
		persistence = min(s.covariance/s.rest.variance, maxPersistence)
	}
	// Squaring is several times faster than math.Pow, and this runs for every VM.
	left := 1.0
	for ; steps > 0; persistence, steps = persistence*persistence, steps/2 {
		if steps%2 == 1 {
			left *= persistence
		}
	}
	return left
}

// Forecast implements [Model].
func (s *Seasonal) Forecast(steps int) Estimate {
	if s.rest.samples == 0 {
		return Estimate{}
	}
	lasting := s.lasting(s.gap + steps)
	return Estimate{
		Mean:      s.patternAt(s.seen+steps-1) + s.rest.mean + lasting*s.departure,
		Deviation: math.Sqrt(s.rest.variance * (1 - lasting*lasting)),
		Samples:   s.rest.samples,
	}
}
