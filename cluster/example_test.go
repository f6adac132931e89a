package cluster_test

import (
	"fmt"

	"github.com/tonnage/tonnage/cluster"
)

func ExampleCheck() {
	host := cluster.Resources{cluster.CPU: 8 * cluster.Core, cluster.Memory: 32 * cluster.GiB}
	vm := cluster.Resources{cluster.CPU: 2 * cluster.Core, cluster.Memory: 8 * cluster.GiB}
	s := &cluster.Snapshot{
		Hosts: []cluster.Host{{ID: "a", Size: host}, {ID: "b", Size: host}},
		VMs:   []cluster.VM{{ID: "db-1", Host: 0, Size: vm}, {ID: "db-2", Host: 1, Size: vm}},
	}
	// Plans name hosts and VMs by their index in the snapshot.
	emptyB := cluster.Plan{Moves: []cluster.Move{{VM: 1, From: 1, To: 0}}, PowerOff: []int{1}}
	fmt.Println(cluster.Check(s, emptyB))

	s.Rules = []cluster.Rule{{Kind: cluster.Apart, VMs: []int{0, 1}}}
	fmt.Println(cluster.Check(s, emptyB))
	// Output:
	// <nil>
	// move 1: db-2 to a: on a it would break the rule apart (db-1, db-2)
}
