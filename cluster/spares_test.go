package cluster_test

import (
	"slices"
	"testing"

	"github.com/tonnage/tonnage/cluster"
)

func TestMinHostsOn(t *testing.T) {
	size := cluster.Resources{8 * cluster.Core, 8 * cluster.GiB}
	s := &cluster.Snapshot{
		Hosts: []cluster.Host{{ID: "a", Size: size}, {ID: "b", Size: size}, {ID: "c", Size: size}},
		VMs:   []cluster.VM{{ID: "vm", Host: 1, Size: size}},
	}
	p := cluster.Plan{Moves: []cluster.Move{{VM: 0, From: 1, To: 0}}, PowerOff: []int{1, 2}}
	for least, want := range map[int][]int{1: {1, 2}, 2: {2}, 3: nil, 4: nil} {
		s.MinHostsOn = least
		if err := cluster.Check(s, p); (err == nil) != (least == 1) {
			t.Errorf("with %d on, the check says: %v", least, err)
		}
		kept := cluster.KeepSpares(s, p)
		if !slices.Equal(kept.PowerOff, want) || (len(kept.Moves) == 1) != (least == 1) || cluster.Check(s, kept) != nil {
			t.Errorf("with %d on, got %+v", least, kept)
		}
	}
}
