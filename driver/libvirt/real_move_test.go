//go:build linux

package libvirt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/testkit/libvirttest"
)

func wantAutostart(t *testing.T, d *libvirttest.Daemon, vm string, want bool) {
	t.Helper()
	domain, err := d.Conn.DomainLookupByName(vm)
	must(t, err)
	live, errLive := d.Conn.DomainGetXMLDesc(domain, 0)
	stored, errStored := d.Conn.DomainGetXMLDesc(domain, virt.DomainXMLInactive)
	got, err := startsItself(d.Conn, vm)
	if must(t, errors.Join(err, errLive, errStored)); got != want || strings.Contains(live+stored, noteSpace) {
		t.Errorf("autostart of %s is %v, want %v and no note in\n%s%s", vm, got, want, live, stored)
	}
}

func (r rig) testSettingsStay(t *testing.T) {
	domain := r.a.Run(t, libvirttest.Guest{Name: "kept"})
	must(t, r.a.Conn.DomainSetAutostart(domain, 1))
	must(t, r.Move(t.Context(), "kept", "a", "b"))
	wantAutostart(t, r.b, "kept", true)

	domain, err := r.b.Conn.DomainLookupByName("kept")
	must(t, errors.Join(err, r.b.Conn.DomainUndefine(domain)))
	must(t, r.Move(t.Context(), "kept", "b", "a"))
	if got := r.a.State(t, "kept"); got != "state 1, persistent 0" {
		t.Errorf("a transient guest is now %s", got)
	}
	domain, err = r.a.Conn.DomainLookupByName("kept")
	must(t, errors.Join(err, r.a.Conn.DomainDestroy(domain)))
}

func (r rig) testDoomedMoves(t *testing.T) {
	doomed := func(want string) {
		t.Helper()
		s := take(t, r.Cluster)
		if err := r.CanMove(t.Context(), "web", "a", "b"); !strings.Contains(fmt.Sprint(err), want) || !strings.Contains(find(t, s, "web").Fixed, want) {
			t.Errorf("want %q, got %v and %+v", want, err, s)
		}
		if r.Move(t.Context(), "web", "a", "b") == nil {
			t.Fatalf("libvirt moved a VM in spite of %q", want)
		}
	}
	namesake, err := r.b.Conn.DomainDefineXML(`<domain type='qemu'><name>web</name><memory>65536</memory><os><type arch='x86_64'>hvm</type></os></domain>`)
	must(t, err)
	doomed("no stopped VM of its name")
	if s := take(t, r.Cluster); !slices.Contains(s.Stopped, cluster.StoppedVM{ID: "web", Host: 1}) {
		t.Errorf("stopped: %v", s.Stopped)
	}
	must(t, r.b.Conn.DomainUndefine(namesake))

	web, err := r.a.Conn.DomainLookupByName("web")
	must(t, err)
	snapshot, err := r.a.Conn.DomainSnapshotCreateXML(web, `<domainsnapshot><memory snapshot='external' file='`+r.a.Dir+`/web.mem'/></domainsnapshot>`, 0)
	must(t, err)
	doomed("snapshots")
	must(t, r.a.Conn.DomainSnapshotDelete(snapshot, virt.DomainSnapshotDeleteMetadataOnly))
	must(t, r.CanMove(t.Context(), "web", "a", "b"))

	// Both daemons have the same hardware, so the guest's side is made up.
	for extra, want := range map[string]string{
		`<cputune><vcpupin vcpu='0' cpuset='0,9000,^9000'/></cputune>`: "",
		`<cputune><vcpupin vcpu='0' cpuset='0,9000'/></cputune>`:       "pin (vm) to a [needs the CPUs that it is pinned to]",
		`<numatune><memory nodeset='900'/></numatune>`:                 "pin (vm) to a [needs the NUMA nodes that it is pinned to]",
	} {
		n, err := r.read(t.Context(), 0)
		must(t, err)
		g := n.surveys[0].guests[0]
		g.Domain = libvirtxml.Domain{}
		must(t, g.parse("<domain><name>vm</name>"+extra+"</domain>"))
		if n.addVMs(); describeRules(n.snapshot) != want {
			t.Errorf("%s: %s", extra, describeRules(n.snapshot))
		}
	}
	if names := r.Identify(t.Context()); len(names) != 2 || names[0] == names[1] {
		t.Errorf("the hosts are known as %q", names)
	}
}

func (r rig) cancelMove(t *testing.T, vm string) {
	answer := make(chan error, 1)
	go func() { answer <- r.Move(t.Context(), vm, "a", "b") }()
	libvirttest.Await(t, "the move to start", func() bool { return r.a.Sending(vm) || len(answer) > 0 })
	must(t, r.CancelMove(t.Context(), vm))
	if <-answer == nil {
		t.Fatal("the move went on")
	}
	libvirttest.Await(t, "the target to let go", func() bool { return r.b.State(t, vm) == "undefined" })
	r.expectAt(t, vm, driver.Location{Host: "a"})
	wantAutostart(t, r.a, vm, true)
}
