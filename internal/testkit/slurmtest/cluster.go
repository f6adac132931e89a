//go:build linux

// Package slurmtest runs a real, unprivileged Slurm of one node on loopback.
package slurmtest

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

const nobody = 65534

// The node claims more CPUs than it has, so that short tasks do not wait for each other.
const settings = `ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$controller
SlurmdPort=$node
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthType=auth/munge
AuthInfo=socket=$dir/munge.sock
CredType=cred/munge
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/controller.pid
SlurmdPidFile=$dir/node.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MaxArraySize=$size
NodeName=$host NodeAddr=127.0.0.1 CPUs=8 State=UNKNOWN
PartitionName=all Nodes=$host Default=YES State=UP
`

// Cluster is a running Slurm. Its user owns Dir.
type Cluster struct {
	Dir string
	t   testing.TB
}

// Start runs the daemons until the test ends. Under root they run as nobody.
func Start(t testing.TB, maxArraySize int) *Cluster {
	t.Helper()
	for _, program := range []string{"/usr/sbin/munged", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "sbatch"} {
		testenv.Program(t, program)
	}
	host := loopbackName(t)
	// A test's own folder has too long a name to hold sockets.
	dir, err := os.MkdirTemp("", "slurm")
	c := &Cluster{dir, t}
	c.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	c.must(os.Chmod(dir, 0o755))
	c.giveAway(dir)
	c.Output("mkdir", "state", "spool")
	ports := c.freePorts(2)
	values := map[string]any{
		"host": host, "dir": dir, "size": maxArraySize, "controller": ports[0], "node": ports[1],
		"user": strings.TrimSpace(c.Output("id", "-un")),
	}
	c.WriteFile("slurm.conf", []byte(os.Expand(settings, func(name string) string { return fmt.Sprint(values[name]) })))
	c.WriteFile("munge.key", []byte(rand.Text()+rand.Text()))
	c.daemon("munged", "-F", "--socket="+dir+"/munge.sock", "--key-file="+dir+"/munge.key",
		"--pid-file="+dir+"/munged.pid", "--seed-file="+dir+"/seed", "--log-file="+dir+"/munged.own")
	c.Await("munge's socket", func() bool { _, err := os.Stat(dir + "/munge.sock"); return err == nil })
	c.daemon("slurmctld", "-D")
	c.daemon("slurmd", "-D")
	c.Await("an idle node", func() bool {
		out, _ := c.Command("sinfo", "--noheader", "--format=%T").Output()
		return string(out) == "idle\n"
	})
	return c
}

// loopbackName returns the host's short name. The daemons listen at its address.
func loopbackName(t testing.TB) string {
	name, _ := os.Hostname()
	addresses, err := net.LookupIP(name)
	if err != nil || slices.ContainsFunc(addresses, func(ip net.IP) bool { return ip.To4() != nil && !ip.Equal(net.IPv4(127, 0, 0, 1)) }) {
		testenv.Missing(t, "the host's name must resolve to 127.0.0.1, or Slurm would listen elsewhere")
	}
	short, _, _ := strings.Cut(name, ".")
	return short
}

func (c *Cluster) freePorts(n int) (ports []int) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		c.must(err)
		defer func() { _ = listener.Close() }()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

func (c *Cluster) daemon(name string, args ...string) {
	log, err := os.Create(filepath.Join(c.Dir, name+".log"))
	c.must(err)
	cmd := c.Command("/usr/sbin/"+name, args...)
	cmd.Stdout, cmd.Stderr = log, log
	c.must(cmd.Start())
	c.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = log.Close()
		if said, _ := os.ReadFile(log.Name()); c.t.Failed() {
			c.t.Logf("%s said:\n%s", name, said[max(len(said)-1500, 0):])
		}
	})
}

// Command returns a command of the cluster's user, which knows no other Slurm.
func (c *Cluster) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = c.Dir, []string{"PATH=/usr/sbin:/usr/bin:/bin", "HOME=" + c.Dir, "SLURM_CONF=" + c.Dir + "/slurm.conf"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

// Output runs a command, which must succeed, and returns all that it prints.
func (c *Cluster) Output(program string, args ...string) string {
	c.t.Helper()
	out, err := c.Command(program, args...).CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// WriteFile makes a file that the cluster's user owns and may run, and returns its path.
func (c *Cluster) WriteFile(name string, content []byte) string {
	path := filepath.Join(c.Dir, name)
	c.must(os.WriteFile(path, content, 0o700))
	c.giveAway(path)
	return path
}

func (c *Cluster) giveAway(path string) {
	if os.Geteuid() == 0 {
		c.must(os.Chown(path, nobody, nobody))
	}
}

// Await waits until done reports true, and fails the test if it never does.
func (c *Cluster) Await(what string, done func() bool) {
	c.t.Helper()
	for start := time.Now(); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
