package dag

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// searchWork is the tasks and edges that a search may visit: about a second's worth.
	searchWork = 100_000_000
	// stepsPerTask ends it sooner on a small workflow.
	stepsPerTask = 60
	// listShare is the part of the work that goes to lists with other ranks, and mostLists the most of those.
	listShare, mostLists = 0.25, 200
	// After stuckSteps steps with no gain, the search takes one that loses.
	stuckSteps = 30
)

// Best returns a plan that is never longer than HEFT's. It tries lists with blurred ranks, and then
// shifts and swaps the tasks of the critical path.
func (p *Problem) Best(random *rand.Rand) *Plan {
	best, bound, size := p.HEFT(), p.Bound()*(1+1e-12), len(p.order)
	for i := range p.Tasks {
		size += len(p.Tasks[i].Parents)
	}
	ranks := p.upwardRanks()
	for range min(int(listShare*searchWork/float64(size*len(p.machineOf)+1)), mostLists) {
		if best.Makespan <= bound {
			return best
		}
		if plan := p.list(p.blurred(ranks, random)); plan.Makespan < best.Makespan {
			best = plan
		}
	}
	if slices.ContainsFunc(p.Tasks, func(t Task) bool { return t.Cores > 1 }) || len(p.order) < len(p.Tasks) {
		return best
	}
	s := newSearch(p, best)
	for step, stuck := 0, 0; step < min((1-listShare)*searchWork/(4*size), stepsPerTask*len(p.Tasks)) && best.Makespan > bound; step++ {
		if stuck++; s.step(random, stuck > stuckSteps) {
			stuck = 0
		}
		if s.Makespan < best.Makespan*(1-1e-12) {
			best = s.clone()
		}
	}
	return best
}

// blurred returns the ranks with noise, and some weight on the task's own length or against it.
func (p *Problem) blurred(ranks []float64, random *rand.Rand) []float64 {
	noise, own, blurred := 0.3*math.Pow(random.Float64(), 3), 2*random.Float64()-1, make([]float64, len(ranks))
	for _, i := range slices.Backward(p.order) {
		blurred[i] = float64(ranks[i]*(1+float64(noise*(random.Float64()-0.5)))) + float64(own*p.lasts(i, p.Tasks[i].Machines[0]))
		for _, e := range p.children[i] {
			blurred[i] = max(blurred[i], blurred[e.Task])
		}
	}
	return blurred
}

// search is a plan of tasks of one core each, with the longest path through each.
type search struct {
	*Problem
	*Plan
	core, place []int32
	// tail is the time from a task's start to the end.
	tail             []float64
	waitsFor, sorted []int32
	critical         []int32
}

func newSearch(p *Problem, from *Plan) *search {
	n := len(p.Tasks)
	s := &search{
		Problem: p, Plan: from.clone(), core: make([]int32, n), place: make([]int32, n), tail: make([]float64, n), waitsFor: make([]int32, n),
	}
	s.measure()
	return s
}

func (p *Plan) clone() *Plan {
	clone := &Plan{Machine: slices.Clone(p.Machine), Makespan: p.Makespan, finish: slices.Clone(p.finish)}
	for _, queue := range p.Queues {
		clone.Queues = append(clone.Queues, slices.Clone(queue))
	}
	return clone
}

// in returns a figure of the task at a place in a core's queue, or 0 if there is none.
func (s *search) in(figures []float64, core, place int32) float64 {
	if queue := s.Queues[core]; place >= 0 && int(place) < len(queue) {
		return figures[queue[place]]
	}
	return 0
}

// after returns the longest path from a task's finish through its children, were it on a machine.
func (s *search) after(task, machine int32) (longest float64) {
	for _, e := range s.children[task] {
		longest = max(longest, s.transfer(machine, s.Machine[e.Task], e.Bytes)+s.tail[e.Task])
	}
	return longest
}

// measure works out the times, and reports whether the queues and the graph have no cycle together.
func (s *search) measure() bool {
	s.sorted, s.Makespan = s.sorted[:0], 0
	for core, queue := range s.Queues {
		for place, i := range queue {
			s.core[i], s.place[i], s.Machine[i] = int32(core), int32(place), s.machineOf[core]
			if s.waitsFor[i] = int32(len(s.Tasks[i].Parents) + min(place, 1)); s.waitsFor[i] == 0 {
				s.sorted = append(s.sorted, i)
			}
		}
	}
	free := func(i int32) {
		if s.waitsFor[i]--; s.waitsFor[i] == 0 {
			s.sorted = append(s.sorted, i)
		}
	}
	for next := 0; next < len(s.sorted); next++ {
		i := s.sorted[next]
		s.finish[i] = max(s.ready(s.Plan, i, s.Machine[i]), s.in(s.finish, s.core[i], s.place[i]-1)) + s.lasts(i, s.Machine[i])
		s.Makespan = max(s.Makespan, s.finish[i])
		for _, e := range s.children[i] {
			free(e.Task)
		}
		if queue := s.Queues[s.core[i]]; int(s.place[i])+1 < len(queue) {
			free(queue[s.place[i]+1])
		}
	}
	s.critical = s.critical[:0]
	for _, i := range slices.Backward(s.sorted) {
		rest := max(s.after(i, s.Machine[i]), s.in(s.tail, s.core[i], s.place[i]+1))
		if s.tail[i] = rest + s.lasts(i, s.Machine[i]); s.finish[i]+rest >= s.Makespan*(1-1e-12) {
			s.critical = append(s.critical, i)
		}
	}
	return len(s.sorted) == len(s.Tasks)
}

// change puts a task at a place in a core's queue: before the task that is there or, with swap, in its stead.
type change struct {
	core, place int32
	swap        bool
}

// step makes the change to a critical task that promises the shortest paths through the tasks that it
// moves, if they are shorter than now or it is forced to. It reports whether it made one.
func (s *search) step(random *rand.Rand, forced bool) bool {
	u := s.critical[random.IntN(len(s.critical))]
	home, place := s.core[u], s.place[u]
	before, behind := s.in(s.finish, home, place-1), s.in(s.tail, home, place+1)
	best, shortest := change{core: -1}, s.Makespan*(1-1e-9)
	if forced {
		shortest = math.Inf(1)
	}
	for _, m := range s.Tasks[u].Machines {
		ready, after, lasts := s.ready(s.Plan, u, m), s.after(u, m), s.lasts(u, m)
		for core := s.firstCore[m]; core < s.firstCore[m+1] && ready+lasts+after < shortest; core++ {
			if core == home || forced && random.IntN(4) > 0 {
				continue
			}
			for at, queue := int32(0), s.Queues[core]; int(at) <= len(queue); at++ {
				finish := max(ready, s.in(s.finish, core, at-1)) + lasts
				if finish+after >= shortest {
					break
				}
				if length := finish + max(after, s.in(s.tail, core, at)); length < shortest {
					best, shortest = change{core, at, false}, length
				}
				length := finish + max(after, s.in(s.tail, core, at+1))
				if int(at) == len(queue) || length >= shortest {
					continue
				}
				v, own := queue[at], s.Machine[u]
				if before+s.lasts(v, own)+behind >= shortest {
					continue
				}
				if length = max(length, max(s.ready(s.Plan, v, own), before)+s.lasts(v, own)+max(s.after(v, own), behind)); length < shortest {
					if _, allowed := slices.BinarySearch(s.Tasks[v].Machines, own); allowed {
						best, shortest = change{core, at, true}, length
					}
				}
			}
		}
	}
	return best.core >= 0 && s.try(home, place, best, forced)
}

func (s *search) try(home, place int32, c change, forced bool) bool {
	own, other, was := slices.Clone(s.Queues[home]), slices.Clone(s.Queues[c.core]), s.Makespan
	if c.swap {
		s.Queues[home][place], s.Queues[c.core][c.place] = other[c.place], own[place]
	} else {
		s.Queues[home], s.Queues[c.core] = slices.Delete(s.Queues[home], int(place), int(place)+1), slices.Insert(s.Queues[c.core], int(c.place), own[place])
	}
	if s.measure() && (forced || s.Makespan <= was) {
		return true
	}
	s.Queues[home], s.Queues[c.core] = own, other
	s.measure()
	return false
}
