package timetable

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// mostLifted is how many jobs one move may book again.
const mostLifted = 12

// annealer lifts a few jobs that compete for the same time, and books them again in
// another order, each as early as it fits.
type annealer struct {
	jobs   []Job
	plan   []cluster.Slot
	board  board
	random *rand.Rand
	lifted []lifted
	rivals []int
}

type lifted struct {
	job int
	key float64
	to  cluster.Slot
}

// anneal leaves the best plan that it meets in the window.
func (w *window) anneal(ctx context.Context, moves int) {
	a := annealer{jobs: w.Jobs, plan: slices.Clone(w.Plan), board: newBoard(w.Hosts), random: rand.New(rand.NewPCG(w.seed, 1))}
	for _, i := range w.fixed {
		a.board.add(&w.whole.Jobs[i], w.whole.Plan[i])
	}
	for i, at := range a.plan {
		a.board.add(&a.jobs[i], at)
	}
	cost := w.Cost()
	best, heat := cost, w.heat()
	for move := 0; move < moves && best > 1e-12 && (move%64 != 0 || ctx.Err() == nil); move++ {
		temperature := heat * (1 - float64(move)/float64(moves))
		a.lift()
		if cost += a.rebook(temperature * a.random.ExpFloat64()); cost <= best {
			best = cost
			copy(w.Plan, a.plan)
		}
	}
}

// heat is the first temperature: half of the median cost among jobs that have one.
func (w *window) heat() float64 {
	var costs []float64
	for i, at := range w.Plan {
		if cost := w.Jobs[i].cost(at); cost > 0 {
			costs = append(costs, cost)
		}
	}
	slices.Sort(costs)
	return min(costs[len(costs)/2]/2, 0.25)
}

// end is when a job stops waiting or running.
func (a *annealer) end(i int) time.Duration {
	if a.plan[i].Host == cluster.NoHost {
		return a.jobs[i].Latest + a.jobs[i].Length
	}
	return a.plan[i].Start + a.jobs[i].Length
}

// lift chooses a job, most often one that has a cost, and some of its rivals, and orders them.
func (a *annealer) lift() {
	first := a.random.IntN(len(a.jobs))
	for tries := 0; tries < 8 && a.jobs[first].cost(a.plan[first]) == 0; tries++ {
		first = a.random.IntN(len(a.jobs))
	}
	from, until := a.jobs[first].Release, a.end(first)
	if a.random.IntN(2) == 0 {
		length := a.jobs[first].Length
		from += time.Duration(a.random.Int64N(int64(until-from-length) + 1))
		until = from + time.Duration(a.random.Int64N(int64(length))) + 1
	}
	a.rivals = a.rivals[:0]
	for i := range a.jobs {
		if a.jobs[i].Release <= until && a.end(i) >= from && i != first {
			a.rivals = append(a.rivals, i)
		}
	}
	a.lifted = append(a.lifted[:0], lifted{job: first})
	for n := min(1+a.random.IntN(mostLifted-1), len(a.rivals)); n > 0; n-- {
		k, last := a.random.IntN(len(a.rivals)), len(a.rivals)-1
		a.lifted = append(a.lifted, lifted{job: a.rivals[k]})
		a.rivals[k], a.rivals = a.rivals[last], a.rivals[:last]
	}
	a.order()
}

// order sorts the lifted jobs at random or roughly by length, and often puts the
// chosen one first or last.
func (a *annealer) order() {
	byLength := a.random.IntN(4) > 0
	for k := range a.lifted {
		l := &a.lifted[k]
		if l.key = 0.2 + a.random.Float64(); byLength {
			l.key *= float64(a.jobs[l.job].Length)
		}
	}
	switch a.random.IntN(4) {
	case 0, 1:
		a.lifted[0].key = 0
	case 2:
		a.lifted[0].key = math.MaxFloat64
	}
	slices.SortFunc(a.lifted, func(x, y lifted) int { return cmp.Compare(x.key, y.key) })
}

// rebook returns the change in cost, and undoes the move as soon as that passes the allowance.
func (a *annealer) rebook(allowance float64) (change float64) {
	for _, l := range a.lifted {
		a.board.remove(&a.jobs[l.job], a.plan[l.job])
		change -= a.jobs[l.job].cost(a.plan[l.job])
	}
	for k := range a.lifted {
		l, j := &a.lifted[k], &a.jobs[a.lifted[k].job]
		l.to = a.slot(j)
		if change += j.cost(l.to); change > allowance || l.to.Host == cluster.NoHost && !j.Optional {
			a.undo(k)
			return 0
		}
		a.board.add(j, l.to)
	}
	for _, l := range a.lifted {
		a.plan[l.job] = l.to
	}
	return change
}

// slot now and then tries one host alone, as the earliest host is not always the best.
func (a *annealer) slot(j *Job) cluster.Slot {
	hosts := len(a.board)
	if hosts == 1 {
		return a.board.earliest(j, 0, 1)
	}
	first := a.random.IntN(hosts)
	if a.random.IntN(8) == 0 {
		hosts = 1
	}
	return a.board.earliest(j, first, hosts)
}

func (a *annealer) undo(booked int) {
	for _, l := range a.lifted[:booked] {
		a.board.remove(&a.jobs[l.job], l.to)
	}
	for _, l := range a.lifted {
		a.board.add(&a.jobs[l.job], a.plan[l.job])
	}
}
