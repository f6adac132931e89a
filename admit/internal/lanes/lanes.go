// Package lanes admits requests by cutting hosts into lanes, each for one size of
// request. The best use of equal lanes is a min-cost flow, so all that is left to
// search for is how many lanes of each size every host gets.
package lanes

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

const (
	maxClasses = 32
	// flowSteps is the number of intervals times lanes that an effort of 1 plans for.
	flowSteps = 30e6
	// proofFactor allows more steps where they end in a proof.
	proofFactor = 10
)

// class is the requests that share lanes of one size.
type class struct {
	size     cluster.Resources
	requests []int
	weight   float64
	lanes    int
	*flow
}

// Solve returns a slot for each request. It starts every request on time and pays
// no heed to promises. An effort of 1 is about a second's work on a large problem,
// where the lightest requests are left out. The answer is proven best if the requests
// have one size, no delay and no promise, and ctx and the effort let it finish.
func Solve(ctx context.Context, hosts []cluster.Host, requests []workload.Request, effort float64) (slots []cluster.Slot, proven bool) {
	if !(effort > 0) {
		effort = 1
	}
	slots = make([]cluster.Slot, len(requests))
	proven = true
	for i := range requests {
		r := &requests[i]
		slots[i] = cluster.Slot{Host: cluster.NoHost, Start: r.Start}
		proven = proven && r.Size == requests[0].Size && r.MaxDelay == 0 && !r.Promised
	}
	if ctx.Err() != nil {
		return slots, false
	}
	classes := classify(requests)
	if len(classes) == 0 || len(hosts) == 0 {
		return slots, proven
	}
	budget := effort * flowSteps
	if proven {
		budget *= proofFactor
	}
	thinned := thin(classes, hosts, requests, budget)
	buildFlows(classes, requests)
	s := newSplit(ctx, classes, hosts, 2*budget)
	if len(classes) > 1 {
		s.improve(effort)
	}
	for c, class := range classes {
		var hostOf []int
		for h := range s.hosts {
			hostOf = append(hostOf, slices.Repeat([]int{h}, int(s.hosts[h].lanes[c]))...)
		}
		class.assign(len(hostOf), func(request, lane int) { slots[request].Host = hostOf[lane] })
	}
	return slots, proven && !thinned && !s.cutShort
}

// classify groups the requests that earn something by size. Beyond the weightiest
// sizes, a request joins the tightest class that holds it, if there is one.
func classify(requests []workload.Request) []*class {
	var classes []*class
	bySize := map[cluster.Resources]*class{}
	for i := range requests {
		r := &requests[i]
		if r.Weight <= 0 || r.Finish <= r.Start {
			continue
		}
		c := bySize[r.Size]
		if c == nil {
			c = &class{size: r.Size}
			bySize[r.Size], classes = c, append(classes, c)
		}
		c.requests, c.weight = append(c.requests, i), c.weight+r.Weight
	}
	slices.SortStableFunc(classes, func(a, b *class) int { return cmp.Compare(b.weight, a.weight) })
	kept := classes[:min(len(classes), maxClasses)]
	for _, rare := range classes[len(kept):] {
		var tightest *class
		for _, c := range kept {
			if rare.size.Within(c.size) && (tightest == nil || c.size.Within(tightest.size)) {
				tightest = c
			}
		}
		if tightest != nil {
			tightest.requests = append(tightest.requests, rare.requests...)
			tightest.weight += rare.weight
		}
	}
	return kept
}

// thin drops the requests that earn least for the steps they cost, until the rest
// suit the budget. It reports whether it dropped any.
func thin(classes []*class, hosts []cluster.Host, requests []workload.Request, budget float64) bool {
	type candidate struct {
		class   *class
		request int
		steps   float64
	}
	var all []candidate
	total := 0.0
	for _, c := range classes {
		steps := 1 + mostLanes(c, hosts, requests)
		total += steps * float64(len(c.requests))
		for _, i := range c.requests {
			all = append(all, candidate{c, i, steps})
		}
	}
	if total <= budget {
		return false
	}
	slices.SortFunc(all, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(requests[b.request].Weight/b.steps, requests[a.request].Weight/a.steps), a.request-b.request)
	})
	for _, c := range classes {
		c.requests = c.requests[:0]
	}
	for _, next := range all {
		if budget -= next.steps; budget < 0 {
			break
		}
		next.class.requests = append(next.class.requests, next.request)
	}
	return true
}

// mostLanes returns how many lanes a class could both use and be given.
func mostLanes(c *class, hosts []cluster.Host, requests []workload.Request) float64 {
	starts, finishes := c.times(requests)
	slices.Sort(starts)
	slices.Sort(finishes)
	peak, ended := 0, 0
	for i, start := range starts {
		for finishes[ended] <= start {
			ended++
		}
		peak = max(peak, i+1-ended)
	}
	room := int64(0)
	for h := range hosts {
		fit := int64(peak)
		for r, capacity := range hosts[h].Capacity() {
			if c.size[r] > 0 {
				fit = min(fit, capacity/c.size[r])
			}
		}
		room += fit
	}
	return float64(min(room, int64(peak)))
}

func (c *class) times(requests []workload.Request) (starts, finishes []time.Duration) {
	for _, i := range c.requests {
		starts, finishes = append(starts, requests[i].Start), append(finishes, requests[i].Finish)
	}
	return starts, finishes
}

// buildFlows scales the weights to integers, finer than a float64 holds their sum,
// so that rounding cannot make a cycle of negative cost.
func buildFlows(classes []*class, requests []workload.Request) {
	total := 0.0
	for _, c := range classes {
		total += c.weight
	}
	_, exponent := math.Frexp(total)
	for _, c := range classes {
		slices.SortFunc(c.requests, func(a, b int) int { return cmp.Or(cmp.Compare(requests[a].Start, requests[b].Start), a-b) })
		intervals := make([]interval, len(c.requests))
		for k, i := range c.requests {
			intervals[k] = interval{request: i, weight: int64(math.Ceil(math.Ldexp(requests[i].Weight, 60-exponent)))}
		}
		starts, finishes := c.times(requests)
		c.flow = newFlow(intervals, starts, finishes)
	}
}
