package sim_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

// unequal has a VM of one core for each speed, named a, b and so on.
func unequal(binding sim.Binding, speeds []float64, tasks ...workload.Task) sim.Config {
	config := sim.Config{Hosts: hosts(1, 4096, 4096), Binding: binding, Tasks: tasks, Records: true}
	for i, speed := range speeds {
		v := vm(string(rune('a'+i)), 1, 1)
		v.Speed, v.Sharing = speed, sim.SpaceShared
		config.VMs = append(config.VMs, v)
	}
	return config
}

func boundTo(t *testing.T, config sim.Config) (vms string, makespan float64) {
	t.Helper()
	result := run(t, config)
	for _, record := range result.Records.Tasks {
		vms += record.VM
	}
	return vms, result.Makespan
}

func TestBindingsByHand(t *testing.T) {
	speeds := []float64{1000, 400}
	batch := []workload.Task{task(0, 1000, 1), task(0, 2000, 1), task(0, 6000, 1)}
	wide := unequal(sim.MinMin, speeds, task(0, 400, 2), task(0, 400, 3))
	wide.VMs[1].Size = size(2, 1)
	late := unequal(sim.MaxMin, speeds, task(0, 400, 1), task(6, 1000, 1))
	late.VMs[0].Arrive = seconds(5)
	for name, c := range map[string]struct {
		config   sim.Config
		vms      string
		makespan float64
	}{
		"round-robin": {unequal(sim.RoundRobin, speeds, batch...), "aba", 7},
		"min-min":     {unequal(sim.MinMin, speeds, batch...), "aaa", 9},
		"max-min":     {unequal(sim.MaxMin, speeds, batch...), "aba", 7},
		"genetic":     {unequal(sim.Genetic, speeds, batch...), "aba", 7},
		// At 8 s, a has 2 s left and would end at 11; at 9 s it would end at 11 against 13.
		"backlog": {unequal(sim.MinMin, speeds, task(0, 10000, 1), task(8, 1000, 1), task(9, 1000, 1)), "aba", 11},
		"named":   {unequal(sim.MinMin, speeds, task(0, 1000, 1), with(task(0, 9000, 1), workload.Detail{VM: "a"})), "ba", 9},
		"cores":   {wide, "bb", 1},
		"absent":  {late, "ba", 7},
	} {
		if vms, makespan := boundTo(t, c.config); vms != c.vms || math.Abs(makespan-c.makespan) > 1e-6 {
			t.Errorf("%s: bound to %s and ended at %v, want %s and %v", name, vms, makespan, c.vms, c.makespan)
		}
	}
}

// textbook weighs every unbound task on every VM at each step.
func textbook(tasks []workload.Task, speeds []float64, sign float64) string {
	ready, bound := make([]float64, len(speeds)), make([]byte, len(tasks))
	for range tasks {
		next, on, at := -1, 0, 0.0
		for i, t := range tasks {
			best := 0
			for v := range speeds {
				if ready[v]+t.Length/speeds[v] < ready[best]+t.Length/speeds[best] {
					best = v
				}
			}
			if finish := ready[best] + t.Length/speeds[best]; bound[i] == 0 && (next < 0 || sign*finish < sign*at) {
				next, on, at = i, best, finish
			}
		}
		bound[next], ready[on] = byte('a'+on), at
	}
	return string(bound)
}

func leastMakespan(tasks []workload.Task, speeds []float64, ready [3]float64) float64 {
	if len(tasks) == 0 {
		return max(ready[0], ready[1], ready[2])
	}
	least := math.Inf(1)
	for v, speed := range speeds {
		then := ready
		then[v] += tasks[0].Length / speed
		least = min(least, leastMakespan(tasks[1:], speeds, then))
	}
	return least
}

func TestBindingsAgreeWithBruteForce(t *testing.T) {
	const cases = 50
	optimal := 0
	for seed := range uint64(cases) {
		r := rand.New(rand.NewPCG(seed, 0))
		speeds := []float64{200 + 800*r.Float64(), 200 + 800*r.Float64(), 200 + 800*r.Float64()}
		var tasks []workload.Task
		for range 7 {
			tasks = append(tasks, task(0, 100+9000*r.Float64(), 1))
		}
		greedy := math.Inf(1)
		for binding, sign := range map[sim.Binding]float64{sim.MinMin: 1, sim.MaxMin: -1} {
			got, makespan := boundTo(t, unequal(binding, speeds, tasks...))
			if greedy = min(greedy, makespan); got != textbook(tasks, speeds, sign) {
				t.Errorf("seed %d, binding %d: %s, want %s", seed, binding, got, textbook(tasks, speeds, sign))
			}
		}
		config, least := unequal(sim.Genetic, speeds, tasks...), leastMakespan(tasks, speeds, [3]float64{})
		result := run(t, config)
		if result.Makespan > min(greedy+1e-6, 1.05*least) || !reflect.DeepEqual(result.Records, run(t, config).Records) {
			t.Errorf("seed %d: genetic ends at %v, against %v and at best %v, or differs between runs", seed, result.Makespan, greedy, least)
		}
		if result.Makespan < least+1e-6 {
			optimal++
		}
	}
	if optimal < 44 {
		t.Errorf("genetic found the best binding in only %d of %d cases", optimal, cases)
	}
}

func BenchmarkBinding(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 0))
	speeds, tasks := make([]float64, 100), make([]workload.Task, 100_000)
	for i := range speeds {
		speeds[i] = 200 + 800*r.Float64()
	}
	for i := range tasks {
		tasks[i] = task(0, 100+9000*r.Float64(), 1)
	}
	for binding := range sim.Genetic + 1 {
		b.Run(fmt.Sprint(binding), func(b *testing.B) {
			for b.Loop() {
				if _, err := sim.Run(b.Context(), unequal(binding, speeds, tasks...)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
