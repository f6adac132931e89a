package timetable

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/parallel"
)

const (
	// groupJobs is the most jobs that are bounded together, as a step costs their square.
	groupJobs = 96
	// rounding is more than floating point can add to the bound of a group.
	rounding = 1e-7
)

// Bound returns a cost that no plans for the sets can be below, and whether it proves
// the present plans the best. It takes up to so many steps for each group of jobs.
func Bound(ctx context.Context, sets []Set, steps int) (bound float64, proved bool) {
	var groups []Set
	for i := range sets {
		groups = append(groups, sets[i].groups()...)
	}
	bounds := make([]float64, len(groups))
	_ = parallel.Each(len(groups), func(i int) error { // No job fails.
		if groups[i].Cost() > 0 && ctx.Err() == nil {
			bounds[i] = relax(&groups[i]).ascend(ctx, steps)
		}
		return nil
	})
	proved = true
	for i, b := range bounds {
		bound, proved = bound+b, proved && b >= groups[i].Cost()-rounding
	}
	return bound, proved
}

// groups splits the jobs, where the plan is idle if it can. Any split is valid, as a
// group can only gain from the absence of the others.
func (s *Set) groups() (groups []Set) {
	first, busy := 0, time.Duration(0)
	for i, start := range s.starts() {
		busy = max(busy, start+s.Jobs[i].Length)
		next := i + 1
		if next == len(s.Jobs) || next-first == groupJobs || next-first >= groupJobs*2/3 && s.Jobs[next].Release >= busy {
			groups, first = append(groups, Set{s.Hosts, s.Jobs[first:next], s.Plan[first:next]}), next
		}
	}
	return groups
}

// limitsPerResource is how many limits each resource gives: its amount, and that a host holds at
// most k jobs that each take over 1/(k+1) of it, for k from 1 to 3.
const limitsPerResource = 4

// shares holds a number for each limit.
type shares [limitsPerResource * len(cluster.Resources{})]float64

// usage is the share of one limit that a job takes.
type usage struct {
	limit int
	share float64
}

func (s *Set) usages(j *Job) (usages []usage) {
	for r, size := range j.Size {
		total, largest := 0.0, int64(1)
		for h := range s.Hosts {
			capacity := s.Hosts[h].Capacity()[r]
			total, largest = total+float64(capacity), max(largest, capacity)
		}
		if size > 0 {
			usages = append(usages, usage{r * limitsPerResource, float64(size) / total})
		}
		for k := int64(1); k < limitsPerResource && size < math.MaxInt64/limitsPerResource; k++ {
			if parts := ((k+1)*size - 1) / largest; parts > 0 {
				usages = append(usages, usage{r*limitsPerResource + int(k), float64(parts) / float64(int(k)*len(s.Hosts))})
			}
		}
	}
	return usages
}

// relaxation is Lagrangian: it pools the hosts, forgets the jobs' Needs, and swaps
// capacity for a price on each limit in each cell of time, so that each job picks its start
// alone. Whatever the prices, what the jobs pay less the worth of the capacity is a lower bound.
type relaxation struct {
	set *Set
	// edges bound the cells. All is free in the cell that the last one begins.
	edges   []time.Duration
	usages  [][]usage
	choices [][]choice
	// price is for a whole cell, before the sum of the prices of earlier cells, and
	// slope the recent excess of use.
	price, before, used, slope []shares
}

// choice is a start, with its cost apart from prices.
type choice struct {
	cost        float64
	from, until point
}

// point is an instant, as a cell and the part of it that has passed.
type point struct {
	cell int
	part float64
}

func relax(s *Set) *relaxation {
	x := &relaxation{set: s}
	for i, start := range s.starts() {
		j := &s.Jobs[i]
		x.edges = append(x.edges, j.Release, j.Release+j.Length, start, start+j.Length)
		if j.Optional {
			x.edges = append(x.edges, j.Latest, j.Latest+j.Length)
		}
		x.usages = append(x.usages, s.usages(j))
	}
	slices.Sort(x.edges)
	x.edges = slices.Compact(x.edges)
	for i := range s.Jobs {
		x.choices = append(x.choices, x.choicesOf(&s.Jobs[i]))
	}
	n := len(x.edges)
	x.price, x.before, x.used, x.slope = make([]shares, n), make([]shares, n), make([]shares, n), make([]shares, n)
	return x
}

// choicesOf lists the starts at which a job's payment bends. It is linear between
// them, so the least is at one of them.
func (x *relaxation) choicesOf(j *Job) (choices []choice) {
	starts := []time.Duration{j.Due, j.Latest}
	for _, edge := range x.edges {
		starts = append(starts, edge, edge-j.Length)
	}
	slices.Sort(starts)
	for _, start := range slices.Compact(starts) {
		if start >= j.Release && start <= j.Latest {
			choices = append(choices, choice{j.cost(cluster.Slot{Start: start}), x.locate(start), x.locate(start + j.Length)})
		}
	}
	return choices
}

func (x *relaxation) locate(at time.Duration) point {
	cell, exact := slices.BinarySearch(x.edges, at)
	if exact || cell == len(x.edges) {
		return point{cell: min(cell, len(x.edges)-1)}
	}
	return point{cell - 1, float64(at-x.edges[cell-1]) / float64(x.edges[cell]-x.edges[cell-1])}
}

// ascend raises the bound by subgradient steps towards the cost of the plan.
func (x *relaxation) ascend(ctx context.Context, steps int) (best float64) {
	target := x.set.Cost()
	whole := !slices.ContainsFunc(x.set.Jobs, func(j Job) bool { return j.Weight > 0 })
	for step := 0; step < steps && best < target-rounding && ctx.Err() == nil; step++ {
		value := x.value()
		if best = max(best, value); whole {
			best = max(0, math.Ceil(best-rounding))
		}
		// Polyak's step, shrinking to a fiftieth, as the target may be out of reach.
		x.reprice((target - value) * math.Pow(0.02, float64(step)/float64(steps)))
	}
	return min(best, target)
}

// value returns the bound at the present prices, and notes what the jobs would use.
func (x *relaxation) value() (value float64) {
	var sum shares
	for cell := range x.price {
		x.before[cell] = sum
		for r, price := range x.price[cell] {
			sum[r] += price
			value -= price
		}
	}
	clear(x.used)
	for i := range x.choices {
		paid, c := x.cheapest(i)
		if value += paid; c == nil {
			continue
		}
		for _, n := range x.usages[i] {
			r, size := n.limit, n.share
			for cell := c.from.cell; cell < c.until.cell; cell++ {
				x.used[cell][r] += size
			}
			x.used[c.from.cell][r] -= size * c.from.part
			x.used[c.until.cell][r] += size * c.until.part
		}
	}
	return value
}

// cheapest returns no choice if the job does best to stay out.
func (x *relaxation) cheapest(job int) (least float64, best *choice) {
	if least = math.Inf(1); x.set.Jobs[job].Optional {
		least = 1
	}
	for k := range x.choices[job] {
		c := &x.choices[job][k]
		if c.cost >= least {
			break
		}
		paid, a, b := c.cost, c.from, c.until
		for _, n := range x.usages[job] {
			r, size := n.limit, n.share
			paid += size * (x.before[b.cell][r] + b.part*x.price[b.cell][r] - x.before[a.cell][r] - a.part*x.price[a.cell][r])
		}
		if paid < least {
			least, best = paid, c
		}
	}
	return least, best
}

// reprice moves the prices far enough to gain so much, were the slope to hold.
func (x *relaxation) reprice(gain float64) {
	// Keeping this share of the last direction damps the zigzag of subgradients.
	const momentum = 0.7
	norm := 0.0
	for cell := range len(x.edges) - 1 {
		for r, used := range x.used[cell] {
			slope := &x.slope[cell][r]
			if *slope = used - 1 + momentum**slope; *slope < 0 && x.price[cell][r] == 0 {
				*slope = 0
			}
			norm += *slope * *slope
		}
	}
	if norm < 1e-9 {
		return
	}
	for cell := range x.slope {
		for r, slope := range x.slope[cell] {
			x.price[cell][r] = max(0, x.price[cell][r]+2*gain/norm*slope)
		}
	}
}
