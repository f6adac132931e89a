package admit

import (
	"cmp"
	"context"
	"slices"

	"github.com/tonnage/tonnage/admit/internal/repack"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/workload"
)

const (
	// Weights are skewed if heavyCount of the requests hold heavyWeight of it all.
	heavyCount, heavyWeight = 0.125, 0.85
	// Among fewer requests than this, a search reaches the heavy ones anyway.
	manyRequests = 2000
	// heavyBudget is the part of the search that those few then get.
	heavyBudget = 0.4
	// lightFill is how much of their cost the light requests earn in room that is left them.
	lightFill = 0.7
	// A heavy request keeps at least one part in leastKept of its weight, so that it is still worth room that is free.
	leastKept = 1000
)

// heaviest returns the promised requests and the few that hold most of the weight,
// or nil if there are no such few.
func (p *Problem) heaviest() []int {
	if len(p.Requests) < manyRequests {
		return nil
	}
	total := 0.0
	for i := range p.Requests {
		total += p.Requests[i].Weight
	}
	order := booking.Order(len(p.Requests), func(a, b int) int { return cmp.Compare(p.Requests[b].Weight, p.Requests[a].Weight) })
	count := 0
	for held := 0.0; held < heavyWeight*total; count++ {
		held += p.Requests[order[count]].Weight
	}
	if float64(count) > heavyCount*float64(len(order)) {
		return nil
	}
	promised := slices.DeleteFunc(order[count:], func(i int) bool { return !p.Requests[i].Promised })
	return order[:count+len(promised)]
}

// repackHeavy anneals the heavy requests alone, and then fills in the others. Among
// all the light ones, a search would hardly ever move a heavy one.
func (b best) repackHeavy(ctx context.Context, p *Problem, heavy []int, slots []cluster.Slot, cost []float64, budget repack.Budget) []cluster.Slot {
	few := repack.Problem{Hosts: p.Hosts, Requests: make([]workload.Request, len(heavy)), Cost: make([]float64, len(heavy))}
	fewSlots := make([]cluster.Slot, len(heavy))
	for k, i := range heavy {
		r := p.Requests[i]
		r.Weight = max(r.Weight-lightFill*cost[i], r.Weight/leastKept)
		few.Requests[k], few.Cost[k], few.Bound, fewSlots[k] = r, (1-lightFill)*cost[i], few.Bound+r.Weight, slots[i]
	}
	packed := booking.RefuseAll(len(slots))
	for k, slot := range repack.Improve(ctx, few, fewSlots, b.seed, budget) {
		packed[heavy[k]] = slot
	}
	return p.heavier(slots, p.complete(ctx, packed, cost, scarcities[0]))
}

// heavier returns the first of the answers that earn most.
func (p *Problem) heavier(answers ...[]cluster.Slot) []cluster.Slot {
	return slices.MaxFunc(answers, func(a, b []cluster.Slot) int {
		return cmp.Compare(repack.Weight(p.Requests, a), repack.Weight(p.Requests, b))
	})
}
