package place

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

func size(cpu, memory int) cluster.Resources {
	return cluster.Resources{int64(cpu) * cluster.Core, int64(memory) * cluster.GiB}
}

func request(id string, start, length, cpu, memory int) workload.Request {
	return workload.Request{ID: id, Start: time.Duration(start) * time.Second, Finish: time.Duration(start+length) * time.Second, Size: size(cpu, memory)}
}

func generate(seed uint64, requests, hosts int) *Problem {
	p, draws := new(Problem), newRand(seed)
	for h := range hosts {
		p.Hosts = append(p.Hosts, cluster.Host{ID: fmt.Sprint("h", h), Size: size(4+draws.IntN(5), 4+draws.IntN(9)), FailureRate: draws.Float64() / 100})
	}
	for i := range requests {
		p.Requests = append(p.Requests, request(fmt.Sprint("r", i), draws.IntN(12), 1+draws.IntN(9), 1+draws.IntN(5), 1+draws.IntN(7)))
	}
	return p
}

func solve(t *testing.T, p *Problem, spec string, effort float64) Result {
	t.Helper()
	policy, err := New(spec, 1)
	if err != nil {
		t.Fatal(err)
	}
	result, err := Solve(t.Context(), p, policy, Options{Effort: effort})
	if err != nil {
		t.Fatal(spec, err)
	}
	return result
}

// bruteForce returns the most requests that can be placed, and the lowest peak load
// for each set of them. It leaves fit to the checker.
func bruteForce(p *Problem) (most int, lowest map[int]float64) {
	lowest = map[int]float64{}
	var visit func(i, set int, bookings []cluster.Booking, load [3]float64)
	visit = func(i, set int, bookings []cluster.Booking, load [3]float64) {
		if i == len(p.Requests) {
			if old, seen := lowest[set]; !seen || slices.Max(load[:]) < old {
				lowest[set] = slices.Max(load[:])
			}
			most = max(most, len(bookings))
			return
		}
		visit(i+1, set, bookings, load)
		for h := range p.Hosts {
			r, with := p.Requests[i], load
			with[h] += float64(r.Size[cluster.Memory]/cluster.GiB) * r.Duration().Seconds()
			more := append(slices.Clip(bookings), cluster.Booking{Size: r.Size, Slot: cluster.Slot{Host: h, Start: r.Start}, Finish: r.Finish})
			if cluster.CheckBookings(p.Hosts, cluster.Overcommit{}, more) == nil {
				visit(i+1, set|1<<i, more, with)
			}
		}
	}
	visit(0, 0, nil, [3]float64{})
	return most, lowest
}

func TestAgainstBruteForce(t *testing.T) {
	const cases = 60
	optimal := 0
	for seed := range uint64(cases) {
		p := generate(seed, 7, 2+int(seed%2))
		most, lowest := bruteForce(p)
		r, set := solve(t, p, "best", 0.3), 0
		for i, h := range r.Hosts {
			if h != cluster.NoHost {
				set |= 1 << i
			}
		}
		if placed := len(r.Hosts) - len(r.Unplaced); placed != most || r.Bound > lowest[set] {
			t.Errorf("seed %d: placed %d of a possible %d; bound %g, optimum %g", seed, placed, most, r.Bound, lowest[set])
		}
		if r.CapacityMakespan == lowest[set] {
			optimal++
		}
	}
	if optimal < cases*9/10 {
		t.Errorf("only %d of %d peaks are the lowest possible", optimal, cases)
	}
}

func TestEveryPolicy(t *testing.T) {
	for seed := range uint64(12) {
		p := generate(seed, 40, 3+int(seed))
		p.Hosts[1].Maintenance, p.Hosts[0].Size = true, size(8, 8)
		p.Requests[39].Promised, p.Requests[39].Host = true, "h0"
		p.Allowed = func(request, host int) bool { return (request+host)%7 != 0 }
		leader := solve(t, p, "best", 0.02)
		for _, d := range Policies() {
			r := solve(t, p, d.Name, 0.02)
			if !slices.Equal(r.Hosts, solve(t, p, d.Name, 0.02).Hosts) || r.Hosts[39] != 0 || slices.Contains(r.Hosts, 1) || r.Bound > r.CapacityMakespan {
				t.Errorf("%s, seed %d: not repeatable, or breaks a promise, maintenance or the bound: %+v", d.Name, seed, r)
			}
			if len(r.Unplaced) < len(leader.Unplaced) {
				t.Errorf("%s, seed %d: places more than best", d.Name, seed)
			}
			for _, u := range r.Unplaced {
				if reason := u.Reason(time.Duration.String); reason == "" || strings.Contains(reason, "passed it over") {
					t.Errorf("%s, seed %d: reason %q", d.Name, seed, reason)
				}
			}
		}
	}
}

func threeOnTwo() *Problem {
	return &Problem{
		Hosts:    []cluster.Host{{ID: "x", Size: size(10, 10)}, {ID: "y", Size: size(10, 10)}},
		Requests: []workload.Request{request("a", 0, 10, 1, 1), request("b", 0, 20, 1, 1), request("c", 0, 30, 4, 1)},
	}
}

func TestChoicesByHand(t *testing.T) {
	for spec, want := range map[string][]int{
		"fcfs": {0, 0, 0}, "best-fit": {0, 0, 0}, "list": {0, 1, 0}, "round-robin": {0, 1, 0}, "lpt": {1, 1, 0},
		"isaps:psi=1": {0, 1, 0}, "isaps:psi=0": {1, 1, 0}, "isaps:psi=0:mu=0": {0, 1, 0}, "isaps:hosts=one-by-one": {0, 0, 0},
	} {
		if got := solve(t, threeOnTwo(), spec, 1).Hosts; !slices.Equal(got, want) {
			t.Errorf("%s: %v, want %v", spec, got, want)
		}
	}
	p := threeOnTwo()
	p.Hosts[0].FailureRate = 0.05 // b weighs 20e on x, against 50 on y; a weighs 10√e against 60.
	if got := solve(t, p, "isaps:psi=0", 1).Hosts; !slices.Equal(got, []int{0, 1, 1}) {
		t.Errorf("with a failing host: %v", got)
	}
}

func TestMetricsByHand(t *testing.T) {
	p := threeOnTwo()
	p.Hosts[0].FailureRate = 0.01
	r, middle := solve(t, p, "list", 1), (1/0.505-1)/99
	got := []float64{r.Imbalance, r.Makespan, r.CapacityMakespan, r.Bound, r.SatisfactionMakespan, r.Threshold, r.Satisfied, r.Usability}
	for i, want := range []float64{square(20.0/600) + square(110.0/600), 40, 40, 30, 1, (1 + middle) / 3, 1.0 / 3, math.Exp(-0.4)} {
		if math.Abs(got[i]-want) > 1e-12 {
			t.Errorf("measure %d is %g, want %g", i, got[i], want)
		}
	}
}

func TestEtaBelongsToTheUser(t *testing.T) {
	p := threeOnTwo()
	p.Requests[0].User, p.Requests[0].Eta, p.Requests[2].User, p.Requests[2].Price = "u", new(0.0), "u", new(0.0)
	if got := p.preferences(); got[2] != 1 {
		t.Errorf("a free request of a user who minds only price has %v", got)
	}
}

func TestArrivalsMatchTheWholeProblem(t *testing.T) {
	p := generate(3, 50, 8)
	for _, spec := range []string{"fcfs", "list", "best-fit", "round-robin", "random"} {
		policy, _ := New(spec, 1)
		c := newCalendar(p)
		for _, i := range list.order(p) {
			one := &Problem{Hosts: p.Hosts, Requests: p.Requests[i : i+1], Fleet: arrival{c, i}}
			if _, err := policy.Place(t.Context(), one, Options{}); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(c.hostOf, solve(t, p, spec, 1).Hosts) {
			t.Errorf("%s places arrivals differently", spec)
		}
	}
}

type arrival struct {
	*calendar
	request int
}

func (a arrival) Fits(_, host int) bool        { return a.calendar.Fits(a.request, host) }
func (a arrival) Fullness(_, host int) float64 { return a.calendar.Fullness(a.request, host) }
func (a arrival) Take(_, host int)             { a.calendar.Take(a.request, host) }

type fixed []int

func (f fixed) Place(context.Context, *Problem, Options) (Answer, error) {
	return Answer{Hosts: f}, nil
}

func TestSolveRefuses(t *testing.T) {
	p := threeOnTwo()
	p.Hosts[0].Size = size(4, 4)
	for _, hosts := range []fixed{{0, 0, 0}, {0, 1}, {0, 1, 2}} {
		if _, err := Solve(t.Context(), p, hosts, Options{}); err == nil {
			t.Errorf("%v passes the check", hosts)
		}
	}
	p.Requests[0].Eta = new(math.NaN())
	if _, err := Solve(t.Context(), p, list, Options{}); !fault.IsInput(err) {
		t.Errorf("an eta of NaN: %v", err)
	}
}

func TestThunder(t *testing.T) {
	file, _, err := trace.Requests(testenv.Shared(t, "instances/thunder-1000.csv"), trace.RequestOptions{})
	hosts, _, hostsErr := trace.Hosts(testenv.Shared(t, "instances/hosts-isaps-40.csv"))
	if err != nil || hostsErr != nil {
		t.Fatal(err, hostsErr)
	}
	p := &Problem{Hosts: hosts, Requests: file.Requests}
	listed, largest, searched := solve(t, p, "list", 1), solve(t, p, "lpt", 1), solve(t, p, "best", 1)
	if got := fmt.Sprintf("%.0f %.1f %.1f", listed.CapacityMakespan, largest.CapacityMakespan, searched.Bound); got != "114069 78071.2 78069.6" {
		t.Errorf("list, lpt and the bound are %s", got)
	}
	if searched.Unplaced != nil || math.Abs(searched.CapacityMakespan-78069.9) > 1e-3 || searched.Imbalance > largest.Imbalance/33 {
		t.Errorf("best has %+v, and lpt %+v", searched.Metrics, largest.Metrics)
	}
}

func BenchmarkArrival(b *testing.B) {
	p := generate(1, 1, 10_000)
	p.Fleet = unchanged{newCalendar(p)}
	for _, d := range Policies() {
		policy, _ := New(d.Name, 1)
		b.Run(d.Name, func(b *testing.B) {
			for b.Loop() {
				_, _ = policy.Place(b.Context(), p, Options{})
			}
		})
	}
}

type unchanged struct{ *calendar }

func (unchanged) Take(int, int) {}
