//go:build linux

package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/testkit/libvirttest"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

// patchScript logs its host, and then does as the file "order" says once that is there.
const patchScript = `#!/bin/sh
echo $$ > pid
echo "$1" >> patched
until [ -s order ] || [ ! -f patch ]; do sleep 0.05; done
read code < order
rm order
exit "$code"
`

func TestLibvirtMaintenance(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := startLibvirtSite(t)
	a, b := s.a, s.b
	a.AddPool(t)
	b.AddPool(t)
	s.write("patch", patchScript)
	s.write("site.yaml", fmt.Sprintf(`version: 1
libvirt: {hosts: [{id: a, uri: %q, migrate_uri: %q}, {id: b, uri: %q, migrate_uri: %q}], copy_local_disks: true, move_stopped: true}
all_hosts: {cpu: 4, memory: 1}
`, a.URI, a.MigrateURI(), b.URI, b.MigrateURI()))
	data := bytes.Repeat([]byte("a record of 16 B"), 4<<20)
	db := a.Run(t, libvirttest.Guest{Name: "db", Devices: a.AddDisk(t, "db.raw", "raw", "vda", data)})
	// At 8 MiB a second the copy outlasts a kill.
	if a.Conn.DomainSetAutostart(db, 1) != nil || a.Conn.DomainMigrateSetMaxSpeed(db, 8, 0) != nil {
		t.Fatal("db cannot be set up")
	}
	a.Define(t, libvirttest.Guest{Name: "idle"})
	// With as many guests on b, a is first.
	b.Define(t, libvirttest.Guest{Name: "old"})
	b.Define(t, libvirttest.Guest{Name: "older"})
	allOn := func(on, off *libvirttest.Daemon) {
		t.Helper()
		for name, want := range map[string]string{"db": "running", "idle": "stopped", "old": "stopped"} {
			if here, there := on.State(t, name), off.State(t, name); here != want || there != "undefined" {
				t.Errorf("%s is %s, and %s on the drained host", name, here, there)
			}
		}
		domain, _ := on.Conn.DomainLookupByName("db")
		if starts, _ := on.Conn.DomainGetAutostart(domain); starts != 1 || !bytes.Equal(on.Volume("db.raw"), data) || off.Volume("db.raw") != nil {
			t.Fatalf("db has autostart %d and %d bytes, and has left %d behind", starts, len(on.Volume("db.raw")), len(off.Volume("db.raw")))
		}
	}
	patched := func(hosts ...string) {
		t.Helper()
		libvirttest.Await(t, fmt.Sprint("the command for ", hosts), func() bool { return len(strings.Fields(s.read("patched"))) >= len(hosts) })
		if got := strings.Fields(s.read("patched")); fmt.Sprint(got) != fmt.Sprint(hosts) {
			t.Fatalf("the command ran for %v, want %v", got, hosts)
		}
	}
	const site, maintain = " site.yaml --state state ", "maintain site.yaml --state state --run ./patch --settle 1s --yes"

	s.run(0, "cordon"+site+"b")
	wantParts(t, s.run(3, maintain+" --hosts a"), "a cannot be emptied")
	s.run(0, "uncordon"+site+"b")

	// A kill in mid-copy: the next run sees the move through before it runs the command.
	child, _ := s.start(maintain)
	libvirttest.Await(t, "db to be in mid-copy", func() bool { return a.Sending("db") })
	s.kill(child)
	child, _ = s.start(maintain)
	patched("a")
	allOn(b, a)

	// A kill during the command ends that too, so that two never run at once.
	status := filepath.Join("/proc", strings.TrimSpace(s.read("pid")), "status")
	s.kill(child)
	libvirttest.Await(t, "the command to end", func() bool {
		text, err := os.ReadFile(status)
		return err != nil || bytes.Contains(text, []byte("zombie"))
	})

	s.write("order", "7\n")
	wantParts(t, s.run(1, maintain), "a, which stays drained", "exit status 7")
	patched("a", "a")
	wantParts(t, s.run(0, "snapshot"+site), "a has taken no VMs since")

	// The command returns, and the host is down. Its cordon was lifted by hand, and must be back.
	s.run(0, "uncordon"+site+"a")
	child, _ = s.start(maintain + " --host-timeout 3s")
	patched("a", "a", "a")
	a.Stop()
	s.write("order", "0\n")
	if _ = child.Wait(); child.ProcessState.ExitCode() != 1 || !strings.Contains(s.run(0, "snapshot"+site), "a has taken no VMs since") {
		t.Fatalf("with a host that is not back: %v", child.ProcessState)
	}

	child, output := s.start(maintain)
	libvirttest.Await(t, "it to resume", func() bool { return strings.Contains(output(), "resuming") })
	a.Start(t)
	patched("a", "a", "a", "b")
	allOn(a, b)
	s.write("order", "0\n")
	if err := child.Wait(); err != nil || !strings.Contains(output(), "Done: 2 hosts") || strings.Contains(s.run(0, "snapshot"+site), "has taken no VMs") {
		t.Errorf("at the end: %v", err)
	}
}
