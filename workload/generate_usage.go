package workload

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/large"
)

const (
	day = 24 * time.Hour

	// The shape of an office's load. These are chosen to be plausible, and fitted to no trace.
	busiestHour  = 14.0             // hours after midnight
	hourSpread   = 2.0              // hours; the standard deviation of the VMs' busiest hours
	weekendLevel = 0.7              // of a weekday's demand
	noiseMemory  = 30 * time.Minute // in which noise in CPU fades to 1/e
	burstLength  = 20 * time.Minute // on average
	driftMemory  = 12 * time.Hour   // in which drift in memory fades to 1/e
	driftSize    = 0.1              // its standard deviation, as a part of the VM's level

	// maxBursts is the most a day. With more, a VM would hardly ever be out of one.
	maxBursts = 100
	// mostHeld is the most samples, of 8 bytes, that a simulation is handed whole.
	mostHeld = 2_000_000
)

// DayNight describes VMs that are busy by day and quiet by night and at
// weekends, each with a level and a busiest hour of its own. Time starts at
// midnight before a Monday. Start from [DefaultDayNight]: here zero means none.
type DayNight struct {
	VMs int
	// Duration is the time covered, and Step the time between samples.
	Duration, Step time.Duration
	// Mean is the VMs' mean share of their CPU on a weekday, before bursts and
	// before demand is cut off at the VM's size.
	Mean float64
	// Swing is how far the day rises above a VM's level and the night falls
	// below it, as a part of that level, from 0 to 1.
	Swing float64
	// Noise is the standard deviation of a VM's demand around its daily curve, as
	// a part of that curve, from 0 to 1. It fades over about half an hour.
	Noise float64
	// Bursts is how many times a day a VM's demand jumps, for 20 minutes on average.
	Bursts float64
	// Memory is the VMs' mean share of their memory, which drifts over hours.
	// With zero the series have no memory.
	Memory float64
}

// DefaultDayNight returns a day of 100 VMs that use a quarter of their CPU.
func DefaultDayNight() DayNight {
	return DayNight{VMs: 100, Duration: day, Step: 5 * time.Minute, Mean: 0.25, Swing: 0.6, Noise: 0.2, Bursts: 0.5}
}

// Generate returns a series of shares for each VM, sorted by name. A longer
// Duration only adds samples, and more VMs leave the values of the first ones alone.
func (d DayNight) Generate(seed uint64) ([]Series, error) {
	if err := d.validate(maxSamples); err != nil {
		return nil, err
	}
	series := d.streams(seed)
	for i := range series {
		series[i].CPU.hold(len(series[i].Times))
		series[i].Memory.hold(len(series[i].Times))
	}
	return series, nil
}

// Stream is [DayNight.Generate] for a simulation. Where the values would take much memory,
// each series has a [Samples.Stream] of them instead.
func (d DayNight) Stream(seed uint64) ([]Series, error) {
	if err := d.validate(maxStreamed); err != nil {
		return nil, err
	}
	if d.samples()*int64(d.VMs) <= mostHeld {
		return d.Generate(seed)
	}
	return d.streams(seed), nil
}

func (d DayNight) streams(seed uint64) []Series {
	times := make([]time.Duration, d.samples())
	for i := range times {
		times[i] = time.Duration(i) * d.Step
	}
	fleet, digits := &struct {
		DayNight
		seed  uint64
		clock []dial
	}{d, seed, dials(times)}, len(strconv.Itoa(d.VMs-1))
	series := large.Make[Series](d.VMs, d.VMs)
	for i := range series {
		s := &series[i]
		*s = Series{Name: fmt.Sprintf("vm-%0*d", digits, i), Times: times, End: d.Duration}
		s.CPU.Stream = func() func([]float64) { return fleet.cpu(fleet.clock, stream(fleet.seed, "cpu", i)).fill }
		if d.Memory > 0 {
			s.Memory.Stream = func() func([]float64) { return fleet.memory(stream(fleet.seed, "memory", i)) }
		}
	}
	return series
}

// hold turns a stream of some samples into values.
func (s *Samples) hold(samples int) {
	if s.Stream != nil {
		s.Values = make([]float64, samples)
		s.Stream()(s.Values)
		s.Stream = nil
	}
}

func (d DayNight) samples() int64 { return int64((d.Duration-1)/d.Step) + 1 }

func (d DayNight) validate(limit int) error {
	switch {
	case d.VMs < 1 || d.VMs > maxVMs:
		return fault.Inputf("the count of VMs must be from 1 to %d, not %d", maxVMs, d.VMs)
	case d.Duration <= 0 || d.Duration > maxSpan:
		return fault.Inputf("the duration must be above 0 and at most %d years", maxYears)
	case d.Step <= 0:
		return fault.Inputf("the step between samples must be above 0")
	case d.samples() > int64(limit/d.VMs):
		return fault.Inputf("%d VMs with %d samples each pass the limit of %d samples: use a longer step, a shorter duration or fewer VMs",
			d.VMs, d.samples(), limit)
	case !(d.Bursts >= 0 && d.Bursts <= maxBursts):
		return fault.Inputf("bursts must be from 0 to %d a day, not %g", maxBursts, d.Bursts)
	}
	names := [...]string{"mean", "swing", "noise", "memory"}
	for i, share := range [...]float64{d.Mean, d.Swing, d.Noise, d.Memory} {
		if !(share >= 0 && share <= 1) {
			return fault.Inputf("%s must be from 0 to 100%%, not %g%%", names[i], 100*share)
		}
	}
	return nil
}

// dial is a time in hours, and as the hand of a 24-hour clock. Its cosine against a VM's busiest
// hour then takes two products.
type dial struct{ hour, cos, sin float64 }

func dialAt(hour float64) dial {
	sin, cos := math.Sincos(2 * math.Pi * hour / 24)
	return dial{hour, cos, sin}
}

func dials(times []time.Duration) []dial {
	clock := make([]dial, len(times))
	for i, t := range times {
		clock[i] = dialAt(t.Hours())
	}
	return clock
}

// officeCPU draws one VM's CPU.
type officeCPU struct {
	*DayNight
	// clock holds the times that are still to come.
	clock []dial
	level float64
	peak  dial
	noise redNoise
	burst bursts
}

func (d *DayNight) cpu(clock []dial, r *rand.Rand) *officeCPU {
	c := &officeCPU{DayNight: d, clock: clock, level: levelAround(d.Mean, r)}
	c.peak = dialAt(busiestHour + hourSpread*r.NormFloat64())
	c.noise, c.burst = newRedNoise(d.Step, noiseMemory, r), bursts{perHour: d.Bursts / 24, random: r}
	c.burst.next()
	return c
}

func (c *officeCPU) fill(values []float64) {
	for i, now := range c.clock[:len(values)] {
		curve := c.level * (1 + c.Swing*(now.cos*c.peak.cos+now.sin*c.peak.sin))
		// Each VM's weekend starts in its own quietest hour, so the fleet has no cliff.
		if hours := now.hour - c.peak.hour + 12; hours >= 4*24 && int(hours/24)%7 >= 5 {
			curve *= weekendLevel
		}
		values[i] = clampShare(curve*(1+c.Noise*c.noise.next()) + c.burst.at(now.hour))
	}
	c.clock = c.clock[len(values):]
}

func (d *DayNight) memory(r *rand.Rand) (fill func([]float64)) {
	level := levelAround(d.Memory, r)
	drift := newRedNoise(d.Step, driftMemory, r)
	return func(values []float64) {
		for i := range values {
			values[i] = clampShare(level * (1 + driftSize*drift.next()))
		}
	}
}

// levelAround draws a share with the given mean. As in real fleets, many VMs
// lie a little below the mean and a few well above it.
func levelAround(mean float64, r *rand.Rand) float64 {
	skew := (r.ExpFloat64()+r.ExpFloat64())/2 - 1
	return clampShare(mean + 0.7*min(mean, 1-mean)*skew)
}

// clampShare branches, which is quicker than min and max since it seldom has to clamp.
func clampShare(x float64) float64 {
	if x > 0 && x < 1 {
		return x
	}
	return min(max(x, 0), 1)
}

// redNoise has a mean of 0 and a deviation of 1, and forgets its past at
// the same pace whatever the step (an Ornstein-Uhlenbeck process).
type redNoise struct {
	value, kept, fresh float64
	random             *rand.Rand
}

func newRedNoise(step, memory time.Duration, r *rand.Rand) redNoise {
	kept := math.Exp(-float64(step) / float64(memory))
	return redNoise{value: r.NormFloat64(), kept: kept, fresh: math.Sqrt(1 - kept*kept), random: r}
}

func (w *redNoise) next() float64 {
	w.value = w.kept*w.value + w.fresh*w.random.NormFloat64()
	return w.value
}

// bursts holds the burst that is under way or comes next. Times are in hours.
type bursts struct {
	perHour            float64
	start, end, height float64
	random             *rand.Rand
}

func (b *bursts) next() {
	b.start += Exponential.draw(b.random) / math.Abs(b.perHour) // never, at a rate of 0 or -0
	b.end = b.start + b.random.ExpFloat64()*burstLength.Hours()
	b.height = 0.2 + 0.4*b.random.Float64()
}

// at returns the share of the VM that a burst adds. Hours must not go back.
func (b *bursts) at(hour float64) float64 {
	for b.end <= hour {
		b.next()
	}
	if hour < b.start {
		return 0
	}
	return b.height
}
