package plan_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/plan"
)

func ExampleMake() {
	size := func(cores, gib int64) cluster.Resources {
		return cluster.Resources{cluster.CPU: cores * cluster.Core, cluster.Memory: gib * cluster.GiB}
	}
	s := &cluster.Snapshot{
		Hosts: []cluster.Host{{ID: "old", Size: size(16, 64)}, {ID: "new", Size: size(16, 32)}},
		VMs:   []cluster.VM{{ID: "db", Host: 0, Size: size(8, 48)}, {ID: "web", Host: 0, Size: size(2, 4)}},
	}
	options := plan.DefaultOptions()
	options.Goal, options.Drain = plan.Repair, []string{"old"}
	result, err := plan.Make(context.Background(), s, options)
	if err != nil {
		log.Fatal(err)
	}
	for _, move := range result.Moves {
		fmt.Printf("%s to %s: %s\n", s.VMs[move.VM].ID, s.Hosts[move.To].ID, move.Reason)
	}
	for _, blocked := range result.Blocked {
		fmt.Printf("%s: %s\n", s.VMs[blocked.VM].ID, blocked.Reason)
	}
	// Output:
	// web to new: old is drained for maintenance
	// db: it should move (old is drained for maintenance), but new has 28 GiB of memory left and the VM needs 48 GiB
}
