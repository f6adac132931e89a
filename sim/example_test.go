package sim_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

// Four VMs that each use a tenth of their cores start on a host each. For an
// hour they are left alone, and then the same hour is run under a policy.
func Example() {
	config := sim.Config{Overcommit: cluster.Overcommit{CPU: 4}}
	quiet := &workload.Series{
		Times: []time.Duration{0, 5 * time.Minute}, End: time.Hour,
		CPU: workload.Samples{Values: []float64{0.1, 0.1}},
	}
	for i := range 4 {
		config.Hosts = append(config.Hosts, cluster.Host{
			ID:    fmt.Sprint("host-", i),
			Size:  cluster.Resources{cluster.CPU: 8 * cluster.Core, cluster.Memory: 64 * cluster.GiB},
			Power: cluster.Power{Curve: []float64{100, 200}},
		})
		config.VMs = append(config.VMs, sim.VM{
			ID:    fmt.Sprint("vm-", i),
			Size:  cluster.Resources{cluster.CPU: 8 * cluster.Core, cluster.Memory: 8 * cluster.GiB},
			Usage: quiet,
		})
	}
	for _, name := range []string{"none", "thr-mmt"} {
		policy, err := consolidate.New(name, 1)
		if err != nil {
			log.Fatal(err)
		}
		config.Policy = policy
		result, err := sim.Run(context.Background(), config)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %.2f kWh, %d moves\n", name, result.EnergyKWh, result.Migrations)
	}
	// Output:
	// none: 0.44 kWh, 0 moves
	// thr-mmt: 0.17 kWh, 4 moves
}

// A simulation can be driven one event at a time.
func ExampleSimulation_Step() {
	size := cluster.Resources{cluster.CPU: cluster.Core, cluster.Memory: cluster.GiB}
	s, err := sim.New(sim.Config{
		Hosts: []cluster.Host{{ID: "host", Size: size}},
		VMs:   []sim.VM{{ID: "vm", Size: size}},
		Tasks: []workload.Task{
			{ID: "first", Length: 10_000, Cores: 1},
			{ID: "second", Length: 10_000, Cores: 1, Submit: 5 * time.Second},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	for s.Step() {
		fmt.Println(s.Now(), s.Result().TasksFinished)
	}
	// Output:
	// 0s 0
	// 0s 0
	// 5s 0
	// 15s 1
	// 20s 2
}
