package sim_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/testkit/oracle"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/sim"
)

func busy(count int) (vms []sim.VM) {
	for i := range count {
		vms = append(vms, traced(vm(fmt.Sprint("v", i), 1, gib), 6*time.Hour, 0.5))
	}
	return vms
}

func TestBalanceAndADrain(t *testing.T) {
	config := sim.Config{
		Hosts: hosts(2, 4, 8*gib), VMs: busy(4), Migration: &cluster.Migration{}, Controller: new(plan.LoopOptions(plan.Balance)),
		Drains: []sim.Drain{{Host: 0, At: 2 * time.Hour, Lasts: 10 * time.Minute}},
	}
	var got []string
	for _, m := range migrations(run(t, config)) {
		got = append(got, fmt.Sprint(m.Start, ">", m.To))
	}
	// Two go over, the drain takes the other two, and the two that have cooled down come back.
	if want := []string{"5m0s>h1", "5m0s>h1", "2h0m0s>h1", "2h0m0s>h1", "2h10m0s>h0", "2h10m0s>h0"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	config.Policy = consolidate.None{}
	left := run(t, config)
	near(t, "moves with the controller off", float64(left.Migrations), 0)
	// One sample of use has yet to end, so sizes stand in. In two rounds only h1 counts.
	near(t, "imbalance", *left.Imbalance, (0.5*0.5+0.25*0.25)*69/71)
	if len(left.Warnings) != 1 || left.Warnings[0] != "the drain of h0 left 4 of its VMs there, at 2h10m0s" {
		t.Error(left.Warnings)
	}
	near(t, "joules", joules(left), (150+100)*6*3600)
}

func TestPreferencesGiveWayAtFirstPlacement(t *testing.T) {
	for prefer, want := range map[bool]int{false: 2, true: 3} {
		result := run(t, sim.Config{Hosts: hosts(2, 4, 8*gib), VMs: busy(3), Rules: []cluster.Rule{{Kind: cluster.Apart, VMs: []int{0, 1, 2}, Prefer: prefer}}})
		if moves := result.Records.Moves; result.VMsPlaced != want || moves[0].To == moves[1].To {
			t.Errorf("prefer %v: %+v", prefer, moves)
		}
	}
}

// Whatever the simulator shows a policy must hold by a checker that shares no code with it.
func TestSimulatedClustersPassTheOracle(t *testing.T) {
	seen := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 5))
		world := oracle.Snapshot(random)
		config := sim.Config{Hosts: world.Hosts, Rules: world.Rules, Overcommit: world.Overcommit, Migration: &cluster.Migration{}}
		for _, v := range world.VMs {
			config.VMs = append(config.VMs, traced(sim.VM{ID: v.ID, Size: v.Size, Needs: v.Needs}, 10*time.Minute, random.Float64(), random.Float64(), random.Float64()))
		}
		inner, err := consolidate.New([]string{"best", "thr-mmt"}[seed%2], seed)
		if err != nil {
			t.Fatal(err)
		}
		config.Policy = policyFunc(func(s *cluster.Snapshot) cluster.Plan {
			allocated := *s
			allocated.VMs = slices.Clone(s.VMs)
			for i := range allocated.VMs {
				allocated.VMs[i].History = cluster.History{}
			}
			w := oracle.Of(&allocated)
			for i := range s.VMs {
				if seen++; !w.Holds(i) {
					t.Fatalf("seed %d: at %v, %s does not fit", seed, s.Time, s.VMs[i].ID)
				}
			}
			for i := range s.Rules {
				if !s.Rules[i].Prefer && w.Breach(&s.Rules[i]) > 0 {
					t.Fatalf("seed %d: at %v, %s is broken", seed, s.Time, s.Describe(i))
				}
			}
			steps, err := inner.Plan(s)
			if err != nil {
				t.Fatal(err)
			}
			return steps
		})
		run(t, config)
	}
	if seen < 3000 {
		t.Errorf("only %d VMs were seen", seen)
	}
}
