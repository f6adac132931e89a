package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

func fourTasksAsking(share float64) sim.Config {
	ask := workload.Ask{Share: share}
	return oneVM(4, sim.TimeShared, slices.Repeat(tasks{with(task(0, 10000, 1), workload.Detail{Memory: ask, Bandwidth: ask})}, 4))
}

func TestMemoryIsGrantedInOrderUpToWhatIsLeft(t *testing.T) {
	for share, granted := range map[float64][4]float64{0.25: {2.5, 2.5, 2.5, 2.5}, 0.4: {4, 4, 2, 0}, 0.5: {5, 5, 0, 0}, 1: {10, 0, 0, 0}} {
		result := run(t, fourTasksAsking(share))
		wantFinishes(t, result, 10, 10, 10, 10)
		near(t, "asked", result.Memory.Asked, 40*share)
		near(t, "granted", result.Memory.Granted, 10)
		near(t, "short", result.Memory.Short, 40*share-10)
		near(t, "bandwidth granted", result.Bandwidth.Granted, 10_000)
		for i, record := range result.Records.Tasks {
			near(t, "memory of a task", record.Memory.Granted, granted[i])
			near(t, "bandwidth of a task", record.Bandwidth.Granted, 1000*granted[i])
		}
	}
}

func TestFreedMemoryGoesToTheNextTask(t *testing.T) {
	config := fourTasksAsking(1)
	config.Tasks[0].Length = 4000
	for i, want := range []float64{4, 6, 0, 0} {
		near(t, "granted", run(t, config).Records.Tasks[i].Memory.Granted, want)
	}
}

func TestShortfallWaits(t *testing.T) {
	config := fourTasksAsking(0.4)
	config.Shortfall = sim.Wait
	result := run(t, config)
	wantFinishes(t, result, 10, 10, 20, 20)
	near(t, "start of the third", result.Records.Tasks[2].Start.Seconds(), 10)

	config = fourTasksAsking(1.5)
	config.Shortfall = sim.Wait
	near(t, "rejected", float64(run(t, config).TasksRejected), 4)
}

func TestAGrowingAskTakesMemoryFromLaterTasks(t *testing.T) {
	grows := workload.Ask{Use: workload.Trace{Shares: []float64{0.5, 1}, Every: 4 * time.Second}}
	config := oneVM(4, sim.TimeShared, tasks{
		with(task(0, 10000, 1), workload.Detail{Memory: grows}),
		with(task(0, 10000, 1), workload.Detail{Memory: workload.Ask{Amount: gib / 2}}),
	})
	config.Shortfall = sim.Wait
	wantFinishes(t, run(t, config), 10, 16)
}

func TestShortfallSwaps(t *testing.T) {
	config := fourTasksAsking(0.4)
	config.Shortfall, config.SwapPenalty = sim.Swap, 2
	// The third lacks half its memory and runs at 1/2; the fourth lacks all and runs at 1/3.
	wantFinishes(t, run(t, config), 10, 10, 15, 10+20.0/3)
}

func TestBallooningKeepsMinimumsAndDividesByShares(t *testing.T) {
	guest := func(id string, share float64, least int64, shares float64) sim.VM {
		v := traced(vm(id, 1, 8*gib), time.Second, 1)
		v.Usage.Memory.Values, v.MinMemory, v.MemoryShares = []float64{share}, least*gib, shares
		return v
	}
	config := sim.Config{
		Hosts: hosts(1, 4, 12*gib), Overcommit: cluster.Overcommit{Memory: 2}, Shortfall: sim.Swap,
		VMs: []sim.VM{guest("a", 1, 2, 1), guest("b", 1, 0, 2), guest("c", 0.125, 4, 1)},
	}
	for i, want := range []float64{5, 6, 1} {
		record := run(t, config).Records.VMs[i]
		near(t, "memory of "+record.ID, record.Memory.Granted, want)
		near(t, "CPU of "+record.ID, record.CPU.Granted, 1000/(1+4*record.Memory.Short/record.Memory.Asked))
	}
}
