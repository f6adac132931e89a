package main

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestBuiltBinaryNeedsNoCheckout(t *testing.T) {
	binary, empty := filepath.Join(t.TempDir(), "tonnage.exe"), t.TempDir()
	run := func(folder, want, program string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = folder
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Fatalf("%v: %v; want %q in:\n%s", args, err, want, out)
		}
	}
	run(".", "", "go", "build", "-o", binary, "-ldflags", "-s -w -X github.com/tonnage/tonnage/internal/cli.release=v9.8.7")
	run(empty, "tonnage v9.8.7", binary, "version")
	run(empty, "tonnage compare scenario.yaml", binary, "init")
	run(empty, "lr-mmt", binary, "compare", "scenario.yaml")
	if runtime.GOOS != "linux" {
		return
	}
	// Starlark's 4 GiB would be refused under the first limit, and leave too little under the others.
	for _, kB := range []string{"3000000", "5600000", "5800000"} {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -v $1 && exec "$0" simulate scenario.yaml`, binary, kB)
		cmd.Dir = empty
		if out, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(out), "Starlark") {
			t.Errorf("under ulimit -v %s: %v\n%s", kB, err, out)
		}
	}
}
