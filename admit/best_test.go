package admit

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/admit/internal/relax"
	"github.com/tonnage/tonnage/admit/internal/repack"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/workload"
)

// awkwardProblem has unequal hosts, delays, promises, and sizes with no common unit.
func awkwardProblem(rng *rand.Rand, requests, hosts, horizon int) *Problem {
	p := new(Problem)
	for i := range hosts {
		size := cluster.Resources{(4 + rng.Int64N(4)) * cluster.Core, 10 * cluster.GiB, cluster.TiB}
		p.Hosts = append(p.Hosts, cluster.Host{ID: string(rune('a' + i)), Size: size})
	}
	for i := range requests {
		start := time.Duration(rng.IntN(horizon))
		r := workload.Request{
			ID: string(rune('一' + i)), Start: start, Finish: start + 1 + time.Duration(rng.IntN(6)), Weight: float64(rng.IntN(40)),
			Size:     cluster.Resources{(1 + rng.Int64N(4)) * cluster.Core, rng.Int64N(7 * cluster.GiB), rng.Int64N(cluster.TiB / 2)},
			MaxDelay: time.Duration(rng.IntN(3) * rng.IntN(2)),
		}
		if r.Promised = i < hosts && rng.IntN(2) == 0; r.Promised && rng.IntN(2) == 0 {
			r.Host = p.Hosts[i].ID
		}
		p.Requests = append(p.Requests, r)
	}
	return p
}

// bestByTrial tries every host and start for each request from next on.
func bestByTrial(p *Problem, next int, held []cluster.Booking) float64 {
	if next == len(p.Requests) {
		return 0
	}
	r, most := &p.Requests[next], -1e9
	if !r.Promised {
		most = bestByTrial(p, next+1, held)
	}
	for h, host := range p.Hosts {
		for start := r.Start; start <= r.Start+r.MaxDelay && (r.Host == "" || r.Host == host.ID); start++ {
			with := append(held, cluster.Booking{Size: r.Size, Slot: cluster.Slot{Host: h, Start: start}, Finish: start + r.Duration()})
			if cluster.CheckBookings(p.Hosts, cluster.Overcommit{}, with) == nil {
				most = max(most, r.Weight+bestByTrial(p, next+1, with))
			}
		}
	}
	return most
}

func TestBestItsSearchAndItsBoundAgreeWithBruteForce(t *testing.T) {
	rng, searchMisses := rand.New(rand.NewPCG(4, 4)), 0
	for range testenv.Scaled(60) {
		p := awkwardProblem(rng, 7, 1+rng.IntN(2), 5)
		want := bestByTrial(p, 0, nil)
		if got := solved(t, p, best{1}); got.Weight != want || !got.Optimal {
			t.Fatalf("best earns %v (optimal: %v), want %v, on %+v", got.Weight, got.Optimal, want, p)
		}
		relaxation := relax.Solve(t.Context(), p.Hosts, p.Requests, 1)
		promised, _ := p.promisedSlots()
		problem := repack.Problem{Hosts: p.Hosts, Requests: p.Requests, Cost: relaxation.Cost, Bound: want}
		got, err := p.checkSlots(repack.Improve(t.Context(), problem, promised, 1, repack.Budget{Effort: 0.3}))
		if err != nil || relaxation.Bound < want {
			t.Fatalf("the search gives %v and the bound %v against %v, on %+v", err, relaxation.Bound, want, p)
		}
		if got < want {
			searchMisses++
		}
	}
	if searchMisses > 0 {
		t.Errorf("the search alone missed the optimum in %d cases of 60", searchMisses)
	}
}

func TestBestBeatsTheBaselinesTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for i, want := range []float64{10_194, 18_033, 24_077} {
		seed := uint64(i)
		p := awkwardProblem(rand.New(rand.NewPCG(seed, 5)), testenv.Scaled(1500), 3+7*int(seed), 80)
		var results [2]Result
		for i, cores := range []int{1, 3} {
			runtime.GOMAXPROCS(cores)
			var err error
			if results[i], err = Solve(t.Context(), p, best{seed}, Options{Effort: 0.02}); err != nil {
				t.Fatal(err)
			}
		}
		baseline := max(solved(t, p, sawis{}).Weight, solved(t, p, fcfs{}).Weight)
		// The weights are those of the full problem.
		if !testing.Short() && (results[0].Weight != want || want < 1.05*baseline) || !slices.Equal(results[0].Slots, results[1].Slots) {
			t.Errorf("seed %d: %v on one core and %v on three, want %v against %v", seed, results[0].Weight, results[1].Weight, want, baseline)
		}
	}
}

func TestBestAnswersWhenInterrupted(t *testing.T) {
	testenv.Long(t)
	p := awkwardProblem(rand.New(rand.NewPCG(1, 6)), 1000, 5, 80)
	ctx, interrupt := context.WithCancel(t.Context())
	result, err := Solve(ctx, p, best{1}, Options{Time: time.Hour, Progress: func(float64) { interrupt() }})
	if err != nil || result.Weight < solved(t, p, sawis{}).Weight {
		t.Errorf("got %v, %v", result.Weight, err)
	}
	if _, err := Solve(ctx, p, best{1}, Options{}); err != nil {
		t.Errorf("interrupted from the start: %v", err)
	}
}

func TestBestProvesTemporalKnapsacks(t *testing.T) {
	for name, want := range map[string]float64{"tkp-I1x1.csv": 62524, "tkp-U1x1.csv": 49797} {
		if got := solved(t, readInstance(t, name, 1, false), best{1}); got.Weight != want || !got.Optimal {
			t.Errorf("%s: %v (optimal: %v), want %v", name, got.Weight, got.Optimal, want)
		}
	}
}

func TestNoWeightOutbidsAPromise(t *testing.T) {
	size := cluster.Resources{cluster.Core}
	problem := repack.Problem{Hosts: []cluster.Host{{ID: "h", Size: size}}, Cost: make([]float64, 3), Bound: 1e15, Requests: []workload.Request{
		{ID: "promised", Finish: 1, Size: size, Weight: 1, Promised: true},
		{ID: "rich", Finish: 1, Size: size, Weight: 1e12},
		{ID: "later", Start: 1, Finish: 2, Size: size, Weight: 1},
	}}
	slots := []cluster.Slot{{}, {Host: cluster.NoHost}, {Start: 1}}
	if got := repack.Improve(t.Context(), problem, slots, 1, repack.Budget{Effort: 0.01}); !slices.Equal(got, slots) {
		t.Errorf("got %v, want %v", got, slots)
	}
}
