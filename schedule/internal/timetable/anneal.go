package timetable

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/units"
)

const (
	// mostRemoved is how many jobs one move may book again. A move costs a search for each.
	mostRemoved = 16
	// epoch is the moves between chores that would cost too much at each one.
	epoch = 64
	// In an epoch, a job's penalty gains penaltyGain if it is left out, and loses one part
	// in penaltyEpochs of its excess over 1. So no job counts for more than 11 others.
	penaltyGain, penaltyEpochs = 0.5, 20
)

// annealer is simulated annealing by ruin and recreate. It removes a few jobs that compete
// for the same time, and books them again in another order, each as early as it fits.
type annealer struct {
	jobs     []Job
	plan     []cluster.Slot
	calendar *calendar
	random   *rand.Rand
	// tick divides every time of the jobs, so no start needs to be finer.
	tick time.Duration
	// penalty multiplies the cost of each job, as the search sees it.
	penalty    []float64
	removed    []removal
	neighbours []int
}

type removal struct {
	job int
	key float64
	to  cluster.Slot
}

// anneal leaves the best plan that it meets in the window.
func (w *window) anneal(ctx context.Context, moves int) {
	a := annealer{jobs: w.Jobs, plan: slices.Clone(w.Plan), calendar: newCalendar(w.Hosts), random: rand.New(rand.NewPCG(w.seed, 1))}
	a.tick, a.penalty = tick(w.Jobs), slices.Repeat([]float64{1}, len(w.Jobs))
	var profiles []*profile
	if !w.hasNeeds() {
		for h := range w.Hosts {
			profiles = append(profiles, newProfile(w.Hosts[h].Capacity()))
			a.calendar.sizes[h] = profiles[h]
		}
	}
	for _, i := range w.fixed {
		a.calendar.add(&w.whole.Jobs[i], w.whole.Plan[i])
	}
	for i, at := range a.plan {
		a.calendar.add(&a.jobs[i], at)
	}
	cost := w.Cost()
	best, hottest := cost, w.initialTemperature()
	for move := 0; move < moves && best > 1e-12 && (move%epoch != 0 || ctx.Err() == nil); move++ {
		temperature := hottest * (1 - float64(move)/float64(moves))
		if move%epoch == 0 {
			if a.penalise(); profiles != nil {
				profiles[move/epoch%len(profiles)].tidy()
			}
		}
		a.ruin()
		if cost += a.recreate(temperature * a.random.ExpFloat64()); cost <= best {
			best = cost
			copy(w.Plan, a.plan)
		}
	}
}

// initialTemperature is half of the median cost among jobs that have one, or
// less. It is low where jobs may be left out, as penalise then keeps the search moving.
func (w *window) initialTemperature() float64 {
	if slices.ContainsFunc(w.Jobs, func(j Job) bool { return j.Optional }) {
		return 0.1
	}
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

// ruin chooses a job, most often one that has a cost, and some of its neighbours, and orders them.
func (a *annealer) ruin() {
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
	running := a.random.IntN(2) == 0
	a.neighbours = a.neighbours[:0]
	for i := range a.jobs {
		if a.jobs[i].Release < until && i != first && a.end(i) > from && (!running || a.plan[i].Start < until) {
			a.neighbours = append(a.neighbours, i)
		}
	}
	a.removed = append(a.removed[:0], removal{job: first})
	for n := min(1+a.random.IntN(mostRemoved-1), len(a.neighbours)); n > 0; n-- {
		k, last := a.random.IntN(len(a.neighbours)), len(a.neighbours)-1
		a.removed = append(a.removed, removal{job: a.neighbours[k]})
		a.neighbours[k], a.neighbours = a.neighbours[last], a.neighbours[:last]
	}
	a.order()
}

// order sorts the removed jobs at random or roughly by urgency, and often puts the
// chosen one first or last.
func (a *annealer) order() {
	urgentFirst := a.random.IntN(4) > 0
	for k := range a.removed {
		l := &a.removed[k]
		j := &a.jobs[l.job]
		switch l.key = 0.2 + a.random.Float64(); {
		case urgentFirst && j.Optional:
			l.key = float64(j.Release) + l.key*float64(j.Latest-j.Release)
		case urgentFirst:
			l.key *= float64(j.Length)
		}
	}
	switch a.random.IntN(4) {
	case 0, 1:
		a.removed[0].key = 0
	case 2:
		a.removed[0].key = math.MaxFloat64
	}
	slices.SortFunc(a.removed, func(x, y removal) int { return cmp.Compare(x.key, y.key) })
}

// recreate returns the change in cost, and undoes the move as soon as that passes the allowance.
func (a *annealer) recreate(allowance float64) (change float64) {
	for _, l := range a.removed {
		a.calendar.remove(&a.jobs[l.job], a.plan[l.job])
		cost := a.jobs[l.job].cost(a.plan[l.job])
		change, allowance = change-cost, allowance+cost*a.penalty[l.job]
	}
	for k := range a.removed {
		l, j := &a.removed[k], &a.jobs[a.removed[k].job]
		l.to = a.slot(j)
		cost := j.cost(l.to)
		if change, allowance = change+cost, allowance-cost*a.penalty[l.job]; allowance < 0 || l.to.Host == cluster.NoHost && !j.Optional {
			a.undo(k)
			return 0
		}
		a.calendar.add(j, l.to)
	}
	for _, l := range a.removed {
		a.plan[l.job] = l.to
	}
	return change
}

// slot often starts an optional job late, which costs nothing and may leave room, and
// now and then tries one host alone, as the earliest host is not always the best.
func (a *annealer) slot(j *Job) cluster.Slot {
	if j.Optional && a.random.IntN(8) < 5 {
		later := *j
		steps := int64((j.Latest - j.Release) / a.tick)
		later.Release += a.tick * time.Duration(min(steps, a.random.Int64N(steps+steps/4+1)))
		if at := a.calendar.earliest(&later, a.random.IntN(len(a.calendar.sizes)), len(a.calendar.sizes)); at.Host != cluster.NoHost {
			return at
		}
	}
	hosts := len(a.calendar.sizes)
	if hosts == 1 {
		return a.calendar.earliest(j, 0, 1)
	}
	first := a.random.IntN(hosts)
	if a.random.IntN(8) == 0 {
		hosts = 1
	}
	return a.calendar.earliest(j, first, hosts)
}

func (a *annealer) undo(booked int) {
	for _, l := range a.removed[:booked] {
		a.calendar.remove(&a.jobs[l.job], l.to)
	}
	for _, l := range a.removed {
		a.calendar.add(&a.jobs[l.job], a.plan[l.job])
	}
}

// tick returns the greatest common divisor of the releases and lengths.
func tick(jobs []Job) (tick time.Duration) {
	for i := range jobs {
		tick = units.GCD(jobs[i].Release, units.GCD(jobs[i].Length, tick))
	}
	return tick
}

// penalise makes a job dearer the longer it stays out, until others give way to it. A
// bare count of such jobs is flat almost everywhere, and gives the search no lead.
func (a *annealer) penalise() {
	for i, at := range a.plan {
		if a.penalty[i] += (1 - a.penalty[i]) / penaltyEpochs; at.Host == cluster.NoHost {
			a.penalty[i] += penaltyGain
		}
	}
}
