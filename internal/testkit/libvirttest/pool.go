//go:build linux

package libvirttest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Pool is the name of the pool that [Daemon.AddPool] starts, and of its folder.
const Pool = "images"

// AddPool gives the daemon a local pool in its own folder.
func (d *Daemon) AddPool(t testing.TB) {
	t.Helper()
	folder := filepath.Join(d.Dir, Pool)
	must(t, os.Mkdir(folder, 0o700))
	giveAway(t, folder)
	pool, err := d.Conn.StoragePoolDefineXML(fmt.Sprintf(`<pool type='dir'><name>%s</name><target><path>%s</path></target></pool>`, Pool, folder), 0)
	must(t, err)
	must(t, d.Conn.StoragePoolCreate(pool, 0))
	must(t, d.Conn.StoragePoolSetAutostart(pool, 1))
}

// AddDisk puts an image in the pool, and returns the XML of a disk that uses it. It names the
// volume and not its path, which two daemons on one machine cannot share.
func (d *Daemon) AddDisk(t testing.TB, name, format, device string, content []byte) string {
	t.Helper()
	d.WriteFile(t, filepath.Join(Pool, name), content)
	pool, err := d.Conn.StoragePoolLookupByName(Pool)
	must(t, err)
	must(t, d.Conn.StoragePoolRefresh(pool, 0))
	return fmt.Sprintf(`<disk type='volume'><driver name='qemu' type='%s'/><source pool='%s' volume='%s'/><target dev='%s'/></disk>`, format, Pool, name, device)
}

// Volume returns what a file of the pool holds, or nil if there is none.
func (d *Daemon) Volume(name string) []byte {
	content, _ := os.ReadFile(filepath.Join(d.Dir, Pool, name))
	return content
}

// MigrateURI returns a socket on which the daemon can receive a guest.
func (d *Daemon) MigrateURI() string { return "unix://" + d.Dir + "/in.sock" }
