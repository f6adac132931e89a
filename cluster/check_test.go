package cluster

import (
	"math"
	"strings"
	"testing"
)

// threeHosts has a and b on hosts A and B of 8 GiB, and C, which is off and has two cores.
func threeHosts() *Snapshot {
	size := func(cores, gib int64) Resources { return Resources{CPU: cores * Core, Memory: gib * GiB} }
	return &Snapshot{
		Hosts:     []Host{{ID: "A", Size: size(8, 8)}, {ID: "B", Size: size(8, 8)}, {ID: "C", Size: size(2, 8), State: Off}},
		VMs:       []VM{{ID: "a", Host: 0, Size: size(2, 6)}, {ID: "b", Host: 1, Size: size(4, 6)}},
		Migration: LiveMigration(),
	}
}

func TestCheck(t *testing.T) {
	park, follow := Move{VM: 0, From: 0, To: 2}, Move{VM: 1, From: 1, To: 0}
	wake := []int{2}
	parking := func(s *Snapshot) { s.Hosts[2].State, s.Moving = On, []Move{park} }
	for _, c := range []struct {
		name, want string
		change     func(*Snapshot)
		plan       Plan
	}{
		{"a swap through a third host", "", nil, Plan{PowerOn: wake, Moves: []Move{park, follow, {VM: 0, From: 2, To: 1}}, PowerOff: wake}},
		{"the wrong order", "move 1: b to A: A has 2 GiB of memory left and the VM needs 6 GiB", nil, Plan{PowerOn: wake, Moves: []Move{follow, park}}},
		{"overcommit", "", func(s *Snapshot) { s.Overcommit.Memory = 1.5 }, Plan{Moves: []Move{follow}}},
		{"CPU is cores x speed", "3 cores of cpu left", func(s *Snapshot) { s.Overcommit.Memory, s.VMs[0].Speed = Unlimited(), 2500 }, Plan{Moves: []Move{follow}}},
		{"too few cores", "C has 2 cores", func(s *Snapshot) { s.Overcommit.CPU = 9 }, Plan{PowerOn: wake, Moves: []Move{{VM: 1, From: 1, To: 2}}}},
		{"storage", "of storage left", func(s *Snapshot) { s.Hosts[2].Size[Storage], s.VMs[0].Size[Storage] = GiB, TiB }, Plan{PowerOn: wake, Moves: []Move{park}}},
		{"a sleeping target", "is off", nil, Plan{Moves: []Move{park}}},
		{"the wrong source", "not on B", nil, Plan{Moves: []Move{{VM: 0, From: 1, To: 0}}}},
		{"no such VM", "no VM 7", nil, Plan{Moves: []Move{{VM: 7}}}},
		{"no such host", "no host -1", nil, Plan{PowerOff: []int{-1}}},
		{"powering off a used host", "would still be there", nil, Plan{PowerOff: []int{0}}},
		{"a moving VM holds its source", "A has 2 GiB", parking, Plan{Moves: []Move{follow}}},
		{"but not for good", "", parking, Plan{PowerOff: []int{0}}},
		{"and stays put", "already moving", parking, Plan{Moves: []Move{{VM: 0, From: 0, To: 1}}}},
		{"an overfull host is valid", "", func(s *Snapshot) { s.VMs[1].Host = 0 }, Plan{PowerOff: []int{1}}},
		{"a repeated id", "used twice", func(s *Snapshot) { s.VMs[1].ID = "a" }, Plan{}},
		{"watts that are no number", "watts", func(s *Snapshot) { s.Hosts[0].Power.Curve = []float64{math.NaN()} }, Plan{}},
	} {
		s := threeHosts()
		if c.change != nil {
			c.change(s)
		}
		if err := Check(s, c.plan); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func TestWattsFollowTheCurve(t *testing.T) {
	power := Power{Curve: []float64{100, 180, 200}}
	for load, want := range map[float64]float64{-1: 100, 0: 100, 0.25: 140, 0.5: 180, 0.75: 190, 1: 200, 3: 200} {
		if got := power.Watts(load); got != want {
			t.Errorf("%v W at %v, want %v", got, load, want)
		}
	}
}

func TestDemandSkipsGapsAndFallsBackOnSize(t *testing.T) {
	vm := VM{Size: Resources{CPU: 2 * Core, Memory: GiB}, History: History{CPU: []float32{0.25, float32(math.NaN())}}}
	if vm.Demand() != 500 || vm.MemoryDemand() != float64(GiB) {
		t.Errorf("demand is %v MIPS and %v bytes", vm.Demand(), vm.MemoryDemand())
	}
}
