package sim_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

// gigabit is the bytes that a host's link carries in a second.
const gigabit = 125e6

// racked returns hosts of one core, two to a rack and two racks to a site.
func racked(count int) []cluster.Host {
	list := hosts(count, 1, 4*gib)
	for i := range list {
		list[i].Labels = cluster.Labels{"rack": fmt.Sprint(i / 2), "site": fmt.Sprint(i / 4)}
	}
	return list
}

func flow(start float64, from, to string, linkSeconds float64) workload.Flow {
	return workload.Flow{ID: from + ">" + to, Start: seconds(start), From: from, To: to, Bytes: linkSeconds * gigabit}
}

func wantFlows(t *testing.T, result sim.Result, want ...float64) {
	t.Helper()
	for i, f := range result.Records.Flows {
		if got := f.Finish.Seconds(); math.Abs(got-want[i]) > 1e-6 && (want[i] >= 0 || f.Finish != sim.Never) {
			t.Errorf("%s ends at %v, want %v", f.ID, got, want[i])
		}
	}
}

func TestFlowsShareLinksFairly(t *testing.T) {
	// Two halve an uplink of 0.5, and a third gets the 0.75 that one of them leaves on its host. The fourth goes the other way.
	result := run(t, sim.Config{Hosts: racked(4), Network: &sim.Network{Uplink: cluster.Gbit / 2}, Flows: []workload.Flow{
		flow(0, "h0", "h2", 1), flow(0, "1", "3", 2), flow(0, "h0", "h1", 4), flow(1, "h2", "h0", 1), flow(2, "h3", "h3", 9),
	}})
	wantFlows(t, result, 4, 6, 5, 3, 2)
	near(t, "bytes", result.Network.Bytes/gigabit, 8)
	near(t, "between racks", result.Network.BetweenRacks/gigabit, 4)
	near(t, "duration", result.Duration, 6)

	far := &sim.Network{SiteLink: cluster.Gbit / 10, Latency: time.Millisecond, SiteLatency: 20 * time.Millisecond}
	wantFlows(t, run(t, sim.Config{Hosts: racked(8), Network: far, Flows: []workload.Flow{flow(0, "h0", "h1", 1), flow(0, "h2", "h0", 1), flow(0, "h3", "h7", 1)}}), 1.002, 1.004, 10.044)
}

func TestFlowsFollowTheirVMs(t *testing.T) {
	a, b, late, brief := vm("a", 1, gib), vm("b", 1, gib), vm("late", 1, gib), vm("brief", 1, gib)
	late.Arrive, brief.Leave = seconds(50), seconds(41)
	config := sim.Config{
		Hosts: racked(6), VMs: []sim.VM{a, b, late, brief}, Network: &sim.Network{},
		Flows:    []workload.Flow{flow(0, "a", "b", 10), flow(20, "b", "late", 1), flow(40, "brief", "a", 5)},
		Failures: sim.Failures{Trace: []sim.Failure{{Host: 1, At: seconds(4), Lasts: time.Hour}}, Restart: seconds(3)},
	}
	result := run(t, config)
	if wantFlows(t, result, 13, 51, -1); result.Network.FlowsUnfinished != 1 || !strings.Contains(strings.Join(result.Warnings, ""), "1 of 3 flows") {
		t.Errorf("got %+v and %v", result.Network, result.Warnings)
	}
}

func TestKeepCloseCutsTrafficBetweenRacks(t *testing.T) {
	config := sim.Config{Hosts: hosts(8, 1, 4*gib), Network: &sim.Network{}}
	for i := range config.Hosts {
		config.Hosts[i].Labels, config.VMs = cluster.Labels{"rack": fmt.Sprint(i / 4)}, append(config.VMs, vm(fmt.Sprint("v", i), 1, gib))
		config.Flows = append(config.Flows, flow(0, fmt.Sprint("v", i), fmt.Sprint("v", (i+4)%8), 1))
	}
	apart := run(t, config).Network.BetweenRacks / gigabit
	config.Network = &sim.Network{KeepClose: true}
	if close := run(t, config).Network.BetweenRacks; apart != 8 || close != 0 {
		t.Errorf("%v between racks, and %v when kept close", apart, close)
	}
}

func TestPreCopyIsAGeometricSeries(t *testing.T) {
	for _, network := range []*sim.Network{nil, {}} {
		// The memory takes 16 s at half the link, and is dirtied at a quarter of that rate: passes of 16, 4, 1 and 0.25 s.
		config := sim.Config{
			Hosts: hosts(2, 1, 4*gib), VMs: []sim.VM{vm("v", 1, 8*gigabit)}, Tasks: []workload.Task{task(0, 1e6, 1)}, Network: network,
			PreCopy: sim.PreCopy{DirtyRate: cluster.Gbit / 8}, Drains: []sim.Drain{{Host: 0, At: time.Minute}}, Policy: policyFunc(func(*cluster.Snapshot) cluster.Plan { return cluster.Plan{} }),
		}
		result := run(t, config)
		wantMoves(t, result, [2]float64{300, 321.25})
		near(t, "pauses", result.MovePauses, 0.25)
		wantFinishes(t, result, 1000+2.1+0.25)

		config.VMs[0].DirtyRate = cluster.Gbit
		near(t, "the pause of one that never converges", run(t, config).MovePauses, 16)
	}
}

func TestAMoveSharesItsLinksWithFlows(t *testing.T) {
	config := sim.Config{
		Hosts: hosts(2, 1, 4*gib), VMs: []sim.VM{vm("v", 1, 8*gigabit)}, Network: &sim.Network{}, Flows: []workload.Flow{flow(300, "h0", "h1", 20), flow(300, "h0", "h1", 20)},
		Drains: []sim.Drain{{Host: 0, At: time.Minute}}, Policy: policyFunc(func(*cluster.Snapshot) cluster.Plan { return cluster.Plan{} }),
	}
	result := run(t, config)
	wantMoves(t, result, [2]float64{300, 324})
	wantFlows(t, result, 348, 348)
}

func TestCheckpointsLimitWhatAFailureLoses(t *testing.T) {
	// It fails 30 s after its second checkpoint, and has 150 s and one more checkpoint left.
	result := run(t, sim.Config{
		Hosts: hosts(2, 1, gib), VMs: []sim.VM{vm("v", 1, gib)}, Tasks: []workload.Task{task(0, 350_000, 1)},
		Checkpoints: sim.Checkpoints{Every: seconds(100), Takes: seconds(10)}, Failures: sim.Failures{Trace: []sim.Failure{{At: seconds(250), Lasts: time.Hour}}},
	})
	wantFinishes(t, result, 250+160)
	near(t, "lost work", result.LostWork, 30_000)
}

func needing(id string, secs float64, inputs map[string]float64) workload.Task {
	t := with(workload.Task{ID: id, Length: 1000 * secs, Cores: 1}, workload.Detail{})
	for _, parent := range slices.Sorted(maps.Keys(inputs)) {
		t.Detail.After, t.Detail.Data = append(t.Detail.After, parent), append(t.Detail.Data, inputs[parent]*gigabit)
	}
	return t
}

func TestDataCrossesTheNetwork(t *testing.T) {
	config := sim.Config{Hosts: racked(3), VMs: []sim.VM{vm("a", 1, gib), vm("b", 1, gib), vm("c", 1, gib)}, Tasks: []workload.Task{
		needing("first", 10, nil), needing("left", 5, map[string]float64{"first": 8}), needing("right", 5, map[string]float64{"first": 2}),
	}}
	wantFinishes(t, run(t, config), 10, 15, 15)
	config.Network = &sim.Network{}
	wantFinishes(t, run(t, config), 10, 25, 19)
	config.Tasks[1].Submit = seconds(30)
	wantFinishes(t, run(t, config), 10, 43, 17)
	config.Tasks[1].Submit, config.Binding = 0, sim.HEFT
	wantFinishes(t, run(t, config), 10, 15, 17)
}

// leastOrderedMakespan tries every order of the tasks, and every VM for each.
func leastOrderedMakespan(tasks []workload.Task, speeds, free []float64, finish map[string]float64) float64 {
	if len(finish) == len(tasks) {
		return slices.Max(free)
	}
	least := math.Inf(1)
	for _, t := range tasks {
		ready, blocked := 0.0, finish[t.ID] > 0
		for _, parent := range t.Detail.After {
			ready, blocked = max(ready, finish[parent]), blocked || finish[parent] == 0
		}
		for v := 0; v < len(speeds) && !blocked; v++ {
			was := free[v]
			free[v] = max(ready, was) + t.Length/speeds[v]
			finish[t.ID] = free[v]
			least, free[v] = min(least, leastOrderedMakespan(tasks, speeds, free, finish)), was
			delete(finish, t.ID)
		}
	}
	return least
}

func randomWorkflow(random *rand.Rand, count int) (tasks []workload.Task) {
	for i := range count {
		inputs := map[string]float64{}
		for range min(random.IntN(3), i) {
			inputs[fmt.Sprint("t", random.IntN(i))] = float64(random.IntN(8))
		}
		tasks = append(tasks, needing(fmt.Sprint("t", i), float64(1+random.IntN(20)), inputs))
	}
	return tasks
}

func TestPlansLieBetweenTheBoundAndHEFT(t *testing.T) {
	var sums struct{ least, best, heft float64 }
	for seed := range uint64(40) {
		random, speeds := rand.New(rand.NewPCG(seed, 18)), []float64{1000, 500}
		config := sim.Config{Hosts: racked(2), VMs: []sim.VM{vm("a", 1, gib), vm("b", 1, gib)}, Tasks: randomWorkflow(random, 6), Binding: sim.HEFT}
		config.VMs[1].Speed = speeds[1]
		heft, least := run(t, config).Makespan, leastOrderedMakespan(config.Tasks, speeds, make([]float64, 2), map[string]float64{})
		config.Binding = sim.BestPlan
		best := run(t, config)
		if !(best.MakespanBound <= least+1e-9 && least <= best.Makespan+1e-6 && best.Makespan <= heft+1e-6) {
			t.Errorf("seed %d: the bound is %v, the least %v, best %v and HEFT %v", seed, best.MakespanBound, least, best.Makespan, heft)
		}
		sums.least, sums.best, sums.heft = sums.least+least, sums.best+best.Makespan, sums.heft+heft
	}
	if sums.best > 1.002*sums.least || sums.heft < 1.01*sums.least {
		t.Errorf("got %+v", sums)
	}
}

func TestPlansEndUnderFailuresAndContention(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 19))
		config := sim.Config{Hosts: hosts(4, 2, 4*gib), Tasks: randomWorkflow(random, 25), Network: &sim.Network{Latency: time.Millisecond}, Binding: sim.HEFT, Seed: seed}
		for i := range 3 {
			config.VMs = append(config.VMs, vm(fmt.Sprint("v", i), 2, gib))
			config.Tasks[random.IntN(25)].Length, config.Tasks[random.IntN(25)].Submit = 0, seconds(float64(random.IntN(40)))
			config.Tasks[random.IntN(25)].Cores = 1 + int(seed%2)
		}
		heft := run(t, config)
		config.Binding = sim.BestPlan
		if best := run(t, config); best.TasksFinished != 25 || best.Makespan > heft.Makespan || best.Makespan < best.MakespanBound-1e-6 {
			t.Errorf("seed %d: %d tasks end by %v, with a bound of %v; HEFT takes %v", seed, best.TasksFinished, best.Makespan, best.MakespanBound, heft.Makespan)
		}
		config.Failures.Repair, config.Checkpoints.Every = seconds(10), seconds(5)
		for i := range config.Hosts {
			config.Hosts[i].FailureRate = 0.02
		}
		if result := run(t, config); result.TasksFinished != 25 {
			t.Errorf("seed %d: with failures, %d tasks end", seed, result.TasksFinished)
		}
	}
}
