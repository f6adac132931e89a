package cluster

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// storing has a running VM and a stopped one on a, each with 30 GiB of local disk. Host b has room for one.
func storing() *Snapshot {
	size, disk := Resources{CPU: 8 * Core, Memory: 64 * GiB}, Amounts{LocalDisk("fast", 30*GiB)}
	return &Snapshot{
		Hosts:   []Host{{ID: "a", Size: size, Named: disk}, {ID: "b", Size: size, Named: Amounts{LocalDisk("fast", 50*GiB)}}, {ID: "c", Size: size}},
		VMs:     []VM{{ID: "db", Size: Resources{CPU: Core, Memory: 2 * GiB}, Needs: &Needs{Named: disk}}},
		Stopped: []StoppedVM{{ID: "old", Terms: &Terms{Disks: disk, Hosts: []int{0, 1}, Why: "a bridge"}}}, Migration: LiveMigration(),
	}
}

func TestAStoppedVMLeavesOnlyADrainedHost(t *testing.T) {
	if s := storing(); s.ToDrain([]string{"b"}) != s {
		t.Error("the drain of another host concerns it")
	}
	original := storing()
	s := original.ToDrain([]string{"a"})
	refused := func(want string, moves ...Move) {
		t.Helper()
		if err := Check(s, Plan{Moves: moves}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused("it is stopped, and so leaves only a host that is drained", Move{VM: 1, To: 1})
	s.Hosts[0].Maintenance = true
	refused("<nil>", Move{VM: 1, To: 1})
	refused("[a bridge]", Move{VM: 1, To: 2})
	refused("b has 20 GiB of disk:fast left and the VM needs 30 GiB", Move{VM: 1, To: 1}, Move{VM: 0, To: 1})
	s.Hosts[0].Maintenance = false
	if s.SetStoppedAside(); !reflect.DeepEqual(s, storing()) || !reflect.DeepEqual(original, storing()) {
		t.Errorf("set aside again: %+v, from %+v", s, original)
	}
}

func TestALocalDiskIsCopiedAndDoesNotRestart(t *testing.T) {
	s := storing()
	// Half of a 10 Gbit/s link carries 625 MB a second.
	if got, want := s.Migration.Seconds(&s.VMs[0], &s.Hosts[0], &s.Hosts[1]), float64(32*GiB)/625e6; got != want {
		t.Errorf("the move takes %v s, want %v", got, want)
	}
	s.Spares = SpareHosts(1)
	if found := Findings(s); len(found) != 1 || !strings.Contains(found[0].Text, "db has nowhere to restart, for a local disk") {
		t.Errorf("findings: %v", found)
	}
	for _, bytes := range []int64{MiB, 3 * MiB, 1023 * MiB, 4096*TiB - MiB} {
		if got := (&VM{Needs: &Needs{Named: Amounts{LocalDisk("x", bytes-1)}}}).DiskBytes(); got != bytes {
			t.Errorf("%d bytes come back as %d", bytes, got)
		}
	}
}
