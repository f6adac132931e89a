package large

import (
	"slices"
	"testing"
)

func TestMakeAgreesWithMake(t *testing.T) {
	for _, capacity := range []int{0, 3, hugePage} {
		got := Make[string](capacity/2, capacity)
		if cap(got) != capacity || !slices.Equal(got, make([]string, capacity/2)) {
			t.Errorf("a slice of %d has the length %d and the capacity %d, or is not empty", capacity, len(got), cap(got))
		}
	}
}

func TestResizedKeepsWhatFits(t *testing.T) {
	if got := Resized(Resized([]int{1, 2, 3}, 2), 5); !slices.Equal(got, []int{1, 2, 0, 0, 0}) {
		t.Errorf("got %v", got)
	}
}
