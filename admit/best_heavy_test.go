package admit

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/workload"
)

// One request in twenty runs 200 times as long as the others. A few are promised, and some may start late.
func skewedProblem(seed uint64) *Problem {
	random := rand.New(rand.NewPCG(seed, 0))
	p := &Problem{Hosts: hostsOfSize(4, cluster.Resources{16})}
	for i := range manyRequests {
		start, length, size := random.Int64N(10_000), 1+random.Int64N(10), 1+random.Int64N(12)
		if i%20 == 0 {
			length *= 200
		}
		p.Requests = append(p.Requests, workload.Request{
			ID: strconv.Itoa(i), Start: time.Duration(start), Finish: time.Duration(start + length), MaxDelay: time.Duration(i % 3 * 4),
			Size: cluster.Resources{size}, Weight: float64(size * length * (1 + random.Int64N(3))), Promised: i%100 == 1,
		})
	}
	return p
}

func TestHeavyRequestsAreSearchedAlone(t *testing.T) {
	for seed := range testenv.Scaled[uint64](3) {
		p := skewedProblem(seed)
		heavy := p.heaviest()
		for i, r := range p.Requests {
			if is := slices.Contains(heavy, i); r.Promised && !is || is && !r.Promised && i%20 != 0 {
				t.Fatalf("seed %d: request %+v counts as heavy: %v", seed, r, is)
			}
		}
		// Solve checks that the answer fits and keeps the promises.
		got, err := Solve(t.Context(), p, best{1}, Options{Effort: 0.01})
		if baseline := solved(t, p, sawis{}); err != nil || got.Weight <= baseline.Weight {
			t.Errorf("seed %d: best earns %v (%v), and sawis %v", seed, got.Weight, err, baseline.Weight)
		}
	}
}
