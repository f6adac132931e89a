package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts gives scripts "tonnage CODE ARGS...", which expects that exit code.
func TestScripts(t *testing.T) {
	t.Parallel()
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

// runInterrupted runs a command after Ctrl-C. Its clock stands still while it works,
// so it gets as far as it would on a machine of any speed.
func runInterrupted(t *testing.T, args []string, stdout, stderr io.Writer) (code int) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		code = Run(ctx, args, stdout, stderr)
	})
	return code
}

func TestInterruptedRunKeepsItsFigures(t *testing.T) {
	var stdout, stderr strings.Builder
	out := t.TempDir()
	code := runInterrupted(t, []string{"simulate", "../../examples/tasks.yaml", "--out", out}, &stdout, &stderr)
	summary, _ := os.ReadFile(filepath.Join(out, "summary.json"))
	if code != 1 || !strings.Contains(stdout.String(), "interrupted after") || !strings.Contains(string(summary), `"interrupted": true`) {
		t.Errorf("exit code %d\n%s%s%s", code, &stdout, &stderr, summary)
	}
}
