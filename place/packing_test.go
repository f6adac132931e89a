package place

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

var packers = []string{"best", "fgd", "best-fit", "dot-product", "gpu-packing", "gpu-clustering"}

func gpuHost(id string, cores int64, gpus int, model string) cluster.Host {
	return cluster.Host{ID: id, Size: cluster.Resources{cores * cluster.Core, 256 * cluster.GiB}, GPUs: gpus, GPUModel: model}
}

func pod(id int, cores int64, gpu float64, models ...string) workload.Request {
	r := workload.Request{ID: fmt.Sprint("p", id), Finish: time.Hour, Size: cluster.Resources{cores * cluster.Core, cluster.GiB}}
	if gpu > 0 {
		r.Needs = &cluster.Needs{GPU: int64(math.Round(gpu * float64(cluster.Whole))), GPUModels: models}
	}
	return r
}

// randomPods has pods that stay for ever, that come in order of time, or that come in any order.
func randomPods(seed uint64, hosts, pods int) *Problem {
	random, p := rand.New(rand.NewPCG(seed, 17)), &Problem{Online: true}
	for h := range hosts {
		p.Hosts = append(p.Hosts, gpuHost(fmt.Sprint("h", h), 16<<random.IntN(3), 2<<random.IntN(3), []string{"A", "B"}[h%2]))
	}
	for i := range pods {
		r := pod(i, 1+random.Int64N(8), []float64{0, 0.2, 0.3, 0.45, 0.7, 0.8, 1, 1, 2}[random.IntN(9)], [][]string{nil, nil, nil, {"A"}}[random.IntN(4)]...)
		if seed%3 > 0 {
			r.Start = time.Duration([]int{i, random.IntN(pods)}[seed%3-1] - 20)
			r.Finish = r.Start + 1 + time.Duration(random.IntN(pods))
		}
		p.Requests = append(p.Requests, r)
	}
	return p
}

func mustPack(t *testing.T, p *Problem, name string) Result {
	t.Helper()
	policy, err := New(name, 1)
	if err != nil {
		t.Fatal(err)
	}
	result, err := Solve(t.Context(), p, policy, Options{})
	if err != nil {
		t.Fatal(name, err)
	}
	return result
}

func TestOnlineRefusesNothingThatFits(t *testing.T) {
	refused := 0
	for seed := range uint64(12) {
		for _, name := range packers {
			p := randomPods(seed, 4, 80)
			result := mustPack(t, p, name)
			var booked []cluster.Booking
			for i, host := range result.Hosts {
				b := p.booking(&result.Answer, i)
				if host != cluster.NoHost {
					booked = append(booked, b)
					continue
				}
				refused++
				for b.Host = range p.Hosts {
					for b.GPUs = range cluster.Devices(1) << p.Hosts[b.Host].GPUs {
						if count, _ := b.Needs.Devices(); len(b.GPUs.Indices()) == count && cluster.CheckBookings(p.Hosts, p.Overcommit, append(booked, b)) == nil {
							t.Fatalf("seed %d: %s refuses %s, which fits on %s", seed, name, b.ID, p.Hosts[b.Host].ID)
						}
					}
				}
			}
			if use := result.GPUUse; math.Abs(use.Allocated+use.Idle+sum(use.Stranded)-use.Devices) > 1e-9 {
				t.Errorf("seed %d, %s: %+v does not add up", seed, name, use)
			}
		}
	}
	if refused < 200 {
		t.Errorf("only %d were refused", refused)
	}
}

func sum(parts map[string]float64) (total float64) {
	for _, part := range parts {
		total += part
	}
	return total
}

func TestOnlyFGDKnowsOfLaterPods(t *testing.T) {
	for _, name := range packers {
		p := randomPods(3, 60, 500)
		for i := 40; i < len(p.Requests); i++ {
			p.Requests[i] = pod(i, 30, 0.55)
		}
		whole := mustPack(t, p, name)
		p.Requests = p.Requests[:40]
		if first := mustPack(t, p, name); slices.Equal(first.Hosts, whole.Hosts[:40]) == (name == "fgd") {
			t.Errorf("%s: %v, and with later pods %v", name, first.Hosts, whole.Hosts[:40])
		}
	}
}

// forgetful has every score worked out afresh.
type forgetful struct{ scorer }

func (f forgetful) arrive(k *packer, s *shape) bool {
	s.scores = nil
	return f.scorer.arrive(k, s)
}

func TestKeptScoresChangeNothing(t *testing.T) {
	for seed := range uint64(3) {
		for _, build := range []func() scorer{func() scorer { return new(leftover) }, func() scorer { return new(fgd) }, func() scorer { return new(clustering) }} {
			p := randomPods(seed, 40, 450)
			kept, _ := newPacker(1, true, build).Place(t.Context(), p, Options{})
			plain, _ := newPacker(1, true, func() scorer { return forgetful{build()} }).Place(t.Context(), p, Options{})
			if !slices.Equal(kept.Hosts, plain.Hosts) || !slices.Equal(kept.GPUs, plain.GPUs) {
				t.Errorf("seed %d, %T: the answers differ", seed, build())
			}
		}
	}
}

func TestBestPacksMoreThanTheBaselines(t *testing.T) {
	allocated := map[string]float64{}
	for seed := range uint64(4) {
		for _, name := range packers {
			allocated[name] += mustPack(t, randomPods(3*seed, 100, 900), name).GPUUse.Allocated
		}
	}
	for _, name := range packers[1:] {
		if allocated[name] >= allocated["best"] {
			t.Errorf("%s allocates %.1f GPUs, and best %.1f", name, allocated[name], allocated["best"])
		}
	}
}

func TestStrandedGPUsByHand(t *testing.T) {
	// The first pod takes all of a's cores, and the second leaves 0.3 of one of b's devices.
	p := &Problem{Online: true, Hosts: []cluster.Host{gpuHost("a", 8, 4, "A"), gpuHost("b", 16, 2, "B")}, Requests: []workload.Request{pod(1, 8, 1, "A"), pod(2, 1, 0.7)}}
	use := mustPack(t, p, "fcfs").GPUUse
	if got := fmt.Sprintf("%.2f", []float64{use.Allocated, use.Idle, use.Stranded["cpu"], use.Stranded["model"], use.Stranded["slivers"]}); got != "[1.70 0.50 3.00 0.50 0.30]" {
		t.Errorf("got %+v", use)
	}
}
