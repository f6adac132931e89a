package sim_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

func wantMoves(t *testing.T, result sim.Result, want ...[2]float64) {
	t.Helper()
	var got [][2]float64
	for _, m := range migrations(result) {
		got = append(got, [2]float64{m.Start.Seconds(), m.Finish.Seconds()})
	}
	if !slices.Equal(got, want) {
		t.Errorf("moves ran %v, want %v", got, want)
	}
}

func emptyFirstHost(vms ...int) cluster.Plan {
	plan := cluster.Plan{PowerOn: []int{1}, PowerOff: []int{0}}
	for _, v := range vms {
		plan.Moves = append(plan.Moves, cluster.Move{VM: v, From: 0, To: 1})
	}
	return plan
}

func TestAMoveTakesHalfTheLinkAndATenthOfTheCPU(t *testing.T) {
	config := sim.Config{
		Hosts: hosts(2, 4, 4*gib), VMs: []sim.VM{vm("v", 1, 1000*megabyte)}, Tasks: tasks{task(0, 100000, 1)},
		Interval: seconds(20), Policy: script{20: emptyFirstHost(0)},
	}
	result := run(t, config)
	wantMoves(t, result, [2]float64{20, 36})
	wantFinishes(t, result, 101.6)
	near(t, "PDM", result.PDM, 1.6/101.6)
	near(t, "joules", joules(result), 101.6*125+16*100)

	config.Migration = &cluster.Migration{LinkShare: 1, Slowdown: 0.5}
	wantFinishes(t, run(t, config), 104)
	config.Migration = &cluster.Migration{}
	wantMoves(t, run(t, config), [2]float64{20, 20})

	config.Migration, config.Hosts[1].Power.Boot.Time = nil, seconds(25)
	wantMoves(t, run(t, config), [2]float64{45, 61})
}

func TestMovesShareALink(t *testing.T) {
	config := sim.Config{
		Hosts: hosts(2, 4, 4*gib), VMs: []sim.VM{vm("a", 1, 500*megabyte), vm("b", 1, 1000*megabyte)},
		Duration: seconds(100), Interval: seconds(10), Policy: script{10: emptyFirstHost(0, 1)},
	}
	wantMoves(t, run(t, config), [2]float64{10, 26}, [2]float64{10, 34})
	config.Migration = &cluster.Migration{LinkShare: 0.5, HoldSource: true}
	wantMoves(t, run(t, config), [2]float64{10, 18}, [2]float64{10, 26})
}

func TestMovesTakeTurnsOnALink(t *testing.T) {
	config := sim.Config{
		Hosts: hosts(2, 4, 4*gib), VMs: []sim.VM{vm("a", 1, 500*megabyte), vm("b", 1, 500*megabyte), vm("c", 1, 500*megabyte)},
		Duration: seconds(100), Interval: seconds(10), Policy: script{10: emptyFirstHost(0, 1, 2)},
		Migration: &cluster.Migration{LinkShare: 0.5, Parallel: 1, HoldSource: true},
	}
	result := run(t, config)
	wantMoves(t, result, [2]float64{10, 18}, [2]float64{18, 26})
	if result.MovesDropped != 1 || result.HostStops != 0 {
		t.Errorf("%d moves dropped and %d hosts stopped, want 1 and 0", result.MovesDropped, result.HostStops)
	}
}

// crowded has one VM of 1000 MB on each of the first two hosts, of three that hold one each.
func crowded(policy consolidate.Policy) sim.Config {
	return sim.Config{
		Hosts: hosts(3, 4, 1500*megabyte), VMs: []sim.VM{vm("a", 1, 1000*megabyte), vm("b", 1, 1000*megabyte)},
		Duration: seconds(200), Interval: seconds(100), Policy: policy,
	}
}

func TestAMoveWaitsForTheRoomThatAnotherHolds(t *testing.T) {
	swap := []cluster.Move{{VM: 0, From: 0, To: 2}, {VM: 1, From: 1, To: 0}, {VM: 0, From: 2, To: 1}}
	config := crowded(script{100: {PowerOn: []int{2}, Moves: swap}})
	wantMoves(t, run(t, config), [2]float64{100, 116}, [2]float64{116, 132}, [2]float64{132, 148})

	config.Migration = &cluster.Migration{LinkShare: 0.5}
	wantMoves(t, run(t, config), [2]float64{100, 116}, [2]float64{100, 116}, [2]float64{116, 132})

	config.Migration, config.Interval = nil, seconds(10)
	if result := run(t, config); result.Migrations != 1 || result.MovesDropped != 2 {
		t.Errorf("%d moves and %d dropped at the next round, want 1 and 2", result.Migrations, result.MovesDropped)
	}
}

func TestRoomOnATargetIsHeldDuringTheMove(t *testing.T) {
	config := crowded(script{
		5:  {PowerOn: []int{2}, Moves: []cluster.Move{{VM: 0, From: 0, To: 2}}},
		10: {Moves: []cluster.Move{{VM: 1, From: 1, To: 2}}},
	})
	config.Interval = seconds(5)
	if _, err := sim.Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), "b to h2: h2 has 476.837 MiB of memory left") {
		t.Errorf("the second move gave %v", err)
	}
}

func TestAMovedVMIsChargedOnce(t *testing.T) {
	var promised [2]float64
	config := sim.Config{
		Hosts: hosts(2, 1, 8*gib), VMs: []sim.VM{vm("a", 1, 4*gib), vm("b", 1, 4*gib)}, Overcommit: cluster.Overcommit{CPU: 2},
		Duration: seconds(250), Interval: seconds(100),
		Policy: policyFunc(func(s *cluster.Snapshot) cluster.Plan {
			ledger := cluster.NewLedger(s)
			promised = [2]float64{ledger.Allocated(0, cluster.Memory), ledger.Allocated(1, cluster.Memory)}
			return script{100: {Moves: []cluster.Move{{VM: 0, From: 0, To: 1}}}}[s.Time.Seconds()]
		}),
	}
	if run(t, config); promised != [2]float64{0, 1} {
		t.Errorf("the hosts have promised %v of their memory, want none and all", promised)
	}
}

func TestAMovedVMIsNotCappedAtItsOldDemand(t *testing.T) {
	config := sim.Config{
		Hosts: hosts(2, 1, gib), VMs: []sim.VM{{ID: "v", Size: size(1, 100*megabyte), Speed: 2000}},
		Tasks:    tasks{with(task(0, 10000, 1), workload.Detail{CPU: workload.Constant(0.125)}), task(100, 20000, 1)},
		Interval: seconds(10), Policy: script{10: emptyFirstHost(0)},
	}
	config.Hosts[0].Speed, config.Hosts[1].Speed = 2000, 2000
	wantFinishes(t, run(t, config), 40.16, 110)
}

func TestARunEndsWhenEveryHostIsUnderloaded(t *testing.T) {
	policy, err := consolidate.New("thr-mmt", 1)
	if err != nil {
		t.Fatal(err)
	}
	result := run(t, sim.Config{
		Hosts: hosts(2, 10, 8*gib), VMs: []sim.VM{vm("a", 6, gib), vm("b", 6, gib)}, Overcommit: cluster.Overcommit{CPU: 2},
		Tasks: tasks{task(0, 100000, 1), task(0, 100000, 1)}, Interval: seconds(10), Policy: policy, Migration: &cluster.Migration{},
	})
	if result.Duration != 100 || result.Migrations != 1 {
		t.Errorf("ended at %v after %d moves, want 100 and 1", result.Duration, result.Migrations)
	}
}

func TestAPolicySeesASampleOnlyOnceItHasEnded(t *testing.T) {
	var seen [][]float32
	config := sim.Config{
		Hosts: hosts(1, 1, gib), VMs: []sim.VM{traced(vm("v", 1, gib), 2*time.Minute, 0.25, 0.5, 0.75)}, Interval: time.Minute,
		Policy: policyFunc(func(s *cluster.Snapshot) cluster.Plan {
			history := s.VMs[0].History.CPU
			seen = append(seen, slices.Clone(history[:cap(history)]))
			return cluster.Plan{}
		}),
	}
	run(t, config)
	if want := [][]float32{{}, {0.25}, {0.25, 0.25}, {0.25, 0.25, 0.5}, {0.25, 0.25, 0.5, 0.5}}; !slices.EqualFunc(seen, want, slices.Equal) {
		t.Errorf("the policy saw %v, want %v", seen, want)
	}

	seen, config.VMs, config.Tasks = nil, []sim.VM{vm("v", 1, gib)}, tasks{task(30, 45000, 1), task(121, 1000, 1)}
	run(t, config)
	if want := [][]float32{{0.5}, {0.5, 0.25}}; !slices.EqualFunc(seen, want, slices.Equal) {
		t.Errorf("of tasks the policy saw %v, want %v", seen, want)
	}
}
