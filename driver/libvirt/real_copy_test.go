//go:build linux

package libvirt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/testkit/libvirttest"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

// records fills a disk of 4 MiB. It is no boot sector, so no guest writes to it.
var records = bytes.Repeat([]byte("a record of 16 B"), 1<<18)

func TestRealCopies(t *testing.T) {
	t.Parallel()
	a, b := libvirttest.Pair(t)
	a.AddPool(t)
	b.AddPool(t)
	r := rig{open(t, Config{
		Hosts: []Host{{ID: "a", URI: a.URI, MigrateURI: a.MigrateURI()}, {ID: "b", URI: b.URI, MigrateURI: b.MigrateURI()}},
		Moves: driver.Moves{CopyLocalDisks: true, MoveStopped: true},
	}), a, b}
	t.Run("there and back", r.testCopy)
	t.Run("cancelled", r.testCancelledCopy)
	t.Run("never copied", r.testNeverCopied)
	t.Run("stopped", r.testStopped)
}

func (r rig) wantVolume(t *testing.T, name string, onA, onB []byte) {
	t.Helper()
	if a, b := r.a.Volume(name), r.b.Volume(name); !bytes.Equal(a, onA) || !bytes.Equal(b, onB) {
		t.Errorf("%s has %d bytes on a and %d on b, or the wrong ones; want %d and %d", name, len(a), len(b), len(onA), len(onB))
	}
}

func (r rig) wantRefusal(t *testing.T, vm, want string) {
	t.Helper()
	if err := r.Move(t.Context(), vm, "a", "b"); !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("moving %s: got %v, want %q", vm, err, want)
	}
}

func discard(t *testing.T, d *libvirttest.Daemon, vm string) {
	domain, err := d.Conn.DomainLookupByName(vm)
	must(t, err)
	must(t, errors.Join(d.Conn.DomainUndefine(domain), d.Conn.DomainDestroy(domain)))
}

func (r rig) testCopy(t *testing.T) {
	qemuImg, image := testenv.Program(t, "qemu-img"), filepath.Join(t.TempDir(), "logs.qcow2")
	plain := r.a.WriteFile(t, "data/shared.raw", records)
	must(t, exec.Command(qemuImg, "convert", "-O", "qcow2", plain, image).Run())
	packed, err := os.ReadFile(image)
	must(t, err)
	socket := r.a.Dir + "/data/nbd"
	server := exec.CommandContext(t.Context(), testenv.Program(t, "qemu-nbd"), "--persistent", "--shared=4", "--format=raw", "--socket="+socket, plain)
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // It reports the signal.
	libvirttest.Await(t, "the shared disk to be served", func() bool { return os.Chmod(socket, 0o666) == nil })
	before, err := os.Stat(plain)
	must(t, err)
	r.a.Run(t, libvirttest.Guest{Name: "db", Devices: r.a.AddDisk(t, "db.raw", "raw", "vda", records) + r.a.AddDisk(t, "logs.qcow2", "qcow2", "vdb", packed) +
		`<disk type='network'><driver name='qemu' type='raw' cache='none'/>
			<source protocol='nbd'><host transport='unix' socket='` + socket + `'/></source><target dev='vdc'/></disk>`})
	s := take(t, r.Cluster)
	if db := find(t, s, "db"); db.Fixed != "" || db.DiskBytes() != 8*cluster.MiB || len(s.Rules) > 0 || !cluster.NewLedger(s).Fits(0, 1) {
		t.Fatalf("db is %+v in %+v", db, s)
	}

	// The pool has not been told of this file.
	other := r.b.WriteFile(t, "images/logs.qcow2", []byte("another's"))
	r.wantRefusal(t, "db", "a target with no volume logs.qcow2 in pool images")
	if err := r.makeVolumes(t.Context(), "db", "a", r.daemons[1], []localDisk{
		{volume: volume{"images", "db.raw"}, format: "raw", bytes: 512}, {volume: volume{"images", "logs.qcow2"}, format: "raw", bytes: 512},
	}); err == nil {
		t.Error("a volume was made over a file")
	}
	r.wantVolume(t, "db.raw", records, nil)
	if got := string(r.b.Volume("logs.qcow2")); got != "another's" {
		t.Errorf("the file in the way holds %.20q", got)
	}
	must(t, os.Remove(other))

	must(t, r.Move(t.Context(), "db", "a", "b"))
	r.wantVolume(t, "db.raw", nil, records)
	wantAutostart(t, r.b, "db", false)
	must(t, r.FinishMove(t.Context(), "db", "b"))
	must(t, r.Move(t.Context(), "db", "b", "a"))
	r.wantVolume(t, "db.raw", records, nil)
	discard(t, r.a, "db")
	if said, err := exec.Command(qemuImg, "compare", "-U", plain, r.a.Dir+"/images/logs.qcow2").CombinedOutput(); err != nil || r.b.Volume("logs.qcow2") != nil {
		t.Errorf("the qcow2 image has changed, or is left on b: %s", said)
	}
	if after, err := os.Stat(plain); err != nil || !after.ModTime().Equal(before.ModTime()) {
		t.Errorf("the shared disk was written to (%v)", err)
	}
}

func (r rig) testCancelledCopy(t *testing.T) {
	large := bytes.Repeat(records, 16)
	domain := r.a.Run(t, libvirttest.Guest{Name: "slow", Devices: r.a.AddDisk(t, "slow.raw", "raw", "vda", large)})
	must(t, r.a.Conn.DomainMigrateSetMaxSpeed(domain, 1, 0))
	// As at a time-out, the one who asked has stopped waiting.
	ctx, giveUp := context.WithCancel(t.Context())
	answer := make(chan error, 1)
	go func() { answer <- r.Move(ctx, "slow", "a", "b") }()
	libvirttest.Await(t, "the copy to start", func() bool { return r.a.Sending("slow") || len(answer) > 0 })
	giveUp()
	if err := <-answer; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if s := take(t, r.Cluster); len(s.Moving) != 1 || s.VMs[0].DiskBytes() != 64*cluster.MiB {
		t.Errorf("in mid-copy: %+v", s)
	}
	must(t, r.CancelMove(t.Context(), "slow"))
	r.expectAt(t, "slow", driver.Location{Host: "a"})
	r.wantVolume(t, "slow.raw", large, nil)
	discard(t, r.a, "slow")
}

func (r rig) testNeverCopied(t *testing.T) {
	disk := r.a.AddDisk(t, "one.raw", "raw", "vda", records)
	domain := r.a.Run(t, libvirttest.Guest{Name: "one", Devices: disk})
	twin := r.a.Define(t, libvirttest.Guest{Name: "twin", Devices: disk})
	r.wantRefusal(t, "one", "twin has it too")
	must(t, r.a.Conn.DomainUndefine(twin))

	later := r.a.AddDisk(t, "later.raw", "raw", "vdb", records)
	must(t, r.a.Conn.DomainAttachDeviceFlags(domain, later, uint32(virt.DomainAffectConfig)))
	r.wantRefusal(t, "one", "later.raw in pool images is not copied: it is attached only at the next start")
	must(t, r.a.Conn.DomainDetachDeviceFlags(domain, later, uint32(virt.DomainAffectConfig)))

	// A process was killed just before it asked for the move.
	must(t, r.makeVolumes(t.Context(), "one", "a", r.daemons[1], []localDisk{{volume: volume{"images", "one.raw"}, format: "raw", bytes: 512}}))
	if s := take(t, r.Cluster); !strings.Contains(fmt.Sprint(s.Warnings), "one.raw in pool images on b is a stale copy") || s.VMs[0].Fixed == "" {
		t.Errorf("with a copy left: %+v", s)
	}
	must(t, r.dropStaleCopy(t.Context(), "one", "a"))
	r.wantVolume(t, "one.raw", records, nil)

	const huge = 8 * cluster.TiB
	must(t, r.a.Conn.DomainBlockResize(domain, "vda", uint64(huge), virt.DomainBlockResizeBytes))
	r.wantRefusal(t, "one", "of disk:images left and the VM needs 8192 GiB")
	if s := take(t, r.Cluster); cluster.NewLedger(s).Refusal(0, 1, 0).What != "disk:images" || len(cluster.Findings(s)) > 0 {
		t.Errorf("snapshot %+v", s)
	}
	discard(t, r.a, "one")

	r.a.Run(t, libvirttest.Guest{Name: "by-path", Devices: `<disk type='file'><source file='` + r.a.Dir + `/images/later.raw'/><target dev='vda'/></disk>`})
	r.wantRefusal(t, "by-path", "needs pool images at "+r.a.Dir+"/images")
	discard(t, r.a, "by-path")
}

func (r rig) testStopped(t *testing.T) {
	must(t, r.a.Conn.DomainSetAutostart(r.a.Define(t, libvirttest.Guest{Name: "idle"}), 1))
	r.a.Define(t, libvirttest.Guest{Name: "owner", Devices: r.a.AddDisk(t, "own.raw", "raw", "vda", records)})
	must(t, r.a.Conn.DomainManagedSave(r.a.Run(t, libvirttest.Guest{Name: "saved"}), 0))
	r.a.Define(t, libvirttest.Guest{Name: "twice"})
	r.b.Define(t, libvirttest.Guest{Name: "twice"})
	var got []string
	s := take(t, r.Cluster)
	for _, vm := range s.Stopped {
		got = append(got, vm.ID+": "+vm.Terms.Fixed)
	}
	if want := []string{
		"idle: ", "owner: local disk own.raw in pool images, and libvirt moves only the definition of a stopped VM",
		"saved: its saved memory would be left behind", "twice@a: another host has a VM of its name or UUID", "twice@b: another host has a VM of its name or UUID",
	}; !slices.Equal(got, want) || len(s.VMs)+len(s.Rules) > 0 {
		t.Errorf("stopped: %q in %+v", got, s)
	}
	r.wantRefusal(t, "owner", "only the definition")
	r.wantRefusal(t, "twice", "no stopped VM of its name")

	must(t, r.Move(t.Context(), "idle", "a", "b"))
	if a, b := r.a.State(t, "idle"), r.b.State(t, "idle"); a != "undefined" || b != "stopped" || r.b.Launches("idle") > 0 {
		t.Errorf("idle is %s on a and %s on b", a, b)
	}
	wantAutostart(t, r.b, "idle", true)
	if at, err := r.Locate(t.Context(), "idle"); at != (driver.Location{StoppedOn: "b"}) || !errors.Is(err, driver.ErrMissing) {
		t.Errorf("idle is at %+v (%v)", at, err)
	}
}
