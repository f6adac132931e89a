package apply_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fakecluster"
	"github.com/tonnage/tonnage/snapshot"
)

// Without Act, Run checks a plan against the cluster and changes nothing.
func ExampleRun() {
	ctx := context.Background()
	state, err := os.MkdirTemp("", "state")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(state)

	// Two hosts, with a VM on the first. A real cluster comes from libvirt.New or proxmox.New.
	live := fakecluster.New(2, [2]int{0, 1})
	s, err := apply.Remember(live, state).Snapshot(ctx, 0)
	if err != nil {
		log.Fatal(err)
	}
	moves := cluster.Order(s, cluster.Plan{Moves: []cluster.Move{{VM: 0, From: 0, To: 1}}})
	steps, err := apply.Run(ctx, live, &snapshot.Plan{Plan: moves, Basis: s}, apply.Options{State: state})
	if err != nil {
		log.Fatal(err)
	}
	for _, step := range steps {
		fmt.Printf("%s: %s\n", step, step.Status)
	}
	// Output:
	// move a from 0 to 1: planned
}
