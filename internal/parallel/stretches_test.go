package parallel

import (
	"slices"
	"testing"
)

func TestStretchesCoverEachItemOnce(t *testing.T) {
	for _, n := range []int{0, 1, 4*stretch - 1, 4 * stretch, 9*stretch + 1} {
		visits := make([]int, n)
		Stretches(n, func(from, to int) {
			for i := from; i < to; i++ {
				visits[i]++
			}
		})
		if i := slices.IndexFunc(visits, func(count int) bool { return count != 1 }); i >= 0 {
			t.Errorf("item %d of %d was visited %d times", i, n, visits[i])
		}
	}
}
