package admit

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

// baselineFigures come from a separate implementation. Zero means no figure.
var baselineFigures = []struct {
	file        string
	machines    int
	listed      bool
	fcfs, sawis float64
}{
	{"shares-60x2.csv", 2, false, 589, 642},
	{"priced-80x2.csv", 2, true, 8946, 10000},
	{"shares-1000x10.csv", 10, false, 20845, 20911},
	{"priced-1000x10.csv", 10, true, 297298, 326768},
	{"shares-20000x100.csv.gz", 100, false, 1546800, 1536988},
	{"priced-20000x100.csv.gz", 100, true, 22954319, 24033988},
	{"huawei-116313x24.csv.gz", 24, true, 18250445076, 20644432941},
	{"tkp-I1x1.csv", 1, false, 0, 49357},
	{"tkp-U1x1.csv", 1, false, 0, 49637},
	{"tkp-I61x1.csv", 1, false, 0, 12615},
	{"tkp-U21x1.csv", 1, false, 0, 40224},
}

func readInstance(tb testing.TB, name string, machines int, listed bool) *Problem {
	tb.Helper()
	file, _, err := trace.Requests(testenv.Shared(tb, "instances/"+name), trace.RequestOptions{})
	if err != nil {
		tb.Fatal(err)
	}
	p := &Problem{Hosts: trace.Machines(machines), Requests: file.Requests}
	if listed {
		if p.Hosts, _, err = trace.Hosts(testenv.Shared(tb, fmt.Sprintf("instances/hosts-%d.csv", machines))); err != nil {
			tb.Fatal(err)
		}
	}
	return p
}

func TestBaselinesGiveTheKnownWeights(t *testing.T) {
	for _, c := range baselineFigures {
		t.Run(c.file, func(t *testing.T) {
			p := readInstance(t, c.file, c.machines, c.listed)
			for policy, want := range map[Policy]float64{fcfs{}: c.fcfs, sawis{}: c.sawis} {
				answer, err := policy.Admit(t.Context(), p, Options{})
				if err != nil {
					t.Fatal(err)
				}
				if got, err := p.checkSlots(answer.Slots); err != nil || want != 0 && got != want {
					t.Errorf("%T earns %.0f (%v), want %.0f", policy, got, err, want)
				}
			}
		})
	}
}

func BenchmarkSawis(b *testing.B) {
	for _, c := range baselineFigures[4:7] {
		b.Run(c.file, func(b *testing.B) {
			p := readInstance(b, c.file, c.machines, c.listed)
			for b.Loop() {
				solved(b, p, sawis{})
			}
		})
	}
}

func TestSawisIsNotOptimal(t *testing.T) {
	p := &Problem{Hosts: hostsOfSize(1, cluster.Resources{1})}
	for _, span := range [][2]time.Duration{{0, 2}, {3, 6}, {3, 8}, {7, 11}} {
		p.Requests = append(p.Requests, workload.Request{
			ID: fmt.Sprint(span), Start: span[0], Finish: span[1], Size: cluster.Resources{1}, Weight: float64(span[1] - span[0])})
	}
	if got := solved(t, p, sawis{}); got.Weight != 7 || got.Optimal || got.Opened != 2 || got.Bound < 9 || got.Gap() < 2.0/9 {
		t.Errorf("sawis: %+v", got)
	}
	if got := solved(t, p, wis{}); got.Weight != 9 || !got.Optimal || got.Gap() != 0 {
		t.Errorf("wis: %+v", got)
	}
}

func TestFcfsAgreesWithOneRequestAtATime(t *testing.T) {
	testenv.Long(t)
	rng := rand.New(rand.NewPCG(4, 3))
	for round := range 20 {
		p := mixedProblem(rng, 1+40*round, 1+rng.IntN(6), 60)
		order, want := rng.Perm(len(p.Requests)), slices.Repeat([]cluster.Slot{{Host: cluster.NoHost}}, len(p.Requests))
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(p.Requests[a].Booked(), p.Requests[b].Booked()), a-b) })
		for _, i := range order {
			want[i] = firstRoom(p, want, i, p.Requests[i].Start)
		}
		if got := solved(t, p, fcfs{}).Slots; !slices.Equal(got, want) {
			t.Fatalf("round %d: got %v, want %v", round, got, want)
		}
	}
}

func TestSawisOpensEnoughToTakeEverything(t *testing.T) {
	p := mixedProblem(rand.New(rand.NewPCG(4, 4)), 200, 1, 40)
	p.Hosts = hostsOfSize(2, cluster.Resources{12, 12})
	opened := solved(t, p, sawis{}).Opened
	for machines, all := range map[int]bool{opened - 1: false, opened: true} {
		p.Hosts = hostsOfSize(machines, cluster.Resources{12, 12})
		if got := solved(t, p, sawis{}); (len(got.Refusals) == 0) != all {
			t.Errorf("%d of %d machines refuse %d", machines, opened, len(got.Refusals))
		}
	}
}

func TestWisAgreesWithBruteForce(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 5))
	for round := range 200 {
		p := mixedProblem(rng, 9, 1, 15)
		for i := range p.Requests {
			p.Requests[i].Size, p.Requests[i].MaxDelay = p.Hosts[0].Size, 0
		}
		p.Requests[0].Promised = round%2 == 0
		want, slots := 0.0, make([]cluster.Slot, len(p.Requests))
		for set := range 1 << len(slots) {
			for i := range slots {
				slots[i] = cluster.Slot{Host: set>>i&1 - 1, Start: p.Requests[i].Start}
			}
			if weight, err := p.checkSlots(slots); err == nil {
				want = max(want, weight)
			}
		}
		if got := solved(t, p, wis{}).Weight; got != want {
			t.Fatalf("round %d: got %v, want %v", round, got, want)
		}
	}
}

func TestWisRefusesWhatItCannotProve(t *testing.T) {
	for name, p := range map[string]*Problem{
		"two hosts": {Hosts: hostsOfSize(2, cluster.Resources{8})},
		"a share":   {Hosts: hostsOfSize(1, cluster.Resources{8}), Requests: []workload.Request{{ID: "a", Finish: 1, Size: cluster.Resources{4}}}},
		"a delay":   {Hosts: hostsOfSize(1, cluster.Resources{8}), Requests: []workload.Request{{ID: "a", Finish: 1, Size: cluster.Resources{8}, MaxDelay: 1}}},
	} {
		if _, err := Solve(t.Context(), p, wis{}, Options{}); !fault.IsInput(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
