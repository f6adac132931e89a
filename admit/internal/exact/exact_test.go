package exact

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tonnage/tonnage/admit/internal/branch"
	"github.com/tonnage/tonnage/admit/internal/relax"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

type problem struct {
	hosts    []cluster.Host
	requests []workload.Request
}

// shape gives the ranges that a random problem is drawn from.
type shape struct{ hosts, requests, horizon, duration, delay int }

func (s shape) draw(rng *rand.Rand) (p problem) {
	for h := range 1 + rng.IntN(s.hosts) {
		p.hosts = append(p.hosts, cluster.Host{ID: strconv.Itoa(h), Size: cluster.Resources{6 + 2*rng.Int64N(2), 8}})
	}
	for range s.requests {
		start := time.Duration(rng.IntN(s.horizon) - 2)
		q := workload.Request{
			Start: start, Finish: start + time.Duration(1+rng.IntN(s.duration)), MaxDelay: time.Duration(rng.IntN(s.delay + 1)),
			Size: cluster.Resources{1 + rng.Int64N(7), rng.Int64N(7)}, Weight: float64(rng.IntN(80)) / 4, Promised: rng.IntN(12) == 0,
		}
		if q.Promised && rng.IntN(2) == 0 {
			q.Host = p.hosts[rng.IntN(len(p.hosts))].ID
		}
		p.requests = append(p.requests, q)
	}
	return p
}

func book(q workload.Request, slot cluster.Slot) cluster.Booking {
	return cluster.Booking{Size: q.Size, Slot: slot, Finish: slot.Start + q.Duration()}
}

// bruteForce tries every host and start. It is negative if the promises cannot be kept.
func (p problem) bruteForce(i int, booked []cluster.Booking) float64 {
	if i == len(p.requests) {
		return 0
	}
	q, best := p.requests[i], -1e9
	if !q.Promised {
		best = p.bruteForce(i+1, booked)
	}
	for h, host := range p.hosts {
		for start := q.Start; start <= q.Start+q.MaxDelay && (q.Host == "" || q.Host == host.ID); start++ {
			if with := append(booked, book(q, cluster.Slot{Host: h, Start: start})); cluster.CheckBookings(p.hosts, cluster.Overcommit{}, with) == nil {
				best = max(best, q.Weight+p.bruteForce(i+1, with))
			}
		}
	}
	return best
}

// earned checks an answer and returns its weight, or -1 if there is none.
func (p problem) earned(t testing.TB, slots []cluster.Slot) (weight float64) {
	t.Helper()
	if slots == nil {
		return -1
	}
	var booked []cluster.Booking
	for i, q := range p.requests {
		slot := slots[i]
		if slot.Host == cluster.NoHost && !q.Promised {
			continue
		}
		if slot.Host == cluster.NoHost || q.Host != "" && q.Host != p.hosts[slot.Host].ID || slot.Start < q.Start || slot.Start > q.Start+q.MaxDelay {
			t.Fatalf("%+v got %+v", q, slot)
		}
		booked, weight = append(booked, book(q, slot)), weight+q.Weight
	}
	if err := cluster.CheckBookings(p.hosts, cluster.Overcommit{}, booked); err != nil {
		t.Fatal(err)
	}
	return weight
}

func TestAnswerAndBoundAgreeWithBruteForce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, s := range []shape{{3, 6, 4, 4, 0}, {2, 5, 4, 4, 3}, {1, 6, 5, 4, 6}, {1, 10, 9, 5, 0}} {
		for range 120 {
			p := s.draw(rng)
			want := max(-1, p.bruteForce(0, nil))
			slots, proven := Solve(t.Context(), p.hosts, p.requests, 1)
			if got := p.earned(t, slots); got != want || proven != (want >= 0) {
				t.Fatalf("earned %v (proven: %v), want %v: %+v", got, proven, want, p)
			}
			if bound := relax.Bound(t.Context(), p.hosts, p.requests); bound < want {
				t.Fatalf("bound %v is below %v: %+v", bound, want, p)
			}
		}
	}
}

// Branch and bound starts from the promises alone, and must reach what the sweep proves.
func TestBranchingAgreesWithTheSweep(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	for _, s := range []shape{{4, 11, 7, 6, 0}, {2, 26, 20, 8, 0}} {
		for range testenv.Scaled(150) {
			p := s.draw(rng)
			want, proven := Solve(t.Context(), p.hosts, p.requests, 1)
			if !proven {
				continue
			}
			start := slices.Clone(want)
			for i, q := range p.requests {
				if !q.Promised {
					start[i].Host = cluster.NoHost
				}
			}
			if got, proven := branch.Improve(t.Context(), p.hosts, p.requests, start, 1); !proven || p.earned(t, got) != p.earned(t, want) {
				t.Fatalf("earned %v (proven: %v), want %v: %+v", p.earned(t, got), proven, p.earned(t, want), p)
			}
			if _, proven := branch.Improve(t.Context(), p.hosts, p.requests, start, 0); proven && p.earned(t, start) != p.earned(t, want) {
				t.Fatalf("a search that was cut short claims a proof: %+v", p)
			}
		}
	}
}

func TestSweepAgreesWithSubsets(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 400 {
		p := shape{4, 11, 7, 6, 0}.draw(rng)
		parts, _ := split(t.Context(), p.hosts, p.requests)
		for _, part := range parts {
			work := &budget{ctx: t.Context(), left: tinySteps, waiting: len(part.requests)}
			slots, _ := part.sweep(work)
			own := problem{part.hosts, part.requests}
			if got, want := own.earned(t, slots), own.earned(t, part.solveTiny(work)); got != want {
				t.Fatalf("swept %v, want %v: %+v", got, want, own)
			}
		}
	}
}

func TestPruningByPricesLosesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for range 60 {
		p := shape{2, 30, 20, 8, 0}.draw(rng)
		parts, _ := split(t.Context(), p.hosts, p.requests)
		for _, part := range parts {
			own, work := problem{part.hosts, part.requests}, &budget{ctx: t.Context(), left: tinySteps, waiting: 60}
			want, g := own.earned(t, part.newSweeper(work, nil, widestBeam).run()), part.newGuide(work)
			g.known = want - 1e-6
			if got := own.earned(t, part.newSweeper(work, g, widestBeam).run()); got != want {
				t.Fatalf("got %v, want %v: %+v", got, want, own)
			}
		}
	}
}

func TestTinyCasesWithLongDelaysAreProven(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, delay := range []int{300, 1000, 3000, 6000} {
		for range 4 {
			p := shape{3, tinyLimit, 300, 1000, delay}.draw(rng)
			for i := range p.requests {
				p.requests[i].Promised, p.requests[i].Host = false, ""
			}
			if slots, proven := Solve(t.Context(), p.hosts, p.requests, 1); !proven || p.earned(t, slots) <= 0 {
				t.Errorf("not proven: %+v", p)
			}
		}
	}
}

func TestCancelledSearchGivesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	p := shape{1, 5, 5, 5, 0}.draw(rand.New(rand.NewPCG(4, 4)))
	if slots, proven := Solve(ctx, p.hosts, p.requests, 1); slots != nil || proven {
		t.Errorf("got %v, %v", slots, proven)
	}
}

func TestKnownOptima(t *testing.T) {
	pair := cluster.Host{Size: cluster.Resources{64 * cluster.Core, 256 * cluster.GiB}}
	for _, c := range []struct {
		name    string
		hosts   []cluster.Host
		optimum float64
		proven  bool
	}{
		{"shares-60x2", trace.Machines(2), 680, true},
		{"priced-80x2", []cluster.Host{pair, pair}, 10_817, false},
		{"tkp-I1x1", trace.Machines(1), 62_524, true},
		{"tkp-U1x1", trace.Machines(1), 49_797, true},
		{"tkp-I61x1", trace.Machines(1), 22_044, true},
		{"tkp-U21x1", trace.Machines(1), 41_946, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			file, _, err := trace.Requests(testenv.Shared(t, "instances/"+c.name+".csv"), trace.RequestOptions{})
			if err != nil {
				t.Fatal(err)
			}
			slots, proven := Solve(t.Context(), c.hosts, file.Requests, 1)
			got := problem{c.hosts, file.Requests}.earned(t, slots)
			if got != c.optimum || c.proven && !proven {
				t.Errorf("earned %v (proven: %v), want %v (proven: %v)", got, proven, c.optimum, c.proven)
			}
		})
	}
}
