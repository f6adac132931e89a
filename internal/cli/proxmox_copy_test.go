package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/testkit/proxmoxtest"
)

func localDisk(id, gib int) proxmoxtest.Object {
	return proxmoxtest.Object{"scsi0": fmt.Sprintf("local:vm-%d-disk-0,size=%dG", id, gib)}
}

// allow writes site.yaml with some keys of the cluster, and more lines.
func (p proxmoxSite) allow(keys, more string) {
	text := fmt.Sprintf("version: 1\nproxmox: {url: %q, fingerprint: %q, %s}\nhistory: 1h\n%s\n", p.Source, p.Fingerprint, keys, more)
	if err := os.WriteFile("site.yaml", []byte(text), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

func wantParts(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is missing from\n%s", part, output)
		}
	}
}

func TestProxmoxCopiesDisksAndMovesStoppedGuests(t *testing.T) {
	p := startProxmoxSite(t, proxmoxtest.Cluster{
		Nodes: []proxmoxtest.Node{{Name: "a", LocalGiB: 200}, {Name: "b", LocalGiB: 40}, {Name: "c", LocalGiB: 70}},
		Guests: []proxmoxtest.Guest{
			{ID: 100, Node: "a", Config: localDisk(100, 60)},
			{ID: 101, Node: "a", Stopped: true, Container: true, GiB: 500, Config: proxmoxtest.Object{"rootfs": "local:subvol-101-disk-0,size=30G"}},
			{ID: 102, Node: "a", Stopped: true, HA: true},
			{ID: 103, Node: "a", Template: true},
			{ID: 104, Node: "b", Stopped: true},
		},
	})
	const snapshot, drain = "snapshot site.yaml --state state --out now.json", "plan now.json --drain a --out plan.json"
	p.allow("", "")
	p.run(0, snapshot)
	wantParts(t, p.run(3, drain), "it has a local disk", "These stopped guests stay on a: 101 (guest-101), 102")

	p.allow("copy_local_disks: true, move_stopped: true", "rules: [{pin: [guest-102], hosts: [a, c]}]")
	p.says(snapshot, "3 hosts and 1 VM,")
	for _, goal := range []string{"balance", "energy", "pack"} {
		if output := p.run(0, "plan now.json --goal "+goal); strings.Contains(output, "stopped") {
			t.Errorf("with no drain:\n%s", output)
		}
		p.says("plan now.json --drain a --goal "+goal, "3 moves")
	}
	p.says("maintain now.json --hosts a", "3 moves", "They copy 90 GiB of local disks")
	p.says(drain, "3 moves, with 4 GiB of memory and 90 GiB of local disks to copy", "64 GiB", "101 (guest-101), stopped", "These stopped guests stay on a: 103 (guest-103).")
	p.run(0, "check now.json plan.json")

	// Only the node itself knows as yet that it has filled up, and a stopped guest has been started.
	p.Edit(func(c *proxmoxtest.Cluster) { c.Nodes[2].JustFilledGiB, c.Guests[2].Stopped = 20, false })
	const apply = "apply plan.json --to site.yaml --state state"
	wantParts(t, p.run(1, apply), "c has 46.5 GiB of disk:local left and the VM needs 60 GiB", "no longer stopped on a")
	p.wantEvents()

	p.Edit(func(c *proxmoxtest.Cluster) { c.Nodes[2].JustFilledGiB, c.Guests[2].Stopped = 0, true })
	p.run(0, apply+" --yes --parallel 3")
	if got := fmt.Sprint(p.NodeOf(100), p.NodeOf(101), p.NodeOf(102), p.NodeOf(103), p.NodeOf(104)); got != "cbcab" {
		t.Errorf("the guests are on %s after %q", got, p.Events())
	}
	events := p.Events()
	p.says(apply+" --yes", "done before")
	p.wantEvents(events...)
}

func TestProxmoxNeverPlansWhatItWouldRefuse(t *testing.T) {
	with := func(id int, key, value string) proxmoxtest.Object {
		config := localDisk(id, 1)
		config[key] = value
		return config
	}
	p := startProxmoxSite(t, proxmoxtest.Cluster{
		Nodes: []proxmoxtest.Node{{Name: "a", LocalGiB: 500}, {Name: "b"}, {Name: "c"}},
		Guests: []proxmoxtest.Guest{
			{ID: 100, Node: "a", Config: localDisk(100, 96)},
			{ID: 101, Node: "a", Config: with(101, "parent", "before-upgrade")},
			{ID: 102, Node: "a", Config: with(102, "scsi1", "local:base-900-disk-0/vm-102-disk-1,size=1G")},
			{ID: 103, Node: "a", Config: with(103, "ide2", "local:iso/debian.iso,media=cdrom")},
			{ID: 104, Node: "a", Config: with(104, "unused0", "local:vm-104-disk-1")},
			{ID: 105, Node: "a", Config: with(105, "scsi1", "local:vm-105-disk-1,replicate=0,size=1G"), Replica: "c"},
			{ID: 106, Node: "a", Stopped: true, Lock: "suspended"},
			{ID: 107, Node: "a", Stopped: true},
			{ID: 108, Node: "a", Stopped: true, HA: true},
			{ID: 109, Node: "b", HA: true},
			{ID: 110, Node: "a", Config: with(110, "parent", "before-upgrade"), Replica: "c"},
			{ID: 111, Node: "a", Config: with(111, "ide2", "local:vm-111-cloudinit,media=cdrom"), HA: true},
		},
		Rules: []proxmoxtest.Object{{"rule": "pair", "type": "resource-affinity", "affinity": "negative", "resources": "vm:108,vm:109"}},
	})
	p.allow("copy_local_disks: true, move_stopped: true", `rules: [{never_move: ["107"]}]`)
	p.run(0, "snapshot site.yaml --state state --out now.json")
	wantParts(t, p.run(3, "plan now.json --drain a --json --out plan.json"),
		"of disk:local left and the VM needs 96 GiB", "vm-101-disk-0 has snapshots", "vm-102-disk-1 is a linked clone", "debian.iso is an ISO image",
		"vm-104-disk-1 is unused", "vm-105-disk-1 is left out of its replication", "it is locked (suspended)", "a never_move rule names it", "HA rule pair ties it")
	p.run(3, "apply plan.json --to site.yaml --state state --yes")
	if events := strings.Join(p.Events(), ", "); p.NodeOf(110) != "c" || p.NodeOf(111) == "a" || strings.Count(events, "start") != 2 {
		t.Errorf("events: %s", events)
	}
}

func TestWatchDrainsAGuestThatHasStopped(t *testing.T) {
	p := startProxmoxSite(t, proxmoxtest.Cluster{
		Nodes: []proxmoxtest.Node{{Name: "a"}, {Name: "b"}}, Guests: []proxmoxtest.Guest{{ID: 100, Node: "a", CPU: 0.5}},
	})
	p.allow("move_stopped: true", "")
	const watch = "watch site.yaml --state state --once --apply"
	p.run(0, watch)
	p.Edit(func(c *proxmoxtest.Cluster) { c.Guests[0].Stopped = true })
	p.run(0, watch)
	p.wantEvents()
	p.run(0, "cordon site.yaml --state state a --drain")
	p.run(0, watch)
	p.wantEvents("start 100 b", "arrive 100 b")
}
