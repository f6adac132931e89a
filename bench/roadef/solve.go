package roadef

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/internal/reassign"
)

// problem has a column for each resource, and another for each transient one. A process that
// leaves still holds those at home, so that column counts only what arrives.
func (in *Instance) problem(unit float64) reassign.Problem {
	q := reassign.Problem{Home: in.initial, Cost: func(m int, load []float64) float64 { return in.standing(m, load) / unit }}
	withTransient := func(amounts []float64, again func(r int) float64) []float64 {
		row := slices.Clone(amounts)
		for r := range amounts {
			if in.resources[r].transient {
				row = append(row, again(r))
			}
		}
		return row
	}
	for _, p := range in.processes {
		q.Need = append(q.Need, withTransient(p.need, func(r int) float64 { return p.need[r] }))
		q.NeedAtHome = append(q.NeedAtHome, withTransient(p.need, func(int) float64 { return 0 }))
	}
	for m, load := range in.loads(in.initial) {
		capacity := in.machines[m].capacity
		q.Limit = append(q.Limit, withTransient(capacity, func(r int) float64 { return capacity[r] - load[r] }))
	}
	return q
}

// typical returns what a mean process costs above the safety capacity.
func (in *Instance) typical() (cost float64) {
	for _, p := range in.processes {
		for r, need := range p.need {
			cost += in.resources[r].weight * need / float64(len(in.processes))
		}
	}
	return max(cost, 1)
}

// Temperatures and the toll are shares of a typical process's cost. Below mild, only the costs of
// moving are left to lower.
const hot, mild, toll = 0.5, 0.005, 0.1

// Solve returns the better assignment of two searches that run side by side.
func (in *Instance) Solve(ctx context.Context, budget reassign.Budget, seed uint64) []int {
	unit := in.typical()
	q, found := in.problem(unit), make([][]int, 2)
	_ = parallel.Each(len(found), func(stream int) error { // No search fails.
		s := reassign.New(ctx, q, newRules(in, unit), budget, seed, uint64(stream))
		s.Anneal(reassign.Schedule{Hot: hot, Cold: mild, Toll: toll, Until: 0.85, MostMoved: math.MaxInt / 2})
		s.Anneal(reassign.Schedule{Hot: mild, Cold: 1 / unit, Until: 1, MostMoved: math.MaxInt / 2})
		found[stream] = s.At()
		return nil
	})
	return slices.MinFunc(found, func(a, b []int) int { return cmp.Compare(in.Cost(a), in.Cost(b)) })
}
