package shift

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/tonnage/tonnage/workload"
)

const (
	oneDay = 24 * time.Hour
	// The daily pattern follows about patternDays, and each week moves a weekday's own part by weekGain.
	patternDays, weekGain = 14, 0.05
	// A departure from the pattern, such as a windy spell, is expected to halve in this time.
	departureHalfLife = 24 * time.Hour
	// Its latest rise or fall goes on, with this share of its pace left after an hour.
	momentum = 0.3
)

// Forecast is what a policy is shown of a price or a carbon intensity. It serves one goroutine.
type Forecast struct {
	truth *workload.Signal
	seed  uint64
	// deviation is that of the noise.
	deviation float64

	// The past is sampled at each step from next on. Daily and weekly hold a value for each step of
	// their period, and departure is the last sample less both, and rise its last change.
	step, next      time.Duration
	seen            int
	daily, weekly   []float64
	departure, rise float64
}

// NewForecast returns the forecasts of a valid signal. The seed feeds their noise.
func NewForecast(truth *workload.Signal, seed uint64) *Forecast {
	s := &Forecast{truth: truth, seed: seed, step: 15 * time.Minute}
	for _, value := range truth.Values {
		s.deviation += truth.Noise * value / float64(len(truth.Values))
	}
	if t := truth.Times; len(t) > 2 && t[2]-t[1] > s.step && time.Hour%(t[2]-t[1]) == 0 {
		s.step = t[2] - t[1]
	}
	if len(truth.Times) > 1 {
		s.next = truth.Times[1] % s.step // Samples fall where the signal's own do.
	}
	if truth.Earlier != nil {
		s.next += (truth.Earlier.Times[0] - s.next).Truncate(s.step)
	}
	s.daily, s.weekly = make([]float64, oneDay/s.step), make([]float64, 7*oneDay/s.step)
	return s
}

// At returns the value at a time as it is known now, and until when that holds. Now never goes back.
func (s *Forecast) At(now, at time.Duration) (value float64, until time.Duration) {
	truth := s.truth
	if at < 0 {
		return s.sample(at), 0
	}
	switch value, until = truth.At(at); {
	case at <= now, len(truth.Values) < 2 && truth.Earlier == nil:
	case truth.Foreseen && truth.Noise > 0:
		value += s.deviation * rand.New(rand.NewPCG(s.seed, uint64(until)*0x9e3779b97f4a7c15)).NormFloat64()
	case truth.Foreseen, truth.Period > 0 && truth.Period <= 7*oneDay: // A timetable has shown itself before.
	default:
		return s.fromPast(now, at)
	}
	return value, until
}

func (s *Forecast) fromPast(now, at time.Duration) (value float64, until time.Duration) {
	for ; s.next <= now; s.next += s.step {
		s.observe(s.sample(s.next))
	}
	if at < s.next {
		return s.sample(now), s.next
	}
	ahead := int((at - s.next) / s.step)
	if until = s.next + time.Duration(ahead+1)*s.step; s.seen <= len(s.daily) {
		return s.sample(now), until
	}
	slot, left := s.seen+ahead, math.Exp2(-float64(until-s.next)/float64(departureHalfLife))
	pace := math.Pow(momentum, s.step.Hours())
	departure := s.departure + s.rise*pace*(1-math.Pow(pace, float64(ahead+1)))/(1-pace)
	return s.daily[slot%len(s.daily)] + s.weekly[slot%len(s.weekly)] + float64(left*departure), until
}

func (s *Forecast) sample(at time.Duration) (value float64) {
	if at < 0 && s.truth.Earlier != nil {
		value, _ = s.truth.Earlier.At(at)
	} else {
		value, _ = s.truth.At(max(at, 0))
	}
	return value
}

func (s *Forecast) observe(sample float64) {
	daily, weekly, days := &s.daily[s.seen%len(s.daily)], &s.weekly[s.seen%len(s.weekly)], s.seen/len(s.daily)
	if days > 0 {
		departure := sample - *daily - *weekly
		s.departure, s.rise = departure, departure-s.departure
		*weekly += weekGain * s.departure
	}
	*daily += (sample - *daily) / float64(min(days+1, patternDays))
	s.seen++
}
