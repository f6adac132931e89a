package sim

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// readAhead is how many samples of a series are taken at once: one line of the processor's cache.
const readAhead = 8

// player plays a VM's usage series. Players lie side by side in the order of their VMs, whereas
// reading one sample of each series would miss the cache every time.
type player struct {
	series *workload.Series
	// times is that of the series.
	times []time.Duration
	// sample is the one that holds now.
	sample int32
	batch  bool
	// memory is nil unless the series has it.
	memory *track
	cpu    track
}

// track holds the next samples of one resource.
type track struct {
	// fill is nil unless the samples are a stream.
	fill func([]float64)
	// scale is the amount that a sample of 1 stands for.
	scale float64
	ahead [readAhead]float64
}

func newPlayer(spec *VM) player {
	u := spec.Usage
	p := player{series: u, times: u.Times, batch: u.Batch, cpu: newTrack(&u.CPU, spec.Size[cluster.CPU], cluster.Core)}
	if !u.Memory.Empty() {
		p.memory = new(newTrack(&u.Memory, spec.Size[cluster.Memory], 1))
	}
	return p
}

func newTrack(samples *workload.Samples, size, unit int64) track {
	if samples.Absolute {
		size = unit
	}
	return track{scale: float64(size)}
}

// read takes some samples from one on. A stream is read in order, from its first.
func (t *track) read(samples *workload.Samples, from, count int) {
	switch {
	case t.fill != nil: // This spares a look at the series.
	case samples.Stream != nil:
		t.fill = samples.Stream()
	default:
		copy(t.ahead[:], samples.Values[from:])
		return
	}
	t.fill(t.ahead[:count])
}

// load has a VM ask for the present sample, and returns when that ends by the series' own times.
func (p *player) load(v *vm) (end time.Duration) {
	slot := uint(p.sample) % readAhead
	if slot == 0 {
		from, count := int(p.sample), min(readAhead, len(p.times)-int(p.sample))
		if p.cpu.read(&p.series.CPU, from, count); p.memory != nil {
			p.memory.read(&p.series.Memory, from, count)
		}
	}
	if v.load = p.cpu.amount(p.cpu.ahead[slot]); p.memory != nil {
		v.memoryPool.asked = p.memory.amount(p.memory.ahead[slot])
	}
	if p.goesOn() {
		return p.times[p.sample+1]
	}
	return p.series.End
}

// goesOn reports whether another sample follows the present one.
func (p *player) goesOn() bool { return int(p.sample)+1 < len(p.times) }

// amount turns a sample into millionths of a core, or bytes.
func (t *track) amount(sample float64) int64 {
	if amount := sample*t.scale + 0.5; amount > 0 {
		return int64(min(amount, maxAsk))
	}
	return 0 // A stream cannot be checked beforehand.
}
