package admit_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

func ExampleSolve() {
	cores := func(n int64) cluster.Resources { return cluster.Resources{cluster.CPU: n * cluster.Core} }
	problem := &admit.Problem{
		Hosts: []cluster.Host{{ID: "rack-1", Size: cores(8)}},
		Requests: []workload.Request{
			{ID: "build", Start: 0, Finish: 2 * time.Hour, Size: cores(6), Weight: 12},
			{ID: "train", Start: time.Hour, Finish: 5 * time.Hour, Size: cores(8), Weight: 32},
			{ID: "render", Start: 0, Finish: time.Hour, Size: cores(16), Weight: 16},
		},
	}
	policy, err := admit.New("sawis", 1)
	if err != nil {
		log.Fatal(err)
	}
	result, err := admit.Solve(context.Background(), problem, policy, admit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("weight:", result.Weight)
	for _, refusal := range result.Refusals {
		fmt.Printf("%s: %s\n", problem.Requests[refusal.Request].ID, refusal.Reason(time.Duration.String))
	}
	// Output:
	// weight: 32
	// build: no host has room: cpu is full at 1h0m0s on host rack-1, where it would fit from 5h0m0s, the earliest on any host
	// render: larger than any host: it needs 16 cores of cpu and the largest has 8 cores
}
