package booking

import (
	"cmp"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// RefuseAll returns the slots of so many requests, none of which has a host.
func RefuseAll(requests int) []cluster.Slot {
	return slices.Repeat([]cluster.Slot{{Host: cluster.NoHost}}, requests)
}

// Order returns the indices below n, sorted. Ties keep their order.
func Order(n int, compare func(a, b int) int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(compare(a, b), a-b) })
	return order
}

// Which returns the indices below n for which something holds.
func Which(n int, holds func(i int) bool) (indices []int) {
	for i := range n {
		if holds(i) {
			indices = append(indices, i)
		}
	}
	return indices
}
