package proxmox_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	fake "github.com/tonnage/tonnage/internal/testkit/proxmoxtest"
)

func TestMovesThatMustFailAreKnown(t *testing.T) {
	xeon := fake.Node{Model: "Xeon", Flags: "avx2 avx512f", Bridges: []string{"vmbr7"}}
	a, c := xeon, xeon
	a.Name, c.Name = "a", "c"
	machines := []fake.Node{a, {Name: "b", Cores: 8, Model: "EPYC", Flags: "avx2 sse4a", Pending: []string{"vmbr7"}}, c}
	for want, config := range map[string]fake.Object{
		"needs bridge vmbr7": {"net1": "virtio=02:00:00:00:01:01,bridge=vmbr7,tag=5"},
		"needs the same CPU model as its node, for cpu: host": {"cpu": "cputype=host,flags=+aes"},
		"needs CPU type x86-64-v4":                            {"cpu": "x86-64-v4"},
		"needs CPUs 12-15,8":                                  {"affinity": "12-15,8"},
	} {
		whole := fake.Cluster{Nodes: machines, Guests: []fake.Guest{
			{ID: 100, Node: "a", Config: config}, {ID: 101, Node: "a", Config: fake.Object{"cpu": "x86-64-v3"}},
		}}
		wantRules(t, take(t, whole, 0), "pin (100) to a, c ["+want+"]")
		_, client := start(t, whole)
		wantText(t, client.CanMove(t.Context(), "100", "a", "b"), want)
		must(t, client.CanMove(t.Context(), "100", "a", "c"))
	}
}

func TestWhatCannotMigrateMayStillRestart(t *testing.T) {
	s := take(t, fake.Cluster{Nodes: []fake.Node{{Name: "a", Model: "Xeon"}, {Name: "b"}, {Name: "c"}}, Guests: []fake.Guest{
		{ID: 100, Node: "a", Config: fake.Object{"cpu": "host"}},
		{ID: 101, Node: "a", Config: fake.Object{"hostpci0": "mapping=gpu"}},
		{ID: 102, Node: "a", Config: fake.Object{"ide2": "local:iso/a.iso,media=cdrom"}},
		{ID: 103, Node: "a", Config: fake.Object{"scsi0": "local:103/disk.raw"}, Replica: "c"},
		{ID: 104, Node: "a", Lock: "backup"},
	}}, 0)
	wantRules(t, s, "pin (103) to a, c [local disk]")
	for vm, want := range []string{"same CPU model", "hostpci0", "a.iso", "disk.raw", "backup"} {
		wantText(t, s.VMs[vm].Fixed, want)
	}
}

func TestHiddenBridgesAreKnownByTheirGuests(t *testing.T) {
	s := take(t, fake.Cluster{Nodes: nodes("abc"), Lacks: []string{"SDN.Audit"}, Guests: []fake.Guest{{ID: 100, Node: "a"}, {ID: 101, Node: "b"}}}, 0)
	wantRules(t, s, "pin (100, 101) to a, b [needs bridge vmbr0]")
	wantText(t, s.Warnings, "SDN.Audit")
}

func TestStoppedPartnerBarsItsNode(t *testing.T) {
	c := fake.Cluster{
		Nodes: nodes("abc"), Guests: []fake.Guest{{ID: 100, Node: "a", HA: true}, {ID: 101, Node: "b", HA: true, Stopped: true}},
		Rules: []fake.Object{{"rule": "split", "type": "resource-affinity", "affinity": "negative", "resources": "vm:100,vm:101"}},
	}
	for _, c.Lacks = range [][]string{nil, {"VM.Migrate"}} {
		wantRules(t, take(t, c, 0), "pin (100) to a, c [HA keeps it apart from the stopped vm:101]")
	}
}

func TestFailbackThatRefusesMoves(t *testing.T) {
	c := fake.Cluster{
		Nodes: nodes("abc"), Guests: []fake.Guest{{ID: 100, Node: "a", HA: true}}, GuardsFailback: true,
		Rules: []fake.Object{{"rule": "home", "type": "node-affinity", "nodes": "a", "resources": "vm:100"}},
	}
	wantText(t, take(t, c, 0).VMs[0].Fixed, "in HA maintenance")
	if c.Nodes[0].Maintenance = true; take(t, c, 0).VMs[0].Fixed != "" {
		t.Error("it cannot leave a node in maintenance")
	}
}

func TestOwnUseAndUnknownLoad(t *testing.T) {
	c := fake.Cluster{Nodes: []fake.Node{{Name: "a", OwnGiB: 20, OwnCores: 2}, {Name: "b"}}, Guests: []fake.Guest{{ID: 100, Node: "a", CPU: 0.5}}}
	for _, c.Version = range []int{8, 9} {
		if h := take(t, c, 0).Hosts[0]; h.OwnMemory != 20*cluster.GiB || h.OwnCPU != 2*cluster.Core || h.UnknownLoad != "" {
			t.Errorf("got %+v", h)
		}
	}
	c.Guests[0].Hidden = true
	wantText(t, take(t, c, 0).Hosts[0].UnknownLoad, "VM.Audit")
}

func TestAnotherClientsMoveHoldsRoomAndCanBeCancelled(t *testing.T) {
	for _, ha := range []bool{false, true} {
		server, mover := start(t, fake.Cluster{Nodes: nodes("abc"), MoveTime: time.Hour, Guests: []fake.Guest{{ID: 100, Node: "a", HA: ha}}})
		ended := make(chan error, 1)
		go func() { ended <- mover.Move(t.Context(), "100", "a", "c") }()
		for len(ended) == 0 && !slices.Contains(server.Events(), "start 100 c") {
			time.Sleep(time.Millisecond)
		}
		client := connect(t, server)
		s, err := client.Snapshot(t.Context(), 0)
		if must(t, err); len(s.Moving) != 1 || s.Moving[0].To != 2 {
			t.Errorf("moving %+v", s.Moving)
		}
		must(t, client.CancelMove(t.Context(), "100"))
		wantText(t, <-ended, "aborted")
		if at, err := client.Locate(t.Context(), "100"); err != nil || at != (driver.Location{Host: "a"}) {
			t.Errorf("it is at %+v (%v)", at, err)
		}
	}
}

func TestCephIsAsked(t *testing.T) {
	for want, services := range map[string]map[string]bool{
		"<nil>":                   {"mon.b": true, "osd.1": true},
		"osd.2 may not stop: too": {"osd.1": true, "osd.2": false},
		"mon.b may not stop":      {"mon.b": false},
	} {
		_, client := start(t, fake.Cluster{Nodes: []fake.Node{{Name: "a", Ceph: map[string]bool{"osd.0": false}}, {Name: "b", Ceph: services}, {Name: "c"}}})
		wantText(t, client.PowerOff(t.Context(), "b"), want)
	}
	_, client := start(t, fake.Cluster{Nodes: nodes("abc"), Lacks: []string{"Sys.PowerMgmt"}})
	wantText(t, client.CanWake(t.Context(), "b"), "Sys.PowerMgmt")
}
