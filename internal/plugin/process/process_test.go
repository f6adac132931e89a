package process_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tonnage/tonnage/internal/plugin/process"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

func python(t *testing.T, source, settings string) *process.Program {
	t.Helper()
	testenv.Python(t)
	path := filepath.Join(t.TempDir(), "mine.py")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := process.Python(path+settings, process.Hello{Seed: 7, Function: "act", Parameters: []string{"values"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func TestCallsKeepStateAndTakeSettings(t *testing.T) {
	p := python(t, `import os
from tonnage.policy import setting
SCALE, seen = setting("scale", 1.0), []
def act(values):
    os.write(1, b" ")
    print()
    seen.extend(values)
    return SCALE * sum(seen)
`, ":scale=50%")
	for _, want := range []float64{1.5, 3} {
		var got float64
		if err := p.Call(&got, []int{1, 2}); err != nil || got != want {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestCredentialsAreWithheldAndDrawsAreSeeded(t *testing.T) {
	for _, name := range []string{"TONNAGE_PROXMOX_TOKEN", "TONNAGE_VSPHERE_LOGIN", "KUBECONFIG", "OMP_NUM_THREADS"} {
		t.Setenv(name, "1234567")
	}
	var names []string
	var seeded bool
	p := python(t, `import os, random
def act(values):
    return [k for k, v in os.environ.items() if v == values] if values else random.random() == random.Random(7).random()
`, "")
	if err := errors.Join(p.Call(&names, "1234567"), p.Call(&seeded, "")); err != nil || !seeded || !slices.Equal(names, []string{"OMP_NUM_THREADS"}) {
		t.Errorf("it sees %v; seeded is %v; %v", names, seeded, err)
	}
}
