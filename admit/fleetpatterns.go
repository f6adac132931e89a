package admit

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/tonnage/tonnage/admit/internal/simplex"
	"github.com/tonnage/tonnage/internal/input/units"
)

const (
	// grains is the finest that a machine is divided. Sizes are rounded down to that, which keeps a bound true.
	grains = 512
	// patternPeaks is how many of the highest peaks are looked at, and patternWork about a third of a second.
	patternPeaks, patternWork = 64, 300_000_000
)

// patternBound raises a bound to Gilmore and Gomory's (1961) for packing what runs at one instant.
func patternBound(loads []compulsoryPart, capacity int64, least int) int {
	type peak struct {
		at   int
		load float64
	}
	var peaks []peak
	grain, load := capacity, 0.0
	for i, l := range loads {
		if grain, load = units.GCD(grain, l.amount), load+float64(l.sign)*float64(l.amount); l.sign > 0 && loads[i+1].sign < 0 {
			peaks = append(peaks, peak{i, load})
		}
	}
	grain = max(grain, (capacity+grains-1)/grains)
	slices.SortStableFunc(peaks, func(a, b peak) int { return cmp.Compare(b.load, a.load) })
	work := 0
	for _, p := range peaks[:min(len(peaks), patternPeaks)] {
		// No packing leaves two machines half empty.
		if work += 20 * p.at; work > patternWork || 2*p.load <= float64(least)*float64(capacity) {
			break
		}
		counts := map[int]int{}
		for _, l := range loads[:p.at+1] {
			counts[int(l.amount/grain)] += l.sign
		}
		maps.DeleteFunc(counts, func(size, count int) bool { return size == 0 || count == 0 })
		least = raiseByPatterns(counts, int(capacity/grain), least, &work)
	}
	return least
}

// raiseByPatterns seeks a worth for each size such that no machine holds more than 1, and the whole is
// worth most. It adds the machines that hold too much as it finds them.
func raiseByPatterns(counts map[int]int, capacity, least int, work *int) int {
	sizes := slices.Sorted(maps.Keys(counts))
	demand := make([]float64, len(sizes))
	for i, size := range sizes {
		demand[i] = float64(counts[size])
	}
	for lp := simplex.New(demand); *work < patternWork; {
		lp.Solve(0)
		worth, whole := make([]float64, len(sizes)), 0.0
		for i := range worth {
			worth[i] = max(lp.X[i], 0)
			whole += float64(worth[i] * demand[i])
		}
		if whole <= float64(least)+packingSlack {
			break
		}
		most, pattern := fullestMachine(sizes, demand, worth, capacity, work)
		least = max(least, int(math.Ceil(whole/most-packingSlack)))
		if *work, lp.Work = *work+lp.Work, 0; most < 1+packingSlack {
			break
		}
		lp.AddRow(pattern)
	}
	return least
}

// fullestMachine solves the knapsack problem, and returns how many of each size it takes.
func fullestMachine(sizes []int, demand, worth []float64, capacity int, work *int) (float64, []simplex.Term) {
	most := make([]float64, capacity+1)
	var items []int
	var taken [][]bool
	for i, size := range sizes {
		for n := 0; worth[i] > 0 && n < min(int(demand[i]), capacity/size); n++ {
			takes := make([]bool, capacity+1)
			for room := capacity; room >= size; room-- {
				if with := most[room-size] + worth[i]; with > most[room] {
					most[room], takes[room] = with, true
				}
			}
			items, taken, *work = append(items, i), append(taken, takes), *work+capacity
		}
	}
	var pattern []simplex.Term
	room := capacity
	for k, i := range slices.Backward(items) {
		if !taken[k][room] {
			continue
		}
		if room -= sizes[i]; len(pattern) == 0 || pattern[len(pattern)-1].Column != i {
			pattern = append(pattern, simplex.Term{Column: i})
		}
		pattern[len(pattern)-1].Factor++
	}
	return most[capacity], pattern
}
