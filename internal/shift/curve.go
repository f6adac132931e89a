// Package shift finds when work costs least under a rate that changes in steps, such as a price.
package shift

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Curve is a rate over time. Its last step has no end.
type Curve struct {
	times  []time.Duration
	values []float64
	// sums holds the integral up to each step, in rate-hours.
	sums []float64
}

// NewCurve follows a rate, which also says until when it holds, from one time to another.
func NewCurve(from, to time.Duration, rate func(at time.Duration) (float64, time.Duration)) *Curve {
	c := new(Curve)
	for at := from; at <= to; {
		value, until := rate(at)
		c.times, c.values, c.sums, at = append(c.times, at), append(c.values, value), append(c.sums, 0), until
	}
	c.addUp()
	return c
}

func (c *Curve) addUp() {
	for i := 1; i < len(c.times); i++ {
		c.sums[i] = c.sums[i-1] + float64(c.values[i-1]*(c.times[i]-c.times[i-1]).Hours())
	}
}

func (c *Curve) stepAt(at time.Duration) int {
	i, exact := slices.BinarySearch(c.times, at)
	if exact {
		return i
	}
	return max(i-1, 0)
}

// At returns the rate at a time.
func (c *Curve) At(at time.Duration) float64 { return c.values[c.stepAt(at)] }

// Sum returns the integral over some time, in rate-hours.
func (c *Curve) Sum(from, to time.Duration) float64 {
	i, j := c.stepAt(from), c.stepAt(to)
	if i == j {
		return c.values[i] * (to - from).Hours()
	}
	return float64(c.values[i]*(c.times[i+1]-from).Hours()) + (c.sums[j] - c.sums[i+1]) + float64(c.values[j]*(to-c.times[j]).Hours())
}

// Less reports whether one cost is below another by more than rounding.
func Less(a, b float64) bool { return a < b && b-a > 1e-9*math.Abs(a) }

// Cheapest returns the first start, from earliest to latest, at which work of some length costs least.
func (c *Curve) Cheapest(earliest, latest, length time.Duration) (start time.Duration, sum float64) {
	start, sum = earliest, c.Sum(earliest, earliest+length)
	try := func(at time.Duration) {
		if other := c.Sum(at, at+length); Less(other, sum) || at < start && !Less(sum, other) {
			start, sum = at, other
		}
	}
	// The cost is linear but where the start or the end crosses a step.
	for _, back := range [...]time.Duration{0, length} {
		for i := c.stepAt(earliest+back) + 1; i < len(c.times) && c.times[i]-back < latest; i++ {
			try(c.times[i] - back)
		}
	}
	try(max(latest, earliest))
	return start, sum
}

// steps yields each step that overlaps some time, and by how long.
func (c *Curve) steps(from, to time.Duration) iter.Seq2[int, time.Duration] {
	return func(yield func(int, time.Duration) bool) {
		for i := c.stepAt(from); from < to; i++ {
			end := to
			if i+1 < len(c.times) {
				end = min(end, c.times[i+1])
			}
			if !yield(i, end-from) {
				return
			}
			from = end
		}
	}
}

// Below returns for how much of some time the rate is below a value.
func (c *Curve) Below(value float64, from, to time.Duration) (total time.Duration) {
	for i, lasts := range c.steps(from, to) {
		if c.values[i] < value {
			total += lasts
		}
	}
	return total
}

type piece struct {
	step  int
	lasts time.Duration
}

// cheapestPieces returns the parts of some time that make up a length at the least cost, the dearest last.
func (c *Curve) cheapestPieces(from, to, length time.Duration) (pieces []piece) {
	for i, lasts := range c.steps(from, to) {
		pieces = append(pieces, piece{i, lasts})
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(c.values[a.step], c.values[b.step]) })
	for i := range pieces {
		if length <= pieces[i].lasts {
			pieces[i].lasts = length
			return pieces[:i+1]
		}
		length -= pieces[i].lasts
	}
	return pieces
}

// Quantile returns the rate that is not exceeded for a share of some time.
func (c *Curve) Quantile(share float64, from, to time.Duration) float64 {
	pieces := c.cheapestPieces(from, to, time.Duration(share*float64(to-from)))
	return c.values[pieces[len(pieces)-1].step]
}

// WattsPerMIPS is what work on a host is charged: its share of the watts at full load, less those that are drawn in any case.
func WattsPerMIPS(h *cluster.Host) float64 {
	anyway := h.Power.OffWatts
	if h.KeepOn {
		anyway = h.Power.Watts(0)
	}
	return max(h.Power.Watts(1)-anyway, 0) / h.MIPS()
}
