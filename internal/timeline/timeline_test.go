package timeline

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

type booking struct {
	start, finish time.Duration
	size          cluster.Resources
}

func randomBooking(rng *rand.Rand, horizon time.Duration) booking {
	start := time.Duration(rng.Int64N(int64(horizon)))
	length := 1 + time.Duration(rng.Int64N(8))
	if rng.IntN(60) == 0 {
		length = 1 + time.Duration(rng.Int64N(int64(horizon)))
	}
	return booking{start, min(horizon, start+length), cluster.Resources{rng.Int64N(4), rng.Int64N(4), rng.Int64N(2), rng.Int64N(2)}}
}

func (n *node) steps() int {
	if n.leaf() {
		return len(n.at)
	}
	total := 0
	for _, k := range n.kids {
		total += k.steps()
	}
	return total
}

func TestAgreesWithAnArray(t *testing.T) {
	for _, horizon := range []time.Duration{10, 200, 4000} {
		rng := rand.New(rand.NewPCG(1, uint64(horizon)))
		room := 6 + int64(horizon)/250
		line, array := New(cluster.Resources{room, room, room, room}), make([]cluster.Resources, 3*horizon)
		var held []booking
		for step := 0; step < int(horizon) || len(held) > 0; step++ {
			var b booking
			if len(held) == 0 || step < int(horizon) && rng.IntN(5) > 0 {
				b = randomBooking(rng, horizon)
				line.Add(b.start, b.finish, b.size)
				held = append(held, b)
			} else {
				i := rng.IntN(len(held))
				b, held = held[i], slices.Concat(held[:i], held[i+1:])
				line.Remove(b.start, b.finish, b.size)
				b.size = cluster.Resources{}.Sub(b.size)
			}
			for at := b.start; at < b.finish; at++ {
				array[at] = array[at].Add(b.size)
			}
			compare(t, line, array, randomBooking(rng, horizon))
		}
		if !line.root.leaf() || line.root.steps() != 1 {
			t.Errorf("%d steps are left on an empty host", line.root.steps())
		}
	}
}

func compare(t *testing.T, line *Timeline, array []cluster.Resources, q booking) {
	t.Helper()
	full := func(use cluster.Resources) bool { return !use.Add(q.size).Within(line.Capacity()) }
	var peak cluster.Resources
	for _, use := range array[q.start:q.finish] {
		for r := range peak {
			peak[r] = max(peak[r], use[r])
		}
	}
	if got := line.Peak(q.start, q.finish); got != peak {
		t.Fatalf("%v: peak %v, want %v", q, got, peak)
	}
	first := time.Duration(slices.IndexFunc(array[q.start:q.finish], full))
	at, r, isFull := line.FirstFull(q.start, q.finish, q.size)
	if isFull != (first >= 0) || line.Fits(q.start, q.finish, q.size) == isFull ||
		isFull && (at != q.start+first || array[at][r]+q.size[r] <= line.Capacity()[r]) {
		t.Fatalf("%v: full %v at %d in %v, want offset %d", q, isFull, at, r, first)
	}
	want, length := q.start, q.finish-q.start
	for at := want; at < want+length; at++ {
		if full(array[at]) {
			want = at + 1
		}
	}
	if got, ok := line.Earliest(q.start, want, length, q.size); !ok || got != want {
		t.Fatalf("%v: earliest %d, %v, want %d", q, got, ok, want)
	}
	if got, ok := line.Earliest(q.start, want-1, length, q.size); ok {
		t.Fatalf("%v: earliest %d is after the latest", q, got)
	}
	for start, finish := range line.Gaps(q.start, q.size) {
		if finish-start >= length {
			if start != want || finish != Forever && !full(array[finish]) {
				t.Fatalf("%v: gap from %d to %d, want one from %d", q, start, finish, want)
			}
			return
		}
	}
	t.Fatalf("%v: no gap", q)
}

func TestTooLargeNeverFits(t *testing.T) {
	if at, ok := New(cluster.Resources{1}).Earliest(-5, Forever, 3, cluster.Resources{2}); ok {
		t.Errorf("it fits at %d", at)
	}
}
