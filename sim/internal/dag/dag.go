// Package dag plans which core runs each task of a workflow, and in which order. Times are in seconds.
package dag

import (
	"cmp"
	"math"
	"slices"
)

// Task is a node of the graph.
type Task struct {
	// Length is its seconds at a speed of 1, and Release when it is submitted.
	Length, Release float64
	Cores           int
	// Machines lists those that can run it, in rising order. With none it is left out, and so are the tasks after it.
	Machines []int32
	Parents  []Edge
}

// Edge leads to another task, with the bytes that pass between the two.
type Edge struct {
	Task  int32
	Bytes float64
}

// Machine is a VM.
type Machine struct {
	Speed, Arrives float64
	Cores          int
}

// Problem is a graph with no cycle.
type Problem struct {
	Tasks    []Task
	Machines []Machine
	// Transfer returns the seconds for some bytes between two machines. Nil makes them free.
	Transfer func(from, to int32, bytes float64) float64

	children [][]Edge
	// order has the tasks that can run, each after its parents.
	order []int32
	// The cores of machine m are those from firstCore[m] to just before firstCore[m+1].
	firstCore, machineOf []int32
}

// Plan is a schedule, to be run as early as its order allows.
type Plan struct {
	// Machine is -1 for a task that is left out.
	Machine []int32
	// Queues holds the tasks of each core, in order.
	Queues   [][]int32
	Makespan float64
	finish   []float64
}

func (p *Problem) prepare() {
	if p.children != nil {
		return
	}
	p.children, p.firstCore = make([][]Edge, len(p.Tasks)), []int32{0}
	waitsFor := make([]int, len(p.Tasks))
	for i, t := range p.Tasks {
		for _, e := range t.Parents {
			p.children[e.Task] = append(p.children[e.Task], Edge{int32(i), e.Bytes})
		}
		if waitsFor[i] = len(t.Parents); waitsFor[i] == 0 && len(t.Machines) > 0 {
			p.order = append(p.order, int32(i))
		}
	}
	for next := 0; next < len(p.order); next++ {
		for _, e := range p.children[p.order[next]] {
			if waitsFor[e.Task]--; waitsFor[e.Task] == 0 && len(p.Tasks[e.Task].Machines) > 0 {
				p.order = append(p.order, e.Task)
			}
		}
	}
	for m, machine := range p.Machines {
		p.machineOf = append(p.machineOf, slices.Repeat([]int32{int32(m)}, machine.Cores)...)
		p.firstCore = append(p.firstCore, int32(len(p.machineOf)))
	}
}

func (p *Problem) lasts(task, machine int32) float64 {
	return p.Tasks[task].Length / p.Machines[machine].Speed
}

func (p *Problem) transfer(from, to int32, bytes float64) float64 {
	if p.Transfer == nil || from == to || bytes == 0 {
		return 0
	}
	return p.Transfer(from, to, bytes)
}

// ready returns when a task could start on a machine, if a core were free.
func (p *Problem) ready(plan *Plan, task, machine int32) float64 {
	at := max(p.Tasks[task].Release, p.Machines[machine].Arrives)
	for _, e := range p.Tasks[task].Parents {
		at = max(at, plan.finish[e.Task]+p.transfer(plan.Machine[e.Task], machine, e.Bytes))
	}
	return at
}

// thresholds is how many times before and after some tasks the bound tries.
const thresholds = 200

// Bound returns a makespan that no schedule goes below, or 0 if some task cannot run. The tasks that cannot
// start before one time, and have at least some time after them, must fit on the cores in between.
func (p *Problem) Bound() (bound float64) {
	if p.prepare(); len(p.order) < len(p.Tasks) {
		return 0
	}
	least, head, tail, capacity := make([]float64, len(p.Tasks)), make([]float64, len(p.Tasks)), make([]float64, len(p.Tasks)), 0.0
	for _, m := range p.Machines {
		capacity += float64(m.Speed * float64(m.Cores))
	}
	for _, i := range p.order {
		least[i], head[i] = math.Inf(1), p.Tasks[i].Release
		for _, m := range p.Tasks[i].Machines {
			least[i] = min(least[i], p.lasts(i, m))
		}
		for _, e := range p.Tasks[i].Parents {
			head[i] = max(head[i], head[e.Task]+least[e.Task])
		}
		bound = max(bound, head[i]+least[i])
	}
	for _, i := range slices.Backward(p.order) {
		for _, e := range p.children[i] {
			tail[i] = max(tail[i], tail[e.Task]+least[e.Task])
		}
	}
	byTail, heads := slices.Clone(p.order), slices.Compact(slices.Sorted(slices.Values(head)))
	slices.SortStableFunc(byTail, func(a, b int32) int { return cmp.Compare(tail[b], tail[a]) })
	for k := 0; k < len(heads); k += 1 + len(heads)/thresholds {
		work := 0.0
		for _, i := range byTail {
			if head[i] >= heads[k] {
				work += float64(p.Tasks[i].Length * float64(p.Tasks[i].Cores))
				bound = max(bound, heads[k]+work/capacity+tail[i])
			}
		}
	}
	return bound
}
