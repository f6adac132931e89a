package consolidate

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/tonnage/tonnage/cluster"
)

// reference follows the rules word for word. It keeps only lists of VMs, and works
// everything else out afresh each time.
type reference struct {
	s                  *cluster.Snapshot
	detector, selector string
	safety             float64
	random             *rand.Rand
	ledger             *cluster.Ledger
	lists              [][]int
	start              []float64
}

func (r *reference) share(vm, age int) float64 {
	history := r.s.VMs[vm].History.CPU
	for i := len(history) - 1 - age; i >= 0; i-- {
		if share := float64(history[i]); !math.IsNaN(share) {
			return share
		}
	}
	if age == 0 {
		return 1
	}
	return 0
}

func (r *reference) mips(vm, age int) float64 { return onGrid(r.share(vm, age) * r.s.VMs[vm].MIPS()) }

func (r *reference) coreLimit(vm, host int) float64 {
	return float64(r.s.VMs[vm].Size[cluster.CPU]) / float64(cluster.Core) * r.s.Hosts[host].CoreSpeed()
}

func (r *reference) granted(host int) (sum float64) {
	for _, vm := range r.lists[host] {
		sum += min(r.mips(vm, 0), r.coreLimit(vm, host))
	}
	return sum
}

func sortedMedian(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	if n := len(sorted); n%2 == 0 {
		return (sorted[n/2-1] + sorted[n/2]) / 2
	}
	return sorted[len(sorted)/2]
}

func (r *reference) overloaded(host int, vms []int) bool {
	h := &r.s.Hosts[host]
	past := make([]float64, 30)
	for age := range past {
		for _, vm := range vms {
			past[age] += r.mips(vm, age)
		}
	}
	for len(past) > 1 && past[len(past)-1] == 0 {
		past = past[:len(past)-1]
	}
	load, n, regress := past[0]/h.MIPS(), float64(len(past)), r.detector[0] == 'l'
	switch {
	case r.detector == "thr":
		return load > 0.8
	case n < 10 || (n < 12 && !regress):
		return load > 0.7
	case regress:
		steps := 1.0
		for _, vm := range vms {
			steps = max(steps, math.Ceil(r.s.Migration.Seconds(&r.s.VMs[vm], h, h)/r.s.Step.Seconds()))
		}
		return r.safety*r.predict(past[:10], 10+steps)/h.MIPS() >= 1
	case r.detector == "iqr":
		slices.Sort(past)
		return load > 1-r.safety*(past[int(math.Round(0.75*(n+1)))-1]-past[int(math.Round(0.25*(n+1)))-1])/h.MIPS()
	}
	middle := sortedMedian(past)
	for i := range past {
		past[i] = math.Abs(past[i] - middle)
	}
	return load > 1-r.safety*sortedMedian(past)/h.MIPS()
}

func (r *reference) predict(y []float64, at float64) float64 {
	x := []float64{10, 9, 8, 7, 6, 5, 4, 3, 2, 1}
	a, b := stat.LinearRegression(x, y, nil, false)
	for pass := 0; r.detector == "lrr" && pass < robustPasses; pass++ {
		weights := make([]float64, len(x))
		for i := range x {
			weights[i] = math.Abs(y[i] - a - b*x[i])
		}
		cutoff := 6 * sortedMedian(weights)
		if cutoff < 1e-6 {
			break
		}
		for i, residual := range weights {
			root := max(0, 1-residual*residual/(cutoff*cutoff))
			weights[i] = root * root
		}
		a, b = stat.LinearRegression(x, y, weights, false)
	}
	return a + b*at
}

func (r *reference) pick(vms []int) int {
	score := func(vm int) float64 { return float64(r.s.VMs[vm].Size[cluster.Memory]) }
	switch r.selector {
	case "rs":
		return vms[r.random.IntN(len(vms))]
	case "mu":
		score = func(vm int) float64 { return r.share(vm, 0) }
	}
	return slices.MinFunc(vms, func(x, y int) int { return cmp.Compare(score(x), score(y)) })
}

func (r *reference) place(vm int, barred []bool) int {
	best, least, demand := cluster.NoHost, int64(math.MaxInt64), r.mips(vm, 0)
	for i := range r.s.Hosts {
		h := &r.s.Hosts[i]
		if barred[i] || demand > r.coreLimit(vm, i) || demand > h.MIPS()-r.granted(i) || !r.ledger.Fits(vm, i) {
			continue
		}
		if len(r.lists[i]) > 0 && r.overloaded(i, append(slices.Clone(r.lists[i]), vm)) {
			continue
		}
		start, before, after := h.Power.Watts(r.start[i]), h.Power.Watts(r.granted(i)/h.MIPS()), h.Power.Watts((r.granted(i)+demand)/h.MIPS())
		if rise := microwatts(before-start) + microwatts(after-before); rise < least {
			best, least = i, rise
		}
	}
	if best != cluster.NoHost {
		r.lists[best] = append(r.lists[best], vm)
		r.ledger.Assign(vm, best)
	}
	return best
}

func (r *reference) byDemand(vms []int) []int {
	return slices.SortedStableFunc(slices.Values(vms), func(x, y int) int { return cmp.Compare(r.mips(y, 0), r.mips(x, 0)) })
}

func (r *reference) moving(vm int) bool { return r.ledger.Target(vm) != cluster.NoHost }

// placements returns every placement in order, second ones of a VM included.
func (r *reference) placements() []placement {
	n := len(r.s.Hosts)
	r.ledger, r.lists, r.start = cluster.NewLedger(r.s), make([][]int, n), make([]float64, n)
	for vm := range r.s.VMs {
		host := r.s.VMs[vm].Host
		if r.moving(vm) {
			host = r.ledger.Target(vm)
		}
		if host != cluster.NoHost {
			r.lists[host] = append(r.lists[host], vm)
		}
	}
	overloaded, barred := make([]bool, n), make([]bool, n)
	for i, vms := range r.lists {
		r.start[i] = r.granted(i) / r.s.Hosts[i].MIPS()
		overloaded[i] = len(vms) > 0 && r.overloaded(i, vms)
		barred[i] = overloaded[i] || len(vms) == 0
	}
	return append(r.relieve(overloaded), r.empty(barred, slices.Clone(barred))...)
}

func (r *reference) relieve(overloaded []bool) (plan []placement) {
	var taken []int
	for i := range r.lists {
		for overloaded[i] && r.overloaded(i, r.lists[i]) {
			movable := slices.DeleteFunc(slices.Clone(r.lists[i]), r.moving)
			if len(movable) == 0 {
				break
			}
			vm := r.pick(movable)
			r.lists[i] = slices.DeleteFunc(r.lists[i], func(other int) bool { return other == vm })
			taken = append(taken, vm)
		}
	}
	for _, vm := range r.byDemand(taken) {
		if host := r.place(vm, overloaded); host != cluster.NoHost {
			plan = append(plan, placement{vm, host})
		}
	}
	return plan
}

func (r *reference) empty(noSource, noTarget []bool) (plan []placement) {
	for {
		source, least := cluster.NoHost, 1.0
		for i, vms := range r.lists {
			if !noSource[i] && !slices.ContainsFunc(vms, r.moving) && r.start[i] < least {
				source, least = i, r.start[i]
			}
		}
		if source == cluster.NoHost {
			return plan
		}
		noSource[source], noTarget[source] = true, true
		var placed []placement
		for _, vm := range r.byDemand(r.lists[source]) {
			if host := r.place(vm, noTarget); host != cluster.NoHost {
				placed = append(placed, placement{vm, host})
			}
		}
		for _, p := range placed {
			if len(placed) == len(r.lists[source]) {
				noSource[p.host], plan = true, append(plan, p)
			} else {
				r.lists[p.host] = r.lists[p.host][:len(r.lists[p.host])-1]
				r.ledger.Assign(p.vm, source)
			}
		}
	}
}

// unexplained regresses one VM's past on those of the others, and returns 1 - R².
func (r *reference) unexplained(vm int) float64 {
	x, y := mat.NewDense(30, len(r.s.VMs), nil), mat.NewVecDense(30, nil)
	for age := range 30 {
		for other := range r.s.VMs {
			x.Set(age, other, r.mips(other, age))
		}
		x.Set(age, vm, 1)
		y.SetVec(age, r.mips(vm, age))
	}
	var coefficients, fitted mat.VecDense
	if err := coefficients.SolveVec(x, y); err != nil {
		panic(err)
	}
	fitted.MulVec(x, &coefficients)
	return 1 - stat.RSquaredFrom(fitted.RawVector().Data, y.RawVector().Data, nil)
}
