package plan_test

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/oracle"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/plan"
)

// Every plan, of one round or of a loop, and under every policy, must pass a checker that shares no code with it.
func TestPlansPassTheOracle(t *testing.T) {
	testenv.Long(t)
	moves, policies := 0, []string{"best", "thr-mmt", "lr-mmt", "bnb"}
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 13))
		s := oracle.Snapshot(random)
		o := plan.LoopOptions([]plan.Goal{plan.Balance, plan.Energy, plan.Energy, plan.Repair, plan.Pack}[seed%5])
		if o.Effort, o.Policy = 0.005, policies[random.IntN(len(policies))]; random.IntN(3) == 0 {
			o.Drain = []string{"h0"}
		}
		if random.IntN(4) == 0 {
			s.Spares = []cluster.Spare{{Count: 1, Prefer: random.IntN(2) == 0}}
		}
		c, err := plan.NewController(o, nil)
		if err != nil {
			t.Fatal(err)
		}
		for round := range 3 {
			decide := c.Round
			if round == 2 {
				decide = c.Settle
			}
			s.Time += time.Hour
			r, err := decide(t.Context(), s)
			if err != nil {
				t.Fatalf("seed %d, round %d: %v", seed, round, err)
			}
			if step := oracle.Of(r.Basis).Unsafe(r.Moves); step != 0 {
				t.Fatalf("seed %d, round %d: step %d of %s is unsafe", seed, round, step, brief(s, r))
			}
			if s, err = cluster.Apply(r.Basis, r.Plan); err != nil {
				t.Fatalf("seed %d, round %d: %v", seed, round, err)
			}
			for i, vm := range s.VMs {
				if s.Hosts[vm.Host].Maintenance && !slices.ContainsFunc(r.Blocked, func(b cluster.Blocked) bool { return b.VM == i }) {
					t.Fatalf("seed %d, round %d: %s stays on a drained host, and no reason is given", seed, round, vm.ID)
				}
			}
			moves += len(r.Moves)
		}
	}
	if moves < 2000 {
		t.Errorf("only %d moves were tried", moves)
	}
}

func TestPreferredSparesGiveWayOnlyToRepairs(t *testing.T) {
	s := layout([]int64{100, 30, 30}, []int64{100, 20})
	s.Spares = []cluster.Spare{{Count: 1, Prefer: true}}
	if got := brief(s, mustPlan(t, s, options(plan.Energy))); got != "" {
		t.Errorf("to save energy: %s", got)
	}
	// The two can be apart only if a2 takes the room that b1 would restart in.
	s = layout([]int64{100, 10, 45}, []int64{60, 10}, []int64{60, 10})
	s.Rules, s.VMs[0].Fixed = []cluster.Rule{{Kind: cluster.Apart, VMs: []int{0, 1}}}, "test"
	s.Spares = []cluster.Spare{{Count: 1, Prefer: true}}
	if r := mustPlan(t, s, options(plan.Repair)); len(r.Moves) == 0 || r.Moves[0].VM != 1 || len(r.Blocked) > 0 {
		t.Errorf("to mend a rule: %s", brief(s, r))
	}
}

func TestFailuresBackOff(t *testing.T) {
	s := layout([]int64{100, 30}, []int64{100}, []int64{100, 10})
	o := plan.LoopOptions(plan.Repair)
	o.Drain = []string{"A"}
	c, err := plan.NewController(o, nil)
	if err != nil {
		t.Fatal(err)
	}
	var tries []string
	for s.Time = time.Hour; s.Time < 5*time.Hour; s.Time += 10 * time.Minute {
		r, err := c.Round(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range r.Moves {
			tries = append(tries, fmt.Sprint(s.Time-time.Hour, " ", s.Hosts[m.To].ID))
			c.Memory.Moved(s.VMs[m.VM].ID, s.Hosts[m.To].ID, s.Time, false)
		}
	}
	if want := []string{"0s B", "10m0s C", "40m0s B", "1h40m0s B", "3h40m0s B"}; !slices.Equal(tries, want) {
		t.Errorf("got %q, want %q", tries, want)
	}
}

func TestTheBudgetOfAnHour(t *testing.T) {
	s := layout(append([]int64{100}, slices.Repeat([]int64{1}, 50)...), []int64{100})
	o := plan.LoopOptions(plan.Repair)
	o.Drain, o.MovesPerHour = []string{"A"}, plan.ByFleet
	c, err := plan.NewController(o, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []int{30, 0, 20} {
		s.Time += 30 * time.Minute
		r, err := c.Round(t.Context(), s)
		if err != nil || len(r.Moves) != want {
			t.Fatalf("at %v: %d moves, want %d: %v", s.Time, len(r.Moves), want, err)
		}
		c.Memory.Spend(s.Time, len(r.Moves))
		s, _ = cluster.Apply(s, r.Plan)
	}
}

// reachable reports whether any order of moves, each of which the oracle allows, leaves no fault.
func reachable(s *cluster.Snapshot) bool {
	queue, seen := []oracle.World{oracle.Of(s)}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		w := queue[0]
		if !slices.ContainsFunc(w.Seats, func(seat cluster.Seat) bool { return s.Hosts[seat.Host].Maintenance }) &&
			!slices.ContainsFunc(s.Rules, func(rule cluster.Rule) bool { return w.Breach(&rule) > 0 }) {
			return true
		}
		for vm := range s.VMs {
			for host := range s.Hosts {
				next := w.With(vm, cluster.Seat{Host: host})
				if key := fmt.Sprint(next.Seats); !seen[key] && next.Holds(vm) && !next.Worsens(w) {
					queue, seen[key] = append(queue, next), true
				}
			}
		}
	}
	return false
}

// tight returns a few nearly full hosts, and perhaps two VMs that must be apart.
func tight(random *rand.Rand) *cluster.Snapshot {
	s := layout([]int64{16}, []int64{16}, []int64{24}, []int64{12})
	s.Hosts = s.Hosts[:3+random.IntN(2)]
	for i := 0; i < 20 && len(s.VMs) < 7; i++ {
		s.VMs = append(s.VMs, cluster.VM{ID: fmt.Sprint("v", i), Host: random.IntN(len(s.Hosts)), Size: cluster.Resources{cluster.Core, (2 + random.Int64N(9)) * cluster.GiB}})
		if !oracle.Of(s).Holds(len(s.VMs) - 1) {
			s.VMs = s.VMs[:len(s.VMs)-1]
		}
	}
	if random.IntN(2) == 0 {
		s.Rules = []cluster.Rule{{Kind: cluster.Apart, VMs: []int{0, 1}}}
	}
	return s
}

func TestNoSmallDrainIsMissed(t *testing.T) {
	possible := 0
	for seed := range testenv.Scaled[uint64](400) {
		s, o := tight(rand.New(rand.NewPCG(seed, 15))), plan.DefaultOptions()
		o.Goal, o.Effort, s.Hosts[0].Maintenance = plan.Repair, 0.1, true
		r, can := mustPlan(t, s, o), reachable(s)
		if notes := strings.Join(r.Notes, " "); can != (len(r.Blocked)+len(r.Unfinished) == 0) || can == strings.Contains(notes, "impossible") {
			t.Errorf("seed %d: it can be done: %v; the plan is %s. %s", seed, can, brief(s, r), notes)
		}
		if can {
			possible++
		}
	}
	if possible < testenv.Scaled(100) || possible > testenv.Scaled(360) {
		t.Errorf("%d drains were possible", possible)
	}
}

func TestPackAgreesWithBruteForce(t *testing.T) {
	for seed := range testenv.Scaled[uint64](150) {
		s, o := tight(rand.New(rand.NewPCG(seed, 16))), plan.DefaultOptions()
		s.Rules, s.VMs, o.Goal, o.Effort = nil, s.VMs[:min(len(s.VMs), 6)], plan.Pack, 0.2
		fewest := len(s.Hosts)
		for off := range 1 << len(s.Hosts) {
			drained := *s
			drained.Hosts = slices.Clone(s.Hosts)
			for host := range drained.Hosts {
				drained.Hosts[host].Maintenance = off>>host&1 == 1
			}
			if on := len(s.Hosts) - bits.OnesCount(uint(off)); on < fewest && reachable(&drained) {
				fewest = on
			}
		}
		if r := mustPlan(t, s, o); r.HostsOn > fewest || r.HostsBound > r.HostsOn {
			t.Errorf("seed %d: %s leaves %d on with a bound of %d, and %d will do", seed, brief(s, r), r.HostsOn, r.HostsBound, fewest)
		}
	}
}
