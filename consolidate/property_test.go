package consolidate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

// randomSnapshot has few kinds of host and VM, so that ties are common, and memory that often binds.
func randomSnapshot(random *rand.Rand, hosts, vms int) *cluster.Snapshot {
	s := &cluster.Snapshot{
		Step:       oneOf(random, 5*time.Minute, 7*time.Second),
		Overcommit: cluster.Overcommit{CPU: oneOf(random, 1, 4, cluster.Unlimited()), Memory: oneOf(random, 1, 1, cluster.Unlimited())},
		Migration:  oneOf(random, cluster.LiveMigration(), cluster.Migration{}),
	}
	for i := range hosts {
		s.Hosts = append(s.Hosts, cluster.Host{
			ID:    fmt.Sprint("h", i),
			Size:  cluster.Resources{2 * cluster.Core, oneOf[int64](random, 4, 8) * cluster.GiB, 0, cluster.Gbit},
			Speed: oneOf(random, 1860.0, 2660),
			Power: cluster.Power{Curve: oneOf(random, nil, []float64{90, 130}, []float64{80, 110, 115, 140}, []float64{80, 85, 120, 110})},
			State: oneOf(random, cluster.On, cluster.On, cluster.Off, cluster.Booting, cluster.ShuttingDown),
		})
	}
	occupied := 1 + random.IntN(hosts)
	for i := range vms {
		vm := cluster.VM{
			ID:      fmt.Sprint("v", i),
			Host:    random.IntN(occupied+1) - 1,
			Size:    cluster.Resources{oneOf[int64](random, 0, 1, 2, 2, 2, 4) * cluster.Core / 2, oneOf[int64](random, 0, 1, 2, 3) * cluster.GiB},
			Speed:   oneOf(random, 500.0, 1000, 2500),
			History: cluster.History{CPU: randomHistory(random)},
		}
		if to := random.IntN(hosts); vm.Host != cluster.NoHost && to != vm.Host && random.IntN(15) == 0 {
			s.Moving = append(s.Moving, cluster.Move{VM: i, From: vm.Host, To: to})
		}
		s.VMs = append(s.VMs, vm)
	}
	return s
}

func randomHistory(random *rand.Rand) []float32 {
	history := make([]float32, oneOf(random, 0, 1, 9, 10, 11, 12, 13, 30, 30, 45))
	peak, gaps := oneOf(random, 0, 10, 50, 100, 130), oneOf(random, 0, 0, 0.2, 0.95)
	for i := range history {
		history[i] = float32(random.IntN(peak+1)) / 100
		if random.Float64() < gaps {
			history[i] = float32(math.NaN())
		}
	}
	return history
}

func drawSnapshot(t *rapid.T) *cluster.Snapshot {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	// A large fleet has several hosts to a bucket, and several buckets to a stretch of its curve.
	scale := oneOf(random, 1, 1, 1, 1, 1, 1, 1, 6)
	return randomSnapshot(random, 1+random.IntN(14*scale), random.IntN(40*scale))
}

type fataler interface{ Fatalf(string, ...any) }

func mustNew(t fataler, spec string) Policy {
	policy, err := New(spec, 1)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return policy
}

func checkedPlan(t fataler, policy Policy, s *cluster.Snapshot) cluster.Plan {
	plan, err := policy.Plan(s)
	if err == nil {
		err = cluster.Check(s, plan)
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	return plan
}

func TestBaselinesDecideAsTheRulesSay(t *testing.T) {
	testenv.Long(t)
	// The odd safety keeps predictions off the exact boundary, where rounding decides.
	specs := map[string]float64{"thr": 0, "iqr": 1.5, "mad": 2.5, "lr": 1.2000137, "lrr": 1.2000137}
	for detector, safety := range specs {
		for _, selector := range []string{"mmt", "mu", "rs"} {
			spec := detector + "-" + selector
			if detector[0] == 'l' {
				spec += fmt.Sprint(":safety=", safety)
			}
			t.Run(spec, rapid.MakeCheck(func(t *rapid.T) {
				policy := mustNew(t, spec)
				slow := reference{detector: detector, selector: selector, safety: safety, random: rand.New(rand.NewPCG(1, 0))}
				for range 3 { // later rounds run on the buffers of earlier ones
					slow.s = drawSnapshot(t)
					var got []placement
					for _, move := range checkedPlan(t, policy, slow.s).Moves {
						got = append(got, placement{move.VM, move.To})
					}
					if want := merged(slow.placements()); !slices.Equal(got, want) {
						t.Fatalf("moves %v, want %v", got, want)
					}
				}
			}))
		}
	}
}

func merged(all []placement) (once []placement) {
	for _, p := range all {
		if i := slices.IndexFunc(once, func(q placement) bool { return q.vm == p.vm }); i >= 0 {
			once[i] = p
		} else {
			once = append(once, p)
		}
	}
	return once
}

func TestPlansAreSafeAndLeaveNoEmptyHostOn(t *testing.T) {
	testenv.Long(t)
	for _, d := range Policies() {
		if d.Source != baselineSource && d.Name != "best" {
			continue
		}
		t.Run(d.Name, rapid.MakeCheck(func(t *rapid.T) {
			s := drawSnapshot(t)
			before := fmt.Sprint(*s)
			plan := checkedPlan(t, mustNew(t, d.Name), s)
			if fmt.Sprint(*s) != before {
				t.Fatal("the snapshot changed")
			}
			if again := checkedPlan(t, mustNew(t, d.Name), s); fmt.Sprint(again) != fmt.Sprint(plan) {
				t.Fatalf("the same seed gave %v and %v", plan, again)
			}
			after := cluster.NewLedger(s)
			if err := after.Replay(plan); err != nil {
				t.Fatal(err)
			}
			for i, h := range s.Hosts {
				on := (h.State.Awake() || slices.Contains(plan.PowerOn, i)) && !slices.Contains(plan.PowerOff, i)
				if on && after.Held(i) == 0 {
					t.Fatalf("%s is empty and stays on", h.ID)
				}
			}
			for i, move := range plan.Moves {
				if move.Reason == "" || slices.ContainsFunc(plan.Moves[:i], func(m cluster.Move) bool { return m.VM == move.VM }) {
					t.Fatalf("%v has no reason or is the VM's second", move)
				}
			}
		}))
	}
}

func TestMostCorrelatedAgreesWithRegression(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		s := smallCluster(1)
		var vms []int
		for i := range 2 + random.IntN(8) {
			history := make([]float32, 30)
			for j := range history {
				history[j] = random.Float32()
			}
			addVM(s, 0, 1, history...)
			vms = append(vms, i)
		}
		var f fleet
		f.read(s, cluster.NewLedger(s), 0)
		slow, got := reference{s: s}, mostCorrelated(&f, vms)
		for _, vm := range vms {
			if slow.unexplained(vm) < slow.unexplained(got)-1e-5 {
				t.Fatalf("chose VM %d, but the others explain %d better", got, vm)
			}
		}
	})
}

func TestSortSamples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(rapid.Float64Range(0, 1e6), historyLength, historyLength).Draw(t, "samples")
		for n := range historyLength + 1 {
			got := slices.Clone(all[:n])
			if sortSamples(got); !slices.Equal(got, slices.Sorted(slices.Values(all[:n]))) {
				t.Fatalf("sorted %v to %v", all[:n], got)
			}
		}
	})
}
