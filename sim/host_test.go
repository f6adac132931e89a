package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/sim"
)

func TestEnergyIsIntegrated(t *testing.T) {
	result := run(t, oneVM(2, sim.TimeShared, tasks{task(0, 100000, 1), task(0, 50000, 1)}))
	near(t, "joules", joules(result), 13750)
}

func TestTheFloorPacksWithoutWaste(t *testing.T) {
	config := sim.Config{Hosts: hosts(4, 4, 4*gib), Overcommit: cluster.Overcommit{CPU: cluster.Unlimited(), Memory: cluster.Unlimited()}}
	config.Hosts[3].Power.Curve = []float64{50, 100}
	for _, id := range []string{"a", "b", "c"} {
		config.VMs = append(config.VMs, traced(vm(id, 4, 4*gib), time.Hour, 0.5))
	}
	near(t, "the efficient host, and another for half the time", run(t, config).FloorKWh, 0.1+0.1)
	config.Overcommit.Memory = 1
	near(t, "three hosts for their memory", run(t, config).FloorKWh, 0.1+0.15+0.1)
}

func TestCPUIsSharedMaxMinFairly(t *testing.T) {
	step := 10 * time.Second
	result := run(t, sim.Config{
		Hosts: hosts(1, 2, 8*gib), Overcommit: cluster.Overcommit{CPU: 3},
		VMs: []sim.VM{traced(vm("a", 2, gib), step, 0.1, 0.1), traced(vm("b", 2, gib), step, 0.6, 0.4), traced(vm("c", 2, gib), step, 1, 0.5)},
	})
	for i, want := range []float64{2000 + 2000, 9000 + 8000, 9000 + 10000} {
		near(t, "granted", result.Records.VMs[i].CPU.Granted, want)
	}
	near(t, "unserved", result.UnservedShare, 14.0/54)
	near(t, "overload, which a host that is exactly full is not", result.OverloadShare, 0.5)
	near(t, "joules", joules(result), 4000)
}

func TestAVCPUIsNoFasterThanACore(t *testing.T) {
	config := oneVM(2, sim.TimeShared, tasks{task(0, 10000, 1)})
	config.VMs[0].Speed = 2000
	wantFinishes(t, run(t, config), 10)

	config.Tasks, config.VMs[0] = nil, traced(config.VMs[0], time.Second, 0.25, 1)
	near(t, "granted", run(t, config).CPU.Granted, 1000+2000)
}

func TestFirstPlacement(t *testing.T) {
	config := sim.Config{Hosts: hosts(4, 2, 8*gib), Overcommit: cluster.Overcommit{CPU: 2}, Duration: time.Second}
	config.Hosts[1].Speed = 2000
	for i, speed := range []float64{2000, 2000, 2000, 1000, 1000, 1000} {
		config.VMs = append(config.VMs, sim.VM{ID: string(rune('a' + i)), Size: size(1, gib), Speed: speed})
	}
	result := run(t, config)
	var got []string
	for _, m := range result.Records.Moves {
		got = append(got, m.VM+" "+m.To)
	}
	if want := []string{"a h1", "b h1", "d h0", "e h0", "f h2", "c h1"}; !slices.Equal(got, want) {
		t.Errorf("placed %v, want %v", got, want)
	}
	near(t, "joules, with the empty host off", joules(result), 300)
	near(t, "starts", float64(result.HostStarts), 0)
}

func TestARefusedVMsDemandIsUnserved(t *testing.T) {
	result := run(t, sim.Config{
		Hosts: hosts(1, 1, gib),
		VMs:   []sim.VM{traced(vm("a", 1, gib), time.Minute, 0.25), traced(vm("b", 1, gib), time.Minute, 0.75)},
	})
	near(t, "unserved", result.UnservedShare, 0.75)
}

func TestTimeBeforePowerOffIsBilledAsOn(t *testing.T) {
	v := vm("v", 1, gib)
	v.Leave = seconds(10)
	config := sim.Config{Hosts: hosts(1, 4, gib), VMs: []sim.VM{v}, Interval: seconds(10), Policy: script{10: {PowerOff: []int{0}}}}
	config.Hosts[0].Power = cluster.Power{Curve: []float64{200, 200}, OffWatts: 8}
	for duration, want := range map[float64]float64{10: 2000, 20: 2080} {
		config.Duration = seconds(duration)
		near(t, "joules", joules(run(t, config)), want)
	}
}

func TestAHostSleepsAndWakesWithAllItsCores(t *testing.T) {
	first, second := vm("first", 4, gib), vm("second", 4, gib)
	first.Leave = seconds(10)
	config := sim.Config{Hosts: hosts(1, 4, gib), Interval: seconds(10), Policy: script{10: {PowerOff: []int{0}}}}
	power := &config.Hosts[0].Power
	power.OffWatts = 5
	power.Shutdown = cluster.Transition{Time: seconds(4), Watts: 50}
	power.Boot = cluster.Transition{Time: seconds(30), Watts: 150}
	// The second VM finds the host off, or still shutting down.
	for arrival, booted := range map[float64]float64{20: 50, 12: 44} {
		second.Arrive = seconds(arrival)
		config.VMs, config.Tasks = []sim.VM{first, second}, tasks{task(0, 10000, 4), task(arrival, 10000, 4)}
		result := run(t, config)
		wantFinishes(t, result, 10, booted+10)
		near(t, "joules", joules(result), 20*200+4*50+30*150+(booted-44)*5)
		if result.HostStarts != 1 || result.HostStops != 1 {
			t.Errorf("%d starts and %d stops, want one of each", result.HostStarts, result.HostStops)
		}
	}
}
