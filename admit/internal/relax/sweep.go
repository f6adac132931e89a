package relax

import (
	"context"
	"math"
	"math/bits"
	"slices"
)

// sweep returns first prices: the best of those that charge for one resource alone.
func (m *model) sweep(ctx context.Context) []float64 {
	best := make([]float64, len(m.points)*len(m.resources))
	sums, least := make([]float64, len(best)+len(m.resources)), math.Inf(1)
	for r := range m.resources {
		if ctx.Err() != nil {
			break
		}
		prices := m.marginalPrices(r)
		if bound := m.estimate(prices, sums); bound < least {
			best, least = prices, bound
		}
	}
	return best
}

// marginalPrices sells resource r at each instant to those who pay most for it, and
// charges the rate of the first who is left out.
func (m *model) marginalPrices(r int) []float64 {
	width := len(m.resources)
	// Rates are negated so that the best sorts first.
	rates := make([]float64, len(m.buyers))
	for i, b := range m.buyers {
		if share := m.shares[i*width+r]; share > 0 {
			rates[i] = -b.weight / float64(m.requests[b.request].Duration()) / share
		}
	}
	levels := slices.Clone(rates)
	slices.Sort(levels)
	levels = slices.Compact(levels)
	demand := make(fenwick, len(levels)+1)
	prices := make([]float64, len(m.points)*width)
	starts, finishes := m.starts, m.finishes
	now, point := starts[0].at, int32(0)
	for len(finishes) > 0 {
		e, sign := finishes[0], -1.0
		if len(starts) > 0 && starts[0].at < e.at {
			e, sign, starts = starts[0], 1, starts[1:]
		} else {
			finishes = finishes[1:]
		}
		if e.at > now {
			if level := demand.firstAbove(1); level < len(levels) {
				prices[int(point)*width+r] -= float64(levels[level] * float64(e.at-now))
			}
		}
		// The next stretch is charged at a point where all who are now alive still are.
		if now = e.at; sign > 0 || m.delays {
			point = m.advance(point, now)
		}
		level, _ := slices.BinarySearch(levels, rates[e.buyer])
		demand.add(level, float64(sign*m.shares[int(e.buyer)*width+r]))
	}
	return prices
}

// fenwick holds amounts by level and finds where their running sum passes a limit.
type fenwick []float64

func (f fenwick) add(level int, amount float64) {
	for i := level + 1; i < len(f); i += i & -i {
		f[i] += amount
	}
}

func (f fenwick) firstAbove(limit float64) (level int) {
	for step := 1 << bits.Len(uint(len(f))); step > 0; step >>= 1 {
		if next := level + step; next < len(f) && f[next] <= limit {
			level, limit = next, limit-f[next]
		}
	}
	return level
}
