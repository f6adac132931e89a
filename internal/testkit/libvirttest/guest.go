//go:build linux

package libvirttest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	virt "github.com/digitalocean/go-libvirt"
)

// Guest is a VM of one vCPU and 128 MiB, with no operating system.
type Guest struct {
	Name string
	// Devices and Extra are XML for its devices element, and beside that.
	Devices, Extra string
}

// Run defines a guest and starts it.
func (d *Daemon) Run(t testing.TB, g Guest) virt.Domain {
	t.Helper()
	domain := d.Define(t, g)
	must(t, d.Conn.DomainCreate(domain))
	return domain
}

// Define defines a guest, which stays stopped.
func (d *Daemon) Define(t testing.TB, g Guest) virt.Domain {
	t.Helper()
	domain, err := d.Conn.DomainDefineXML(fmt.Sprintf(`
		<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
			<name>%s</name><memory unit='MiB'>128</memory><vcpu>1</vcpu>
			<os><type arch='x86_64' machine='pc'>hvm</type></os>%s
			<devices><controller type='usb' model='none'/><memballoon model='virtio'/>%s</devices>
		</domain>`, g.Name, g.Extra, g.Devices))
	must(t, err)
	return domain
}

// RunSlow starts a guest that takes about a minute to move, until release is called.
func (d *Daemon) RunSlow(t testing.TB, name string) (release func()) {
	t.Helper()
	// Pages of zeros are not sent, so the memory has to hold something.
	ballast := d.WriteFile(t, name+".ballast", bytes.Repeat([]byte("ballast."), 8<<20))
	domain := d.Run(t, Guest{Name: name, Extra: `<qemu:commandline><qemu:arg value='-device'/>
		<qemu:arg value='loader,addr=0x1000000,force-raw=on,file=` + ballast + `'/></qemu:commandline>`})
	must(t, d.Conn.DomainMigrateSetMaxSpeed(domain, 1, 0))
	return func() { must(t, d.Conn.DomainMigrateSetMaxSpeed(domain, 10_000, 0)) }
}

// Sending reports whether a guest's memory is being copied to another daemon.
func (d *Daemon) Sending(name string) bool {
	domain, err := d.Conn.DomainLookupByName(name)
	if err != nil {
		return false
	}
	_, _, _, _, sent, _, _, _, _, _, _, _, err := d.Conn.DomainGetJobInfo(domain)
	return err == nil && sent > 0
}

// State returns "running" for a guest that is running and defined, "stopped" for one that is shut
// off, "undefined" for one that the daemon does not know, and otherwise a description.
func (d *Daemon) State(t testing.TB, name string) string {
	t.Helper()
	domain, err := d.Conn.DomainLookupByName(name)
	if virt.IsNotFound(err) {
		return "undefined"
	}
	must(t, err)
	state, _, err := d.Conn.DomainGetState(domain, 0)
	must(t, err)
	persistent, err := d.Conn.DomainIsPersistent(domain)
	must(t, err)
	if virt.DomainState(state) == virt.DomainRunning && persistent == 1 {
		return "running"
	} else if virt.DomainState(state) == virt.DomainShutoff {
		return "stopped"
	}
	return fmt.Sprintf("state %d, persistent %d", state, persistent)
}

// Launches counts the QEMU processes that the daemon has started for a guest: one for
// each boot, and one for each attempt to move it here.
func (d *Daemon) Launches(name string) int {
	log, _ := os.ReadFile(filepath.Join(d.Dir, "cache/libvirt/qemu/log", name+".log"))
	return bytes.Count(log, []byte("starting up libvirt version"))
}
