package consolidate

import (
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// bucket holds targets of one kind whose loads lie close together, on one stretch
// of the power curve. A VM raises their power by nearly the same, so one bound
// rules out most of them.
type bucket struct {
	power               *cluster.Power
	capacity, coreSpeed float64
	// targets is in order of risen.
	targets []target
	// room is the most that any target has, and low and high span their granted.
	room      room
	low, high float64
}

// target keeps together what the search reads of a host.
type target struct {
	// risen is how far the plan so far has raised its power.
	risen          offer
	room           room
	granted, watts float64
}

// room is at least what a host can take, or at most what a VM needs: as demand
// now, as the detector foresees it, and as memory.
type room struct {
	now, predicted float64
	memory         int64
}

func (r room) within(other room) bool {
	return r.now <= other.now && r.predicted <= other.predicted && r.memory <= other.memory
}

// offer is a host and a rise in its power.
type offer struct {
	rise int64
	host int
}

func (o offer) beats(other offer) bool {
	return o.rise < other.rise || (o.rise == other.rise && o.host < other.host)
}

// microwatts rounds a rise, so that hosts on one stretch of a curve tie exactly.
// The odd offset keeps round figures away from where the rounding flips.
func microwatts(watts float64) int64 { return int64(math.Floor(float64(watts*1e6) + 0.37)) }

func (s *bucket) watts(granted float64) float64 { return s.power.Watts(granted / s.capacity) }

// find returns where a target is, or belongs.
func (s *bucket) find(risen offer) int {
	low, high := 0, len(s.targets)
	for low < high {
		if middle := (low + high) / 2; s.targets[middle].risen.beats(risen) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (s *bucket) add(t target) {
	if len(s.targets) == 0 {
		s.room, s.low, s.high = t.room, t.granted, t.granted
	}
	s.targets = slices.Insert(s.targets, s.find(t.risen), t)
	s.room = room{max(s.room.now, t.room.now), max(s.room.predicted, t.room.predicted), max(s.room.memory, t.room.memory)}
	s.low, s.high = min(s.low, t.granted), max(s.high, t.granted)
}

// remove leaves the bucket's bounds as they are, which keeps them valid.
func (s *bucket) remove(risen offer) {
	i := s.find(risen)
	s.targets = slices.Delete(s.targets, i, i+1)
}

// leastRise is no more than what some demand adds to the power of any target that
// has room for it. That is least at an end of the bucket, or where the new load
// meets a corner of the curve.
func (s *bucket) leastRise(demand float64) int64 {
	const rounding = 1e-10 // watts, so that rounding cannot lift the bound above a true rise
	rise := func(granted float64) float64 { return s.watts(granted+demand) - s.watts(granted) }
	high, stretch := min(s.high, s.capacity-demand), s.capacity/float64(stretches(s.power))
	least := min(rise(s.low), rise(high))
	if corner := math.Floor((high+demand)/stretch)*stretch - demand; corner > s.low {
		least = min(least, rise(corner))
	}
	return microwatts(least - rounding)
}

func stretches(p *cluster.Power) int { return max(len(p.Curve)-1, 1) }

// improve returns the bucket's best offer from a host that accepts a VM, or else best.
func (s *bucket) improve(best offer, need room, accepts func(host int) bool) offer {
	least := s.leastRise(need.now)
	for i := 0; i < len(s.targets); i++ {
		t := &s.targets[i]
		if !(offer{t.risen.rise + least, t.risen.host}).beats(best) {
			break
		}
		if !need.within(t.room) {
			continue
		}
		o := offer{t.risen.rise + microwatts(s.watts(t.granted+need.now)-t.watts), t.risen.host}
		if o.beats(best) && accepts(o.host) {
			best = o
		}
	}
	return best
}
