// Package relax bounds the weight that any choice of reservations can earn. It pools
// all hosts into one, puts a price on each resource at each moment, and lets every
// request buy what it needs: whatever the prices, the worth of the pool plus the
// buyers' profits is at least the best weight. Good prices make that sum small.
package relax

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// Relaxation is a bound and the costs behind it.
type Relaxation struct {
	// Bound is a weight that no answer which keeps the promises exceeds.
	Bound float64
	// Cost is what each request's resources cost at its cheapest start. It is 0 for
	// a request that fits no host.
	Cost []float64

	model *model
	sums  []float64
}

// The spans and prices that a search may visit in all, unless that gives it too few steps.
const quickWork, fullWork = 8_000_000, 25_000_000

// Bound is the bound of [Solve] in less time. On a large problem it is a little looser.
func Bound(ctx context.Context, hosts []cluster.Host, requests []workload.Request) float64 {
	return solve(ctx, hosts, requests, quickWork).Bound
}

// Solve looks for good prices for a number of steps that effort scales, from 1 up. If ctx is cancelled, the
// bound is looser but still valid.
func Solve(ctx context.Context, hosts []cluster.Host, requests []workload.Request, effort float64) Relaxation {
	return solve(ctx, hosts, requests, int(min(max(effort, 1), 1e3)*fullWork))
}

func solve(ctx context.Context, hosts []cluster.Host, requests []workload.Request, work int) Relaxation {
	m := newModel(hosts, requests)
	result := Relaxation{Bound: m.total, Cost: make([]float64, len(requests))}
	if len(m.resources) == 0 || m.total == 0 || ctx.Err() != nil {
		return result
	}
	m.choosePoints()
	if ctx.Err() != nil {
		return result
	}
	m.listStarts()
	prices := m.descend(ctx, m.sweep(ctx), work)
	bound, final := m.certify(ctx, prices, result.Cost), prices
	// A start that was not listed may slip between high prices, so try evener ones.
	for radius := 1; m.sampled && radius < len(m.points) && ctx.Err() == nil; radius *= 4 {
		even, costs := m.smooth(prices, radius), make([]float64, len(requests))
		evenBound := m.certify(ctx, even, costs)
		if evenBound >= bound {
			break
		}
		bound, result.Cost, final = evenBound, costs, even
	}
	result.Bound, result.model, result.sums = min(m.total, bound), m, make([]float64, len(final)+len(m.resources))
	m.accumulate(final, result.sums)
	return result
}

// Worth returns the price of some resources from one time until just before another.
func (r *Relaxation) Worth(size cluster.Resources, from, until time.Duration) (worth float64) {
	if r.model == nil {
		return 0
	}
	m := r.model
	lo, _ := slices.BinarySearch(m.points, from)
	hi, _ := slices.BinarySearch(m.points, until)
	for k, resource := range m.resources {
		width := len(m.resources)
		worth += float64(float64(size[resource]) / m.supply[resource] * (r.sums[hi*width+k] - r.sums[lo*width+k]))
	}
	return worth
}

// smooth replaces each price with the mean of those within radius points.
func (m *model) smooth(prices []float64, radius int) []float64 {
	width := len(m.resources)
	even, sums := make([]float64, len(prices)), make([]float64, len(prices)+width)
	m.accumulate(prices, sums)
	for k := range even {
		lo, hi := max(0, k/width-radius), min(len(m.points), k/width+radius+1)
		even[k] = (sums[hi*width+k%width] - sums[lo*width+k%width]) / float64(hi-lo)
	}
	return even
}

// certify returns the bound at the given prices, over every start that a request may
// take, and fills in the costs.
func (m *model) certify(ctx context.Context, prices, costs []float64) float64 {
	const spanBudget = 20_000_000
	sums := make([]float64, len(prices)+len(m.resources))
	bound := m.accumulate(prices, sums)
	magnitude, whole, limit := bound, true, max(1, spanBudget/len(m.buyers))
	for i, b := range m.buyers {
		if i%256 == 0 && ctx.Err() != nil {
			limit = 1
		}
		cost := math.Inf(1)
		for s := range m.certainSpans(i, limit) {
			cost = min(cost, m.cost(sums, i, s))
		}
		costs[b.request] = cost
		bound += b.profit(cost)
		magnitude += b.weight + cost
		whole = whole && b.weight == math.Floor(b.weight)
	}
	// The running sums are themselves valid prices, so only the terms above can have
	// been rounded: each by less than one part in 2^52 of the magnitude.
	bound += float64(magnitude * float64(len(m.buyers)+32) * 0x1p-52)
	switch {
	case math.IsNaN(bound):
		clear(costs)
		return m.total
	case whole:
		bound = math.Floor(bound)
	}
	return max(bound, 0)
}
