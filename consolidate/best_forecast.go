package consolidate

import (
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/forecast"
)

// band is a forecast of demand, in MIPS or bytes. VMs are taken to vary
// independently, so bands add up.
type band struct {
	mean, variance float64
	// size is the most that the demand can be.
	size float64
}

func (b band) plus(other band) band {
	return band{b.mean + other.mean, b.variance + other.variance, b.size + other.size}
}

func (b band) minus(other band) band {
	return band{b.mean - other.mean, max(b.variance-other.variance, 0), b.size - other.size}
}

// upper returns the demand at a number of deviations above the mean.
func (b band) upper(deviations float64) float64 {
	if upper := b.mean + deviations*math.Sqrt(b.variance); upper < b.size {
		return upper
	}
	return b.size
}

// unlike compares two bands by their variance for each unit of mean, from 0 for the same to 1.
func (b band) unlike(other band) float64 {
	own, others := b.variance*other.mean, other.variance*b.mean
	return math.Abs(own-others) / (own + others + 1e-9)
}

// need is the forecast of a VM, or of all on a host.
type need struct{ cpu, memory band }

// These work in place, since copying a need costs more than its sums.
func (n *need) add(other *need) {
	if n.cpu = n.cpu.plus(other.cpu); other.memory.size != 0 {
		n.memory = n.memory.plus(other.memory)
	}
}

func (n *need) remove(other *need) {
	n.cpu, n.memory = n.cpu.minus(other.cpu), n.memory.minus(other.memory)
}

// outlook is a need at two ranges. Soon is how long it takes to wake a host and
// move a VM, and tells whether to act. Later is how long a packing should last.
type outlook struct{ soon, later need }

func (o *outlook) add(other *outlook) {
	o.soon.add(&other.soon)
	o.later.add(&other.later)
}

func (o *outlook) remove(other *outlook) {
	o.soon.remove(&other.soon)
	o.later.remove(&other.later)
}

// models holds the forecasts of one VM.
type models struct {
	cpu forecast.Seasonal
	// memory is nil until there is a sample of it.
	memory *forecast.Seasonal
	step   time.Duration
	// predicted is the band that was given for the next sample of CPU, and latest
	// the last sample that came.
	predicted band
	latest    float64
	// cooldownUntil is when the VM may next be moved without urgent need.
	cooldownUntil time.Duration
}

func newModels(s *cluster.Snapshot) *models {
	return &models{cpu: *forecast.NewSeasonal(s.Step), step: s.Step}
}

func (m *models) observe(cpu, memory float64) {
	if m.cpu.Observe(cpu); !math.IsNaN(cpu) {
		m.latest = cpu
	}
	if m.memory == nil && !math.IsNaN(memory) {
		m.memory = forecast.NewSeasonal(m.step)
	}
	if m.memory != nil {
		m.memory.Observe(memory)
	}
}

// horizons holds the two ranges of an outlook, in steps.
type horizons struct{ soon, later int }

const (
	// A few samples say little of a VM's spread, and a quiet past does not rule out
	// a burst. So a variance is blended with that of a typical VM at the same load,
	// which weighs as much as priorSamples and never less than leastPrior.
	priorSamples = 10
	leastPrior   = 0.05
	// riseThatLasts is the part of a present rise that a packing allows for, even
	// where the forecast has it fade.
	riseThatLasts = 0.35
)

// typicalVariance is highest at half load, with a deviation of about 0.13 of the VM's size,
// and is not zero even for a VM that is idle or full.
func typicalVariance(share float64) float64 { return 0.05 * (share + 0.07) * (1.07 - share) }

// predict returns the bands of one resource of a VM. With no sample, its size stands in.
func predict(model *forecast.Seasonal, r horizons, size float64) (soon, later band) {
	next, samples := model.Next()
	if samples == 0 {
		whole := band{mean: size, size: size}
		return whole, whole
	}
	prior := leastPrior
	if samples < priorSamples/leastPrior {
		prior = max(priorSamples/float64(priorSamples+samples-1), leastPrior)
	}
	near, far := model.Forecast(r.soon), model.Forecast(r.later)
	peak := max(near.Mean, next)
	return bandOf(peak, near.Deviation, prior, size), bandOf(far.Mean+riseThatLasts*max(peak-far.Mean, 0), far.Deviation, prior, size)
}

func bandOf(share, deviation, prior, size float64) band {
	if !(share > 0 && share < 1) { // The branch is quicker than min and max, as it is seldom taken.
		share = min(max(share, 0), 1)
	}
	variance := prior*typicalVariance(share) + (1-prior)*deviation*deviation
	return band{share * size, variance * size * size, size}
}
