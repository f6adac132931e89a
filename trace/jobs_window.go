package trace

import (
	"cmp"
	"slices"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/workload"
)

// Window returns up to count jobs from the 0-based index first, going through the
// sets in turn and through each in order of submission. It also returns the other
// jobs. Where the window cuts a set in two, the later part gets a set of its own, so
// that nothing takes the gap for a quiet spell.
func (f *JobFile) Window(first, count int) (inside, outside []workload.Job, err error) {
	if first < 0 || first >= len(f.Jobs) || count < 1 {
		return nil, nil, fault.Inputf("there are %d valid jobs, so the first must be from 0 to %d, and the count above 0", len(f.Jobs), len(f.Jobs)-1)
	}
	rank := make(map[string]int)
	for i := range f.Jobs {
		rank[f.Jobs[i].Set] = cmp.Or(rank[f.Jobs[i].Set], i+1)
	}
	order := make([]int, len(f.Jobs))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, k int) int {
		a, b := &f.Jobs[i], &f.Jobs[k]
		if a.Set != b.Set {
			return rank[a.Set] - rank[b.Set]
		}
		return cmp.Or(cmp.Compare(a.Submit, b.Submit), i-k)
	})
	cut := f.Jobs[order[max(first-1, 0)]].Set
	later := cut
	for first > 0 && rank[later] > 0 {
		later += "+"
	}
	for at, i := range order {
		j := f.Jobs[i]
		if at >= first && at-first < count {
			inside = append(inside, j)
			continue
		}
		if at > first && j.Set == cut {
			j.Set = later
		}
		outside = append(outside, j)
	}
	return inside, outside, nil
}
