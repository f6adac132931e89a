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
	// persistence is the part of a departure that is left after one step.
	persistence float64
	// gap counts the steps since that sample.
	gap int

	// seen counts samples and gaps. A slot of the pattern is an hour, or a step if that is longer.
	seen, slot   int
	slotsPerStep float64
	slotSum      float64
	slotSamples  int32
	slotsPerDay  uint8
	// trusted says that a pattern counts. Until one does, a sample touches no more memory than this.
	trusted bool
	// patterns is nil until a slot has ended.
	*patterns
}

type patterns struct{ daily, weekly pattern }

// NewSeasonal returns a model for samples that are a step apart.
func NewSeasonal(step time.Duration) *Seasonal {
	slotsPerDay := uint8(min(max(day/max(step, 1), 1), 24))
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
		s.departure, s.persistence = rest-s.rest.mean, 0
		if s.covariance > 0 && s.rest.variance > 0 {
			s.persistence = min(s.covariance/s.rest.variance, maxPersistence)
		}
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
	before, perDay := s.patternAt(s.seen), int(s.slotsPerDay)
	if s.patterns == nil {
		s.patterns = &patterns{daily: pattern{slots: make([]float32, 0, perDay)}}
	}
	left := s.daily.learn(s.slot, perDay, mean)
	if s.slot >= perDay {
		s.weekly.learn(s.slot-perDay, 7*perDay, left)
	}
	s.trusted = s.daily.trust != 0 || s.weekly.trust != 0
	s.slot, s.slotSum, s.slotSamples = s.slot+1, 0, 0
	// What the patterns now explain, the mean no longer has to.
	if s.rest.samples > 0 {
		s.rest.mean -= s.patternAt(s.seen) - before
	}
}

func (s *Seasonal) patternAt(sample int) float64 {
	if !s.trusted {
		return 0
	}
	return s.trustedPatternAt(sample)
}

func (s *Seasonal) trustedPatternAt(sample int) float64 {
	position := (float64(sample)+0.5)*s.slotsPerStep - 0.5
	return s.daily.at(position) + s.weekly.at(position-float64(s.slotsPerDay))
}

// lasting returns the part of a departure that is left after some steps.
func (s *Seasonal) lasting(steps int) float64 {
	// Squaring is several times faster than math.Pow, and this runs for every VM.
	left := 1.0
	for persistence := s.persistence; steps > 0; persistence, steps = persistence*persistence, steps>>1 {
		if steps&1 == 1 {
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

// Next is the mean of Forecast(1), and the number of samples that it rests on.
func (s *Seasonal) Next() (mean float64, samples int) {
	return s.patternAt(s.seen) + s.rest.mean + s.lasting(s.gap+1)*s.departure, s.rest.samples
}
