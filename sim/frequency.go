package sim

import (
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// Linux's defaults: the loads at which ondemand and conservative go up and down, and schedutil's margin.
const upThreshold, downThreshold, headroom = 0.8, 0.2, 1.25

// A level is one frequency of a host, and what it draws there.
type level struct {
	share float64
	power cluster.Power
}

// levelsOf returns them from the slowest to full speed.
func levelsOf(p *cluster.Power) (levels []level) {
	for _, f := range p.Frequencies {
		levels = append(levels, level{f.Share, p.At(f)})
	}
	return append(levels, level{1, *p})
}

func (l *level) watts(load float64) float64 {
	if l.power.Exact != nil {
		return l.power.Exact(load)
	}
	return l.power.Watts(load)
}

func sameFrequencies(a, b *cluster.Power) bool {
	return slices.EqualFunc(a.Frequencies, b.Frequencies, func(a, b cluster.Frequency) bool { return a.Share == b.Share && slices.Equal(a.Curve, b.Curve) })
}

func validateFrequencies(h *cluster.Host) error {
	last := 0.0
	for _, f := range h.Power.Frequencies {
		if !(f.Share > last && f.Share < 1) || len(f.Curve) == 1 || slices.ContainsFunc(f.Curve, func(watts float64) bool { return !nonNegative(watts) }) {
			return fmt.Errorf("host %q: its frequencies must rise between 0 and 1, and a curve needs at least two watts from 0", h.ID)
		}
		last = f.Share
	}
	if h.Power.Governor > cluster.Conservative {
		return fmt.Errorf("host %q: its governor is unknown", h.ID)
	}
	return nil
}

// govern returns the level at which a governor comes to rest from another, when a share of the full speed is needed.
func govern(governor cluster.Governor, levels []level, from int, need float64) int {
	const rounding = 1e-9
	top := len(levels) - 1
	load := func(i int) float64 { return need/levels[i].share - rounding }
	lowest := func(enough func(i int) bool) (i int) {
		for i < top && !enough(i) {
			i++
		}
		return i
	}
	switch governor {
	case cluster.Performance:
		return top
	case cluster.Powersave:
		return 0
	case cluster.Ondemand:
		// Linux takes the closest state to a target that is in proportion to the load.
		return lowest(func(i int) bool {
			return load(i) <= upThreshold && levels[0].share+float64(load(i)*(1-levels[0].share)) <= (levels[i].share+levels[i+1].share)/2
		})
	case cluster.Conservative:
		for from > 0 && load(from)+2*rounding < downThreshold {
			from--
		}
		return lowest(func(i int) bool { return i >= from && load(i) <= upThreshold })
	default:
		return lowest(func(i int) bool { return headroom*load(i) <= 1 })
	}
}

// spread returns the vCPUs, in millionths, that a VM's work can use at once.
func (v *vm) spread() int64 {
	if v.player != nil {
		return v.cores
	}
	return min(max(v.load, int64(len(v.running))*cluster.Core), v.cores)
}
