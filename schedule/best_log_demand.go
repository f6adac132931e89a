package schedule

import (
	"math"
	"time"
)

const (
	// sizeBands halve from the whole cluster down to a core of the largest.
	sizeBands = 24
	// demandArrivals is the span of the means in [demand]: about a week on the logs that it was fitted on.
	demandArrivals = 1024
	// lateArrivals and burstSpan are about one user's session.
	lateArrivals, burstSpan = 64, time.Hour
	// rushHours is how far ahead the time of day counts: about the run of a long job.
	rushHours = 6
	// hourlyKeep makes the hours' weights span several weeks.
	hourlyKeep = 0.85
)

// demand is what newcomers have lately asked for, from which follows what free room is worth.
type demand struct {
	// weight is by the share of the cluster, in 1/s. Band 0 holds shares above a half.
	weight [sizeBands]float32
	// seconds is the time that they took to come, and crowded how many found too little free.
	seconds, arrivals, crowded float32
	// harm is the slowdown that waiting has cost them, by their predicted weights.
	harm   float32
	latest time.Duration
	// excess is the days of work that a cluster would have left at the latest arrival, had it wasted no room.
	// Unlike the real backlog, it does not grow with the rule's own patience.
	excess float32
	// hourly is the weight by the hour of the day, and total all of it.
	hourly [24]float32
	total  float32
	// burst is the weight of the last burstSpan, and lately the share of the last lateArrivals that were crowded.
	burst, lately float32
}

// band returns the band of a share, and how far through it that is, from 0 to 1.
func band(share float32) (int, float32) {
	// Just under the share, so that a power of two ends a band.
	bits := math.Float32bits(min(max(share, 1.0/(1<<(sizeBands-1))), 1)) - 1
	return 126 - int(bits>>23), float32(bits&0x7fffff) / (1 << 23)
}

func (d *demand) note(at time.Duration, crowded bool, share, weight, work float32) {
	// Halving now and then keeps the sums recent, at less cost than a decay at each arrival.
	if d.arrivals >= 2*demandArrivals {
		for b := range d.weight {
			d.weight[b] /= 2
		}
		for hour := range d.hourly {
			d.hourly[hour] *= hourlyKeep
		}
		d.total *= hourlyKeep
		d.harm, d.seconds, d.arrivals, d.crowded = d.harm/2, d.seconds/2, d.arrivals/2, d.crowded/2
	}
	if d.arrivals > 0 {
		d.seconds += float32(at-d.latest) / 1e9
	}
	if d.lately *= 1 - 1.0/lateArrivals; crowded {
		d.crowded, d.lately = d.crowded+1, d.lately+1.0/lateArrivals
	} else if d.lately < negligible {
		d.lately = 0
	}
	d.hourly[at%day/time.Hour] += weight
	d.total, d.burst = d.total+weight, d.burstAt(at)+weight
	d.excess = d.excessAt(at) + work
	b, _ := band(share)
	d.weight[b], d.arrivals, d.latest = d.weight[b]+weight, d.arrivals+1, at
}

func (d *demand) excessAt(now time.Duration) float32 { return max(d.excess-days(now-d.latest), 0) }

func (d *demand) burstAt(now time.Duration) float32 {
	return d.burst * exp2(-float32(now-d.latest)/float32(burstSpan))
}

// rush returns the logarithm of the weight that usually arrives in the hours after a time, against the mean.
func (d *demand) rush(from time.Duration) float32 {
	// As if ten of the briefest jobs had come, spread evenly, so that the first few set no pattern.
	const even = 1
	weight := float32(even * rushHours / 24.0)
	for hour := range time.Duration(rushHours) {
		weight += d.hourly[(from/time.Hour+hour)%24]
	}
	return log2(weight / (d.total + even) * 24 / rushHours)
}

// shutOut returns the weight that arrives each second in jobs that fit one free share and not a smaller one.
func (d *demand) shutOut(free, left float32) float32 {
	first, above := band(free)
	last, below := band(left)
	weight := -(1-above)*d.weight[first] - below*d.weight[last]
	for _, w := range d.weight[first : last+1] {
		weight += w
	}
	return max(weight, 0) / (d.seconds + 1)
}
