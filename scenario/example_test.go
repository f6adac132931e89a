package scenario_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

func ExampleLoad() {
	s, err := scenario.Load(context.Background(), "../examples/tasks.yaml", scenario.Options{Seed: 1, Set: map[string]string{"tasks.generate.count": "100"}})
	if err != nil {
		log.Fatal(err)
	}
	config, err := s.Config(s.Policy)
	if err != nil {
		log.Fatal(err)
	}
	result, err := sim.Run(context.Background(), config)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.TasksFinished, "tasks finished on", result.VMsPlaced, "VMs")
	// Output: 100 tasks finished on 16 VMs
}
