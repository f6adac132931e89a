package cli

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts gives scripts "tonnage CODE ARGS...", which expects that exit code.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"tonnage": func(ts *testscript.TestScript, _ bool, args []string) {
				if code := Run(t.Context(), args[1:], ts.Stdout(), ts.Stderr()); strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
		},
	})
}

func TestInterruptedRunKeepsItsFigures(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var stdout, stderr strings.Builder
	out := t.TempDir()
	code := Run(ctx, []string{"simulate", "../../examples/tasks.yaml", "--out", out}, &stdout, &stderr)
	summary, _ := os.ReadFile(filepath.Join(out, "summary.json"))
	if code != 1 || !strings.Contains(stdout.String(), "interrupted after") || !strings.Contains(string(summary), `"interrupted": true`) {
		t.Errorf("exit code %d\n%s%s%s", code, &stdout, &stderr, summary)
	}
}
