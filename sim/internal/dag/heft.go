package dag

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// HEFT is Heterogeneous Earliest Finish Time (Topcuoglu, Hariri and Wu, 2002). Tasks go in falling order of
// the mean time from their start to the end, each to the core and the gap where it finishes first.
func (p *Problem) HEFT() *Plan {
	p.prepare()
	return p.list(p.upwardRanks())
}

// mostPairs is how many pairs of machines the mean time of a transfer is taken over.
const mostPairs = 1024

func (p *Problem) upwardRanks() []float64 {
	var latency, perByte, pairs float64
	for count, k := len(p.Machines), 0; p.Transfer != nil && k < count*count; k += 1 + count*count/mostPairs {
		if from, to := int32(k/count), int32(k%count); from != to {
			const sample = 1e9
			fixed := p.Transfer(from, to, 0)
			latency, perByte, pairs = latency+fixed, perByte+(p.Transfer(from, to, sample)-fixed)/sample, pairs+1
		}
	}
	ranks := make([]float64, len(p.Tasks))
	for _, i := range slices.Backward(p.order) {
		for _, e := range p.children[i] {
			ranks[i] = max(ranks[i], ranks[e.Task]+(latency*min(e.Bytes, 1)+float64(perByte*e.Bytes))/max(pairs, 1))
		}
		var sum, cores float64
		for _, m := range p.Tasks[i].Machines {
			sum, cores = sum+float64(p.lasts(i, m)*float64(p.Machines[m].Cores)), cores+float64(p.Machines[m].Cores)
		}
		ranks[i] += sum / cores
	}
	return ranks
}

// gap is a time for which a core is idle. A core's last has no end.
type gap struct{ from, until float64 }

// earliest returns the first of some gaps that holds a task, and its start there.
func earliest(gaps []gap, ready, lasts float64) (int, float64) {
	g := sort.Search(len(gaps), func(g int) bool { return gaps[g].until >= ready+lasts })
	for max(gaps[g].from, ready)+lasts > gaps[g].until {
		g++
	}
	return g, max(gaps[g].from, ready)
}

// list places the tasks in falling order of ranks, in which no task is above its parents.
func (p *Problem) list(ranks []float64) *Plan {
	plan := &Plan{Machine: slices.Repeat([]int32{-1}, len(p.Tasks)), Queues: make([][]int32, len(p.machineOf)), finish: make([]float64, len(p.Tasks))}
	gaps, starts := make([][]gap, len(p.machineOf)), make([]float64, len(p.Tasks))
	for core := range gaps {
		gaps[core] = []gap{{0, math.Inf(1)}}
	}
	order := slices.Clone(p.order)
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(ranks[b], ranks[a]) })
	var cores, trial []int32
	for _, i := range order {
		plan.finish[i] = math.Inf(1)
		for _, m := range p.Tasks[i].Machines {
			ready, lasts := p.ready(plan, i, m), p.lasts(i, m)
			if ready+lasts >= plan.finish[i] {
				continue
			}
			var start float64
			if trial, start = p.soonest(trial[:0], gaps, i, m, ready); start+lasts < plan.finish[i] {
				plan.Machine[i], starts[i], plan.finish[i], cores = m, start, start+lasts, append(cores[:0], trial...)
			}
		}
		for _, core := range cores {
			g, _ := earliest(gaps[core], starts[i], p.lasts(i, plan.Machine[i]))
			parts := []gap{{gaps[core][g].from, starts[i]}, {plan.finish[i], gaps[core][g].until}}
			gaps[core] = slices.Replace(gaps[core], g, g+1, slices.DeleteFunc(parts, func(part gap) bool { return part.until <= part.from })...)
			plan.Queues[core] = append(plan.Queues[core], i)
		}
		plan.Makespan = max(plan.Makespan, plan.finish[i])
	}
	for _, queue := range plan.Queues {
		slices.SortStableFunc(queue, func(a, b int32) int {
			return cmp.Or(cmp.Compare(starts[a], starts[b]), cmp.Compare(plan.finish[a], plan.finish[b]))
		})
	}
	return plan
}

// soonest returns the cores of a machine on which a task starts first, and when. One that needs
// several takes no gap, but waits for the ends of their queues.
func (p *Problem) soonest(cores []int32, gaps [][]gap, task, machine int32, ready float64) ([]int32, float64) {
	first, end := p.firstCore[machine], p.firstCore[machine+1]
	if need := p.Tasks[task].Cores; need > 1 {
		free := func(core int32) float64 { return gaps[core][len(gaps[core])-1].from }
		for core := first; core < end; core++ {
			cores = append(cores, core)
		}
		slices.SortStableFunc(cores, func(a, b int32) int { return cmp.Compare(free(a), free(b)) })
		return cores[:need], max(ready, free(cores[need-1]))
	}
	best, soonest := first, math.Inf(1)
	for core := first; core < end && soonest > ready; core++ {
		if _, start := earliest(gaps[core], ready, p.lasts(task, machine)); start < soonest {
			best, soonest = core, start
		}
	}
	return append(cores, best), soonest
}
