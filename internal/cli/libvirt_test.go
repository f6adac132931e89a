//go:build linux

package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/testkit/libvirttest"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

// Under the name tonnage, the test binary is the command.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "tonnage" {
		os.Exit(Main())
	}
	testenv.Overlap(m)
}

// libvirtSite runs the command, in a folder of its own, against two real daemons.
type libvirtSite struct {
	t            *testing.T
	a, b         *libvirttest.Daemon
	dir, program string
}

func startLibvirtSite(t *testing.T) libvirtSite {
	s := libvirtSite{t: t, dir: t.TempDir()}
	s.a, s.b = libvirttest.Pair(t)
	s.program = filepath.Join(s.dir, "tonnage")
	self, err := os.Executable()
	if err := cmp.Or(err, os.Symlink(self, s.program)); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s libvirtSite) write(name, text string) {
	s.t.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o700); err != nil {
		s.t.Fatal(err)
	}
}

func (s libvirtSite) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(text)
}

func (s libvirtSite) command(line string) *exec.Cmd {
	child := exec.CommandContext(s.t.Context(), s.program, strings.Fields(line)...)
	child.Dir = s.dir
	return child
}

func (s libvirtSite) run(code int, line string) string {
	s.t.Helper()
	child := s.command(line)
	out, err := child.CombinedOutput()
	if s.t.Logf("tonnage %s\n%s", line, out); child.ProcessState.ExitCode() != code {
		s.t.Fatalf("got %v, want exit code %d", err, code)
	}
	return string(out)
}

// start runs a command in the background, and returns what it has said so far.
func (s libvirtSite) start(line string) (child *exec.Cmd, output func() string) {
	s.t.Helper()
	said, err := os.CreateTemp(s.dir, "log")
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = said.Close() }()
	child = s.command(line)
	child.Stdout, child.Stderr = said, said
	if err := child.Start(); err != nil {
		s.t.Fatal(err)
	}
	output = func() string { return s.read(filepath.Base(said.Name())) }
	s.t.Cleanup(func() { s.t.Logf("tonnage %s\n%s", line, output()) })
	return child, output
}

func (s libvirtSite) kill(child *exec.Cmd) {
	s.t.Helper()
	if err := child.Process.Kill(); err != nil {
		s.t.Fatal(err)
	}
	_ = child.Wait() // It reports the signal.
}

func TestLibvirtDrainSurvivesAKill(t *testing.T) {
	t.Parallel()
	s := startLibvirtSite(t)
	a, b := s.a, s.b
	s.write("site.yaml", fmt.Sprintf("version: 1\nlibvirt: {hosts: [{id: a, uri: %q}, {id: b, uri: %q}], tunnelled: true}\nall_hosts: {cpu: 4, memory: 1}\n", a.URI, b.URI))
	guests := []string{"g1", "g2", "g3"}
	a.Run(t, libvirttest.Guest{Name: "g1"})
	release := a.RunSlow(t, "g2")
	a.Run(t, libvirttest.Guest{Name: "g3"})
	expect := func(when, want string) {
		t.Helper()
		for _, name := range guests {
			got := fmt.Sprintf("a: %s, %d launched; b: %s, %d launched", a.State(t, name), a.Launches(name), b.State(t, name), b.Launches(name))
			if got != want {
				t.Errorf("%s, %s is %q, want %q", when, name, got, want)
			}
		}
	}

	s.run(0, "snapshot "+a.URI+","+b.URI+" --out by-uri.json")
	s.run(0, "snapshot site.yaml --out now.json")
	s.run(0, "plan now.json --drain a --out plan.json")
	const apply = "apply plan.json --to site.yaml --state state --parallel 1"
	s.run(0, apply)
	expect("without --yes", "a: running, 1 launched; b: undefined, 0 launched")

	first, _ := s.start(apply + " --yes")
	libvirttest.Await(t, "g2 to be in mid-move", func() bool { return a.Sending("g2") })
	s.kill(first)

	// The second run must meet the move still under way, so that is sped up only once it speaks of it.
	second, output := s.start(apply + " --yes")
	libvirttest.Await(t, "the second run to reach g2", func() bool { return strings.Contains(output(), "g2") })
	if !a.Sending("g2") {
		t.Fatalf("the move of g2 did not last until the second run:\n%s", output())
	}
	release()
	if err := second.Wait(); err != nil {
		t.Fatal(err)
	}
	const drained = "a: undefined, 1 launched; b: running, 1 launched"
	expect("after the second run", drained)
	s.run(0, apply+" --yes")
	expect("after a third run", drained)
}
