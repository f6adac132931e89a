//go:build linux

package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/testkit/libvirttest"
)

func TestLibvirtDrainSurvivesAKill(t *testing.T) {
	a, b := libvirttest.Pair(t)
	dir := t.TempDir()
	program := filepath.Join(dir, "tonnage")
	if out, err := exec.Command("go", "build", "-o", program, "../../cmd/tonnage").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	command := func(line string) *exec.Cmd {
		child := exec.CommandContext(t.Context(), program, strings.Fields(line)...)
		child.Dir = dir
		return child
	}
	run := func(line string) {
		t.Helper()
		out, err := command(line).CombinedOutput()
		t.Logf("tonnage %s\n%s", line, out)
		if err != nil {
			t.Fatal(err)
		}
	}
	site := fmt.Sprintf("version: 1\nlibvirt: {hosts: [{id: a, uri: %q}, {id: b, uri: %q}], tunnelled: true}\nall_hosts: {cpu: 4, memory: 1}\n", a.URI, b.URI)
	if err := os.WriteFile(filepath.Join(dir, "site.yaml"), []byte(site), 0o600); err != nil {
		t.Fatal(err)
	}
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

	run("snapshot " + a.URI + "," + b.URI + " --out by-uri.json")
	run("snapshot site.yaml --out now.json")
	run("plan now.json --drain a --out plan.json")
	const apply = "apply plan.json --to site.yaml --state state --parallel 1"
	run(apply)
	expect("without --yes", "a: running, 1 launched; b: undefined, 0 launched")

	first := command(apply + " --yes")
	first.Stderr = t.Output()
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	libvirttest.Await(t, "g2 to be in mid-move", func() bool { return a.Sending("g2") })
	if err := first.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = first.Wait() // It reports the signal.

	// The second run must meet the move still under way, so that is sped up only once it speaks of it.
	second := command(apply + " --yes")
	said, err := os.Create(filepath.Join(dir, "second.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = said.Close() }()
	second.Stdout, second.Stderr = said, said
	if err := second.Start(); err != nil {
		t.Fatal(err)
	}
	output := func() string {
		text, _ := os.ReadFile(said.Name())
		return string(text)
	}
	libvirttest.Await(t, "the second run to reach g2", func() bool { return strings.Contains(output(), "g2") })
	if !a.Sending("g2") {
		t.Fatalf("the move of g2 did not last until the second run:\n%s", output())
	}
	release()
	err = second.Wait()
	t.Log(output())
	if err != nil {
		t.Fatal(err)
	}
	const drained = "a: undefined, 1 launched; b: running, 1 launched"
	expect("after the second run", drained)
	run(apply + " --yes")
	expect("after a third run", drained)
}
