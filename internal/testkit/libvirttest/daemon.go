//go:build linux

// Package libvirttest runs real, unprivileged libvirt daemons with emulated guests.
package libvirttest

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

const (
	nobody   = 65534
	patience = 2 * time.Minute
	// Debian installs the daemon outside an ordinary user's PATH.
	libvirtd = "/usr/sbin/libvirtd"
	qemuConf = "stdio_handler = \"file\"\nsecurity_driver = \"none\"\ncgroup_controllers = [ ]\nnamespaces = [ ]\n"
)

// Daemon is a libvirt daemon with a folder and a socket of its own.
type Daemon struct {
	URI string
	Dir string
	// Conn is nil while the daemon is stopped.
	Conn *virt.Libvirt

	process *exec.Cmd
}

// Pair starts two daemons, which end with the test, as do their guests. Under root
// they run as nobody, who cannot open KVM.
func Pair(t testing.TB) (a, b *Daemon) {
	t.Helper()
	testenv.Program(t, libvirtd)
	testenv.Program(t, "qemu-system-x86_64")
	must(t, adoptGuests())
	a, b = prepare(t), prepare(t)
	a.Start(t)
	b.Start(t)
	return a, b
}

func prepare(t testing.TB) *Daemon {
	// A test's own folder has too long a name to hold sockets.
	dir, err := os.MkdirTemp("", "lv")
	must(t, err)
	d := &Daemon{Dir: dir, URI: "qemu+unix:///session?socket=" + dir + "/run/libvirt/libvirt-sock"}
	t.Cleanup(func() {
		d.Stop()
		d.killGuests()
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	for _, folder := range []string{"", "run", "cfg", "cfg/libvirt", "cache", "data"} {
		must(t, os.MkdirAll(filepath.Join(dir, folder), 0o700))
		giveAway(t, filepath.Join(dir, folder))
	}
	// libvirt refuses to migrate between hosts of one UUID.
	var uuid [16]byte
	_, _ = rand.Read(uuid[:])
	d.WriteFile(t, "cfg/libvirt/libvirtd.conf", fmt.Appendf(nil, "host_uuid = \"%x\"\n", uuid))
	d.WriteFile(t, "cfg/libvirt/qemu.conf", []byte(qemuConf))
	return d
}

// WriteFile makes a file that the daemon owns, and returns its path.
func (d *Daemon) WriteFile(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(d.Dir, name)
	must(t, os.WriteFile(path, content, 0o600))
	giveAway(t, path)
	return path
}

func giveAway(t testing.TB, path string) {
	if os.Geteuid() == 0 {
		must(t, os.Chown(path, nobody, nobody))
	}
}

// Start runs a stopped daemon, which finds its guests again.
func (d *Daemon) Start(t testing.TB) {
	t.Helper()
	log, err := os.Create(filepath.Join(d.Dir, "log"))
	must(t, err)
	defer func() { _ = log.Close() }()
	command := exec.Command(libvirtd)
	command.Dir, command.Stderr = d.Dir, log
	command.Env = []string{
		"PATH=/usr/sbin:/usr/bin", "HOME=" + d.Dir, "XDG_RUNTIME_DIR=" + d.Dir + "/run",
		"XDG_CONFIG_HOME=" + d.Dir + "/cfg", "XDG_CACHE_HOME=" + d.Dir + "/cache", "XDG_DATA_HOME=" + d.Dir + "/data",
	}
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	must(t, command.Start())
	d.process = command
	uri, err := url.Parse(d.URI)
	must(t, err)
	for deadline := time.Now().Add(patience / 4); ; time.Sleep(50 * time.Millisecond) {
		if d.Conn, err = virt.ConnectToURI(uri); err == nil {
			return
		}
		if time.Now().After(deadline) {
			said, _ := os.ReadFile(log.Name())
			t.Fatalf("libvirtd did not start: %v\n%s", err, said)
		}
	}
}

// Stop kills the daemon. Its guests run on.
func (d *Daemon) Stop() {
	if d.process != nil {
		_ = d.process.Process.Kill()
		_ = d.process.Wait()
		d.process, d.Conn = nil, nil
	}
}

func (d *Daemon) killGuests() {
	guests, _ := filepath.Glob(d.Dir + "/run/libvirt/qemu/run/*.pid")
	probes, _ := filepath.Glob(d.Dir + "/cfg/libvirt/qemu/lib/qmp-*/qmp.pid")
	for _, file := range append(guests, probes...) {
		text, _ := os.ReadFile(file)
		pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		// The number may since have gone to a process that is not ours.
		if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(command), d.Dir+"/") {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// Await waits until done reports true, and fails the test if it never does.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
