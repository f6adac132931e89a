//go:build linux

package libvirt

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/testkit/libvirttest"
)

type rig struct {
	*Cluster
	a, b *libvirttest.Daemon
}

func TestRealDaemons(t *testing.T) {
	t.Parallel()
	a, b := libvirttest.Pair(t)
	r := rig{open(t, Config{Hosts: []Host{{ID: "a", URI: a.URI}, {ID: "b", URI: b.URI}}}), a, b}
	a.Run(t, libvirttest.Guest{Name: "web"})
	t.Run("snapshot", r.testSnapshot)
	t.Run("ssh", r.testSSH)
	t.Run("local disk", r.testLocalDisk)
	t.Run("network", r.testNetwork)
	t.Run("processors", r.testProcessors)
	t.Run("move", r.testMove)
	t.Run("settings stay", r.testSettingsStay)
	t.Run("moves that must fail", r.testDoomedMoves)
	t.Run("move under way", r.testMoveUnderWay)
	t.Run("stopped daemon", r.testStoppedDaemon)
}

func take(t *testing.T, c *Cluster) *cluster.Snapshot {
	t.Helper()
	s, err := c.Snapshot(t.Context(), 0)
	must(t, err)
	must(t, s.Validate())
	return s
}

func find(t *testing.T, s *cluster.Snapshot, id string) cluster.VM {
	t.Helper()
	i := slices.IndexFunc(s.VMs, func(vm cluster.VM) bool { return vm.ID == id })
	if i < 0 {
		t.Fatalf("%s is not among %+v", id, s.VMs)
	}
	return s.VMs[i]
}

func (r rig) expectAt(t *testing.T, vm string, want driver.Location) {
	t.Helper()
	if got, err := r.Locate(t.Context(), vm); got != want || err != nil {
		t.Errorf("%s is at %+v (%v), want %+v", vm, got, err, want)
	}
}

func (r rig) testSnapshot(t *testing.T) {
	idle := r.b.Run(t, libvirttest.Guest{Name: "idle"})
	must(t, r.b.Conn.DomainSuspend(idle))
	s := take(t, r.Cluster)
	web, paused := find(t, s, "web"), find(t, s, "idle")
	if web.Host != 0 || web.Size != (cluster.Resources{cluster.CPU: cluster.Core, cluster.Memory: 128 * cluster.MiB}) ||
		web.Fixed != "" || len(web.History.CPU) != 1 || len(web.History.Memory) != 0 {
		t.Errorf("web is %+v", web)
	}
	if paused.Host != 1 || paused.Labels["state"] != "paused" || paused.Demand() > paused.MIPS()/2 {
		t.Errorf("idle is %+v", paused)
	}
	if len(s.Rules)+len(s.Moving)+len(s.Warnings) > 0 || !s.Hosts[0].KeepOn || s.Overcommit.CPU != cluster.Unlimited() {
		t.Errorf("snapshot %+v", s)
	}
	must(t, r.b.Conn.DomainDestroy(idle))
	for _, vm := range []string{"idle", "never-defined"} {
		if _, err := r.Locate(t.Context(), vm); !errors.Is(err, driver.ErrMissing) {
			t.Errorf("locating %s: %v", vm, err)
		}
	}
}

func (r rig) testLocalDisk(t *testing.T) {
	image := r.a.WriteFile(t, "db.raw", make([]byte, 1<<20))
	db := r.a.Run(t, libvirttest.Guest{Name: "db", Devices: `<disk type='file'><source file='` + image + `'/><target dev='vda'/></disk>`})
	if s := take(t, r.Cluster); find(t, s, "db").Fixed != "local disk "+image || describeRules(s) != "pin (db) to a [local disk or device]" {
		t.Errorf("snapshot %+v", s)
	}
	trusting := open(t, Config{Hosts: []Host{{URI: r.a.URI}, {URI: r.b.URI}}, SharedPaths: []string{r.a.Dir}})
	if got := find(t, take(t, trusting), "db").Fixed; got != "" {
		t.Errorf("fixed under a shared path: %q", got)
	}
	if err := r.Move(t.Context(), "db", "a", "b"); err == nil || !strings.Contains(err.Error(), "shared storage") {
		t.Errorf("libvirt should refuse too: %v", err)
	}
	r.expectAt(t, "db", driver.Location{Host: "a"})
	must(t, r.a.Conn.DomainDestroy(db))
}

// An unprivileged guest cannot be plugged into a bridge, so only the hosts' side is real.
func (r rig) testNetwork(t *testing.T) {
	addNetwork := func(d *libvirttest.Daemon) {
		_, err := d.Conn.NetworkCreateXML(`<network><name>front</name><forward mode='bridge'><interface dev='lo'/></forward></network>`)
		must(t, err)
	}
	rules := func() string {
		n, err := r.read(t.Context(), 0)
		must(t, errors.Join(err, errors.Join(n.failures...)))
		must(t, n.surveys[0].guests[0].parse(definition(`<interface type='network'><source network='front'/></interface>`)))
		n.addVMs()
		return describeRules(n.snapshot)
	}
	addNetwork(r.a)
	if got := rules(); got != "pin (vm) to a [needs network front]" {
		t.Errorf("with the network on one host: %s", got)
	}
	addNetwork(r.b)
	if got := rules(); got != "" {
		t.Errorf("with the network on both: %s", got)
	}
}

func (r rig) testMove(t *testing.T) {
	must(t, r.Move(t.Context(), "web", "a", "b"))
	r.expectAt(t, "web", driver.Location{Host: "b"})
	if on := r.a.State(t, "web") + " " + r.b.State(t, "web"); on != "undefined running" {
		t.Errorf("after the move: %s", on)
	}
	if err := r.Move(t.Context(), "web", "a", "b"); err == nil {
		t.Error("moved a VM from a host that it had left")
	}
	direct := open(t, Config{Hosts: []Host{
		{ID: "a", URI: r.a.URI, MigrateURI: r.a.MigrateURI()}, {ID: "b", URI: r.b.URI},
	}})
	must(t, direct.Move(t.Context(), "web", "b", "a"))
	r.expectAt(t, "web", driver.Location{Host: "a"})
}

func (r rig) testMoveUnderWay(t *testing.T) {
	release := r.a.RunSlow(t, "big")
	big, err := r.a.Conn.DomainLookupByName("big")
	must(t, cmp.Or(err, r.a.Conn.DomainSetAutostart(big, 1)))
	r.cancelMove(t, "big")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	answer := make(chan error, 1)
	go func() { answer <- r.Move(ctx, "big", "a", "b") }()
	libvirttest.Await(t, "the move to start", func() bool { return r.a.Sending("big") || len(answer) > 0 })
	cancel()
	if err := <-answer; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	r.expectAt(t, "big", driver.Location{Host: "a", Moving: true})
	if s := take(t, r.Cluster); len(s.VMs) != 2 || len(s.Moving) != 1 || s.Moving[0].VM != 0 || s.Moving[0].From != 0 || s.Moving[0].To != 1 {
		t.Errorf("moving %+v of %+v", s.Moving, s.VMs)
	}
	release()
	libvirttest.Await(t, "the move to end", func() bool {
		at, err := r.Locate(t.Context(), "big")
		must(t, err)
		if at == (driver.Location{Host: "a"}) {
			t.Fatal("the VM seemed to rest on its source")
		}
		return at == driver.Location{Host: "b"}
	})
	// The move outlasted its caller, as when the process is killed.
	must(t, r.FinishMove(t.Context(), "big", "b"))
	wantAutostart(t, r.b, "big", true)
}

func (r rig) testStoppedDaemon(t *testing.T) {
	r.b.Stop()
	s := take(t, r.Cluster)
	if s.Hosts[0].State != cluster.On || s.Hosts[1].State != cluster.Unknown || len(s.VMs) != 1 || len(s.Rules) > 0 ||
		len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], "host b did not answer") {
		t.Errorf("snapshot %+v", s)
	}
	r.expectAt(t, "big", driver.Location{})
	if err := r.Move(t.Context(), "web", "a", "b"); err == nil {
		t.Error("moved a VM to a stopped daemon")
	}
	r.expectAt(t, "web", driver.Location{Host: "a"})
	r.b.Start(t)
	r.expectAt(t, "big", driver.Location{Host: "b"})
	r.a.Stop()
	r.b.Stop()
	if _, err := r.Snapshot(t.Context(), 0); err == nil || !strings.Contains(err.Error(), "no libvirt host answered") {
		t.Errorf("with no daemon: %v", err)
	}
}

func (r rig) testProcessors(t *testing.T) {
	base := processor{hypervisor: "qemu", arch: "x86_64", machine: "pc"}
	lacks := func(change func(*processor, *survey)) string {
		lacking, err := ask(t.Context(), r.daemons[1], func(conn *virt.Libvirt) (string, error) {
			s, p := &survey{}, base
			if err := s.readNode(conn); err != nil {
				return "", err
			}
			change(&p, s)
			return s.lacks(conn, p)
		})
		must(t, err)
		return lacking
	}
	for _, c := range []struct {
		want   string
		change func(*processor, *survey)
	}{
		{"", func(p *processor, s *survey) { p.hostCPU = s.cpuSignature() }},
		{"the same CPU as its host", func(p *processor, s *survey) { p.hostCPU = s.cpuSignature() + " more" }},
		{"machine pc-q35-99.0 on qemu", func(p *processor, _ *survey) { p.machine = "pc-q35-99.0" }},
		{"CPU model Icelake-Server", func(p *processor, _ *survey) {
			// Emulation has no AVX-512.
			p.model, p.definition = "Icelake-Server", `<cpu mode='custom' match='exact'><model>Icelake-Server</model></cpu>`
		}},
	} {
		if got := lacks(c.change); got != c.want {
			t.Errorf("lacks %q, want %q", got, c.want)
		}
	}
}
