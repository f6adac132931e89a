package relax

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

// Package exact checks the bound against brute force.

var tenCores = []cluster.Host{{Size: cluster.Resources{10, 10}}}

func TestKnapsack(t *testing.T) {
	const start = math.MaxInt64 - 100
	requests := []workload.Request{
		{Start: start, Finish: start + 9, Size: cluster.Resources{6}, Weight: 12},
		{Start: start, Finish: start + 9, Size: cluster.Resources{6}, Weight: 7},
		{Start: start, Finish: start + 9, Size: cluster.Resources{11}, Weight: 1000},
	}
	got := Solve(t.Context(), tenCores, requests, 1)
	if got.Bound != 16 || math.Abs(got.Cost[0]-7) > 1e-6 {
		t.Errorf("got %+v, want 12 + 7 * 4/6 rounded down, and a cost of 7", got)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := Bound(ctx, tenCores, requests); got != 19 {
		t.Errorf("cancelled: got %v, want all that fits", got)
	}
	requests[1].Promised = true
	if got := Bound(t.Context(), tenCores, requests); got != 15 {
		t.Errorf("with a promise: got %v, want 7 + 12 * 4/6", got)
	}
	requests[1].MaxDelay = 9
	if got := Bound(t.Context(), tenCores, requests); got != 19 {
		t.Errorf("with a delay: got %v, want both", got)
	}
}

func TestEveryStartCoversACertainSpan(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	requests := make([]workload.Request, 60)
	for i := range requests {
		start := time.Duration(rng.IntN(200))
		requests[i] = workload.Request{Start: start, Finish: start + time.Duration(1+rng.IntN(30)), MaxDelay: time.Duration(rng.IntN(60))}
	}
	m := newModel(tenCores, requests)
	m.choosePoints()
	for i, q := range requests {
		for _, limit := range []int{1, 3, 1000} {
			for start := q.Start; start <= q.Start+q.MaxDelay; start++ {
				lo, hi, covered := m.advance(0, start), m.advance(0, start+q.Duration()), false
				for s := range m.certainSpans(i, limit) {
					covered = covered || s.lo == s.hi || lo <= s.lo && s.hi <= hi
				}
				if !covered {
					t.Fatalf("%+v at %d, limit %d", q, start, limit)
				}
			}
		}
	}
}

// instances have bounds from a linear solver, or for the last from the best-paying cores.
var instances = []struct {
	name     string
	machines int
	hosts    string
	bound    float64
}{
	{"shares-60x2.csv", 2, "", 684},
	{"priced-80x2.csv", 0, "hosts-2.csv", 11_186},
	{"shares-1000x10.csv", 10, "", 22_244},
	{"priced-1000x10.csv", 0, "hosts-10.csv", 393_906},
	{"shares-20000x100.csv.gz", 100, "", 1_579_015},
	{"priced-20000x100.csv.gz", 0, "hosts-100.csv", 29_166_047},
	{"huawei-116313x24.csv.gz", 0, "hosts-24.csv", 22_812_167_851},
}

func load(t testing.TB, i int) ([]cluster.Host, []workload.Request) {
	t.Helper()
	c := instances[i]
	hosts := trace.Machines(c.machines)
	file, _, err := trace.Requests(testenv.Shared(t, "instances/"+c.name), trace.RequestOptions{})
	if err == nil && c.hosts != "" {
		hosts, _, err = trace.Hosts(testenv.Shared(t, "instances/"+c.hosts))
	}
	if err != nil {
		t.Fatal(err)
	}
	return hosts, file.Requests
}

func TestBoundIsCloseToTheLinearRelaxation(t *testing.T) {
	for i, c := range instances {
		hosts, requests := load(t, i)
		got := Bound(t.Context(), hosts, requests)
		t.Logf("%s: %.0f, %+.4f %%", c.name, got, 100*(got/c.bound-1))
		if got > c.bound*1.0006 || i < len(instances)-1 && got < c.bound-1 {
			t.Errorf("%s: got %v, want %v", c.name, got, c.bound)
		}
	}
}

func BenchmarkSolve(b *testing.B) {
	for i, c := range instances {
		b.Run(c.name, func(b *testing.B) {
			hosts, requests := load(b, i)
			for b.Loop() {
				Solve(b.Context(), hosts, requests, 1)
			}
		})
	}
}
