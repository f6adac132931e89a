package lanes

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

func randomProblem(seed uint64, n, sizes int) ([]cluster.Host, []workload.Request) {
	random := rand.New(rand.NewPCG(seed, 0))
	hosts := make([]cluster.Host, 1+random.IntN(3))
	for h := range hosts {
		hosts[h].Size = cluster.Resources{int64(sizes) * (1 + random.Int64N(5)), 20}
	}
	requests := make([]workload.Request, n)
	for i := range requests {
		start := time.Duration(random.IntN(n))
		requests[i] = workload.Request{
			Start: start, Finish: start + time.Duration(1+random.IntN(8)),
			Size: cluster.Resources{2 + random.Int64N(int64(sizes)), 7}, Weight: float64(random.IntN(40)) / 4,
		}
	}
	return hosts, requests
}

// earned returns the weight of the slots, and the checker's verdict on them.
func earned(hosts []cluster.Host, requests []workload.Request, slots []cluster.Slot) (weight float64, err error) {
	var bookings []cluster.Booking
	for i, slot := range slots {
		if r := requests[i]; slot.Host != cluster.NoHost {
			weight += r.Weight
			bookings = append(bookings, cluster.Booking{Size: r.Size, Slot: slot, Finish: r.Finish})
		}
	}
	return weight, cluster.CheckBookings(hosts, cluster.Overcommit{}, bookings)
}

func bruteForce(hosts []cluster.Host, requests []workload.Request, slots []cluster.Slot) float64 {
	best, err := earned(hosts, requests, slots)
	if err != nil {
		return 0
	}
	for h := cluster.NoHost; h < len(hosts) && len(slots) < len(requests); h++ {
		best = max(best, bruteForce(hosts, requests, append(slots, cluster.Slot{Host: h, Start: requests[len(slots)].Start})))
	}
	return best
}

func TestEqualSizesMatchBruteForce(t *testing.T) {
	for seed := range uint64(150) {
		hosts, requests := randomProblem(seed, 8, 1)
		slots, proven := Solve(t.Context(), hosts, requests, 1)
		got, err := earned(hosts, requests, slots)
		if want := bruteForce(hosts, requests, nil); err != nil || !proven || got != want {
			t.Fatalf("seed %d: earned %v, want %v; proven %v, error %v", seed, got, want, proven, err)
		}
	}
}

func TestMixedSizesFitAndRepeat(t *testing.T) {
	for seed := range uint64(60) {
		hosts, requests := randomProblem(seed, 200, 2+int(seed))
		slots, proven := Solve(t.Context(), hosts, requests, 0.05)
		if weight, err := earned(hosts, requests, slots); err != nil || proven || weight == 0 {
			t.Fatalf("seed %d: earned %v, proven %v, error %v", seed, weight, proven, err)
		}
		if again, _ := Solve(t.Context(), hosts, requests, 0.05); !slices.Equal(slots, again) {
			t.Fatalf("seed %d: two runs differ", seed)
		}
	}
}

func TestNoProofWhenCutShortOrFlexible(t *testing.T) {
	hosts, requests := randomProblem(1, 200, 1)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, proven := Solve(cancelled, hosts, requests, 1); proven {
		t.Error("proven though cancelled")
	}
	if _, proven := Solve(t.Context(), hosts, requests, 1e-7); proven {
		t.Error("proven though requests were left out")
	}
	requests[3].MaxDelay = 1
	if _, proven := Solve(t.Context(), hosts, requests, 1); proven {
		t.Error("proven though a request may wait")
	}
}
