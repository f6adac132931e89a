package bnb

import (
	"slices"
	"testing"

	"github.com/tonnage/tonnage/cluster"
)

func TestOnlyVMsThatCanMoveAloneAreChosen(t *testing.T) {
	size := cluster.Resources{8 * cluster.Core, 8 * cluster.GiB}
	s := &cluster.Snapshot{
		Hosts: []cluster.Host{{Size: size}, {Size: size, State: cluster.Unknown}, {Size: size}},
		VMs:   []cluster.VM{{Fixed: "it has a device"}, {}, {}, {Host: 1}, {Host: 2}},
		Rules: []cluster.Rule{{Kind: cluster.Together, VMs: []int{1, 2}}},
	}
	f := newFleet(s, 0)
	f.sumLoads(&Outlook{Slot: MoveTime, Slots: 1, MIPS: []float64{1, 1, 1, 1, 100}})
	if got := f.chooseVMs(2); !slices.Equal(got, []int{4}) {
		t.Errorf("chose %v, want only VM 4", got)
	}
}
