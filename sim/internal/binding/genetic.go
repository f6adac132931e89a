package binding

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

const (
	population = 16
	// childrenPerTask sets the length of the search, until the children times the size
	// of the batch reach mostGenes.
	childrenPerTask = 200
	mostGenes       = 20_000_000
)

// genome is a binding with its makespan, and the sum of its VMs' squared finishes,
// which settles ties in favour of balance.
type genome struct {
	vms              []int32
	makespan, spread float64
}

func (g genome) compare(h genome) int {
	return cmp.Or(cmp.Compare(g.makespan, h.makespan), cmp.Compare(g.spread, h.spread))
}

// Genetic searches for the shortest makespan. It breeds from the bindings of MinMin
// and MaxMin and keeps the best, so its estimate is never worse than theirs.
func (b *Batch) Genetic(random *rand.Rand) []int32 {
	n := len(b.Tasks)
	if n < 2 {
		return b.MinMin()
	}
	work, longest := make([]float64, len(b.VMs)), make([]float64, len(b.VMs))
	parents, pool := [][]int32{b.MinMin(), b.MaxMin()}, make([]genome, population)
	for i := range pool {
		vms := slices.Clone(parents[i%2])
		for range i / 2 {
			b.mutate(vms, random)
		}
		pool[i] = b.rate(vms, work, longest)
	}
	tournament := func() []int32 {
		return slices.MinFunc([]genome{pool[random.IntN(population)], pool[random.IntN(population)]}, genome.compare).vms
	}
	spare := make([]int32, n)
	for range min(childrenPerTask*n, mostGenes/(n+len(b.VMs))) {
		from := random.IntN(n)
		copy(spare, tournament())
		copy(spare[from:], tournament()[from:from+random.IntN(n-from+1)])
		for b.mutate(spare, random); random.IntN(2) == 0; {
			b.mutate(spare, random)
		}
		child, worst, twin := b.rate(spare, work, longest), 0, false
		for i, g := range pool {
			if twin = twin || g.compare(child) == 0; g.compare(pool[worst]) > 0 {
				worst = i
			}
		}
		if !twin && child.compare(pool[worst]) < 0 {
			pool[worst], spare = child, pool[worst].vms
		}
	}
	return slices.MinFunc(pool, genome.compare).vms
}

// mutate swaps the VMs of two tasks, or moves one task.
func (b *Batch) mutate(vms []int32, random *rand.Rand) {
	i, j := random.IntN(len(vms)), random.IntN(len(vms))
	first, second := b.Kinds[b.Tasks[i].Kind].VMs, b.Kinds[b.Tasks[j].Kind].VMs
	if random.IntN(2) == 0 && slices.Contains(first, vms[j]) && slices.Contains(second, vms[i]) {
		vms[i], vms[j] = vms[j], vms[i]
	} else {
		vms[i] = first[random.IntN(len(first))]
	}
}

// rate counts only the VMs that get some work. It overwrites work and longest.
func (b *Batch) rate(vms []int32, work, longest []float64) genome {
	clear(work)
	clear(longest)
	for i, vm := range vms {
		work[vm] += b.work(b.Tasks[i])
		longest[vm] = max(longest[vm], b.Tasks[i].Length)
	}
	g := genome{vms: vms}
	for i := range b.VMs {
		v := &b.VMs[i]
		finish := v.finish(v.Backlog+work[i], longest[i])
		if g.spread += finish * finish; work[i] > 0 {
			g.makespan = max(g.makespan, finish)
		}
	}
	return g
}
