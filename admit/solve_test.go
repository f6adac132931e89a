package admit

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/workload"
)

func hostsOfSize(n int, size cluster.Resources) []cluster.Host {
	hosts := make([]cluster.Host, n)
	for h := range hosts {
		hosts[h] = cluster.Host{ID: fmt.Sprint("h", h), Size: size}
	}
	return hosts
}

// mixedProblem has hosts of 8 by 8 or less, and requests of which a few are larger.
func mixedProblem(rng *rand.Rand, requests, hosts, horizon int) *Problem {
	p := &Problem{Hosts: hostsOfSize(hosts, cluster.Resources{8, 8})}
	if rng.IntN(2) == 0 {
		for h := range p.Hosts {
			p.Hosts[h].Size = cluster.Resources{5 + rng.Int64N(4), 5 + rng.Int64N(4)}
		}
	}
	for i := range requests {
		start := time.Duration(rng.IntN(horizon) - 3)
		p.Requests = append(p.Requests, workload.Request{
			ID: fmt.Sprint("r", i), Start: start, Finish: start + 1 + time.Duration(rng.IntN(1+horizon/3)),
			Size:   cluster.Resources{rng.Int64N(2 + rng.Int64N(10)), rng.Int64N(9)},
			Weight: float64(rng.IntN(20)), MaxDelay: time.Duration(rng.IntN(2) * rng.IntN(4)), Lead: time.Duration(rng.IntN(5)),
		})
	}
	return p
}

func solved(tb testing.TB, p *Problem, policy Policy) Result {
	tb.Helper()
	result, err := Solve(tb.Context(), p, policy, Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return result
}

type cannedPolicy Answer

func (c cannedPolicy) Admit(context.Context, *Problem, Options) (Answer, error) {
	return Answer(c), nil
}

func twoHalves() *Problem {
	return &Problem{Hosts: hostsOfSize(2, cluster.Resources{8}), Requests: []workload.Request{
		{ID: "a", Finish: 4, Size: cluster.Resources{5}, Weight: 1, Promised: true, Host: "h0"},
		{ID: "b", Finish: 4, Size: cluster.Resources{5}, Weight: 1, MaxDelay: 2},
	}}
}

func TestSolveRejectsWrongAnswers(t *testing.T) {
	for want, answer := range map[string]Answer{
		"1 slots":          {Slots: []cluster.Slot{{}}},
		"is refused":       {Slots: []cluster.Slot{{Host: cluster.NoHost}, {}}},
		"promised on h0":   {Slots: []cluster.Slot{{Host: 1}, {}}},
		"does not exist":   {Slots: []cluster.Slot{{}, {Host: 2}}},
		"earlier or later": {Slots: []cluster.Slot{{}, {Host: 1, Start: 3}}},
		"of cpu left":      {Slots: []cluster.Slot{{}, {}}},
		"is below":         {Slots: []cluster.Slot{{}, {Host: cluster.NoHost}}, Bound: 0.5},
	} {
		if _, err := Solve(t.Context(), twoHalves(), cannedPolicy(answer), Options{}); err == nil || !strings.Contains(err.Error(), want) || fault.IsInput(err) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSolveRejectsBadInput(t *testing.T) {
	for want, spoil := range map[string]func(*workload.Request){
		"used twice":      func(r *workload.Request) { r.ID = "a" },
		"no id":           func(r *workload.Request) { r.ID = "" },
		"after the start": func(r *workload.Request) { r.Start = 4 },
		"delay":           func(r *workload.Request) { r.MaxDelay = -1 },
		"146 years":       func(r *workload.Request) { r.MaxDelay = math.MaxInt64 },
		"finite":          func(r *workload.Request) { r.Weight = math.NaN() },
		"memory must be":  func(r *workload.Request) { r.Size[cluster.Memory] = -1 },
		"not promised":    func(r *workload.Request) { r.Host = "h1" },
		`no host "x"`:     func(r *workload.Request) { r.Promised, r.Host = true, "x" },
		"larger than any": func(r *workload.Request) { r.Promised, r.Size[cluster.CPU] = true, 9 },
		`cannot all be kept: "b" clashes with "a" over the capacity of host "h0"`: func(r *workload.Request) { r.Promised, r.Host = true, "h0" },
	} {
		p := twoHalves()
		spoil(&p.Requests[1])
		if _, err := Solve(t.Context(), p, fcfs{}, Options{}); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// overfilled returns the first instant at which request i has no room in a slot, by adding up the others.
func overfilled(p *Problem, slots []cluster.Slot, i int, slot cluster.Slot) (time.Duration, cluster.Resources, bool) {
	for at := slot.Start; at < slot.Start+p.Requests[i].Duration(); at++ {
		use := p.Requests[i].Size
		for j, s := range slots {
			if s.Host == slot.Host && s.Start <= at && at < s.Start+p.Requests[j].Duration() {
				use = use.Add(p.Requests[j].Size)
			}
		}
		if !use.Within(p.Hosts[slot.Host].Capacity()) {
			return at, use, true
		}
	}
	return 0, cluster.Resources{}, false
}

func firstRoom(p *Problem, slots []cluster.Slot, i int, latest time.Duration) cluster.Slot {
	for start := p.Requests[i].Start; start <= latest; start++ {
		for h := range p.Hosts {
			if _, _, full := overfilled(p, slots, i, cluster.Slot{Host: h, Start: start}); !full {
				return cluster.Slot{Host: h, Start: start}
			}
		}
	}
	return cluster.Slot{Host: cluster.NoHost}
}

func TestRefusalsAreTrue(t *testing.T) {
	testenv.Long(t)
	rng, seen := rand.New(rand.NewPCG(4, 1)), map[Cause]int{}
	for round := range 60 {
		p := mixedProblem(rng, 10+5*round, 1+rng.IntN(4), 30)
		result := solved(t, p, []Policy{sawis{}, fcfs{}}[round%2])
		for _, f := range result.Refusals {
			seen[f.Cause]++
			r, want := &p.Requests[f.Request], firstRoom(p, result.Slots, f.Request, 50)
			ok := want.Host == cluster.NoHost && f.EarliestHost == cluster.NoHost
			if f.Cause == Full || f.Cause == PassedOver {
				_, _, blocked := overfilled(p, result.Slots, f.Request, cluster.Slot{Host: f.EarliestHost, Start: f.Earliest})
				at, use, _ := overfilled(p, result.Slots, f.Request, cluster.Slot{Host: f.EarliestHost, Start: r.Start})
				short := slices.Index([]string{"cpu", "memory", "storage", "bandwidth"}, f.Why.What)
				ok = !blocked && f.Earliest == want.Start && (f.Cause == PassedOver) == (want.Start <= r.Start+r.MaxDelay) &&
					(f.Cause == PassedOver || at == f.At && use[short] > p.Hosts[f.EarliestHost].Size[short])
			}
			if !ok {
				t.Fatalf("round %d: %+v (%s), want %+v", round, f, f.Reason(time.Duration.String), want)
			}
		}
	}
	if len(seen) != 4 {
		t.Errorf("only these causes came up: %v", seen)
	}
}

func canKeepAll(p *Problem, slots []cluster.Slot) bool {
	i := len(slots)
	if i == len(p.Requests) {
		return true
	}
	r := &p.Requests[i]
	for h := range p.Hosts {
		for start := r.Start; start <= r.Start+r.MaxDelay && (r.Host == "" || r.Host == p.Hosts[h].ID); start++ {
			slot := cluster.Slot{Host: h, Start: start}
			if _, _, full := overfilled(p, slots, i, slot); !full && canKeepAll(p, append(slots, slot)) {
				return true
			}
		}
	}
	return false
}

func TestPromisesAreKeptWheneverTheyCanBe(t *testing.T) {
	testenv.Long(t)
	rng, kept := rand.New(rand.NewPCG(4, 2)), 0
	for round := range 1000 {
		p := mixedProblem(rng, 16, 1+rng.IntN(3), 6)
		promised := &Problem{Hosts: p.Hosts, Requests: p.Requests[:6]}
		for i := range promised.Requests {
			if p.Requests[i].Promised = true; rng.IntN(4) == 0 {
				p.Requests[i].Host = p.Hosts[rng.IntN(len(p.Hosts))].ID
			}
		}
		_, err := Solve(t.Context(), p, []Policy{sawis{}, fcfs{}}[round%2], Options{})
		if can := canKeepAll(promised, nil); can != (err == nil) || !can && !fault.IsInput(err) {
			t.Fatalf("round %d: can be kept: %v; error: %v", round, can, err)
		}
		if err == nil {
			kept++
		}
	}
	if kept < 100 || kept > 900 {
		t.Errorf("%d of 1000 could be kept, which tests one side only", kept)
	}
}

// BenchmarkMillion runs sawis through Solve with demand at 1.5 times what the machines hold.
func BenchmarkMillion(b *testing.B) {
	const requests, horizon = 1_000_000, 100_000
	for _, c := range []struct {
		machines int
		anySize  bool
	}{{100, false}, {1000, false}, {100, true}} {
		b.Run(fmt.Sprintf("machines=%d,anySize=%v", c.machines, c.anySize), func(b *testing.B) {
			rng := rand.New(rand.NewPCG(1, 1))
			p := &Problem{Hosts: hostsOfSize(c.machines, cluster.Resources{cluster.Core}), Requests: make([]workload.Request, requests)}
			for i := range p.Requests {
				length := min(horizon, 1+int64(rng.ExpFloat64()*1.5*float64(c.machines)*horizon/requests*24/7))
				start, size := rng.Int64N(horizon-length+1), cluster.Core/8<<rng.IntN(3)
				if c.anySize {
					size = 1 + rng.Int64N(cluster.Core*7/12)
				}
				p.Requests[i] = workload.Request{ID: fmt.Sprint("r", i), Start: time.Duration(start), Finish: time.Duration(start + length),
					Size: cluster.Resources{size}, Weight: float64(8*size*length) / float64(cluster.Core)}
			}
			for b.Loop() {
				b.ReportMetric(float64(len(solved(b, p, sawis{}).Refusals)), "refusals")
			}
		})
	}
}
