package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/printable"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/folder"
)

// quietStart is how long a command goes on before its progress is worth showing.
const quietStart = 300 * time.Millisecond

// terminal is the [app.Front] of a command. It writes to standard error.
type terminal struct {
	cmd   *cobra.Command
	began time.Time

	mu sync.Mutex
	// done holds each job's share, and meter the line of progress on show.
	done   map[int]float64
	meter  string
	closed bool
}

func newTerminal(cmd *cobra.Command) *terminal {
	return &terminal{cmd: cmd, began: time.Now(), done: map[int]float64{}}
}

func (t *terminal) Warn(warnings ...string) {
	for _, warning := range warnings {
		t.Log("warning: " + warning)
	}
}

func (t *terminal) Note(text string) { t.Log("note: " + text) }

func (t *terminal) Log(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.wipe(); !t.closed {
		fmt.Fprintln(t.cmd.ErrOrStderr(), printable.Line(line))
	}
}

func (t *terminal) Progress(doing string, job, jobs int) func(float64) {
	out, ok := t.raw().(*os.File)
	if !ok || !term.IsTerminal(int(out.Fd())) {
		return nil
	}
	return func(done float64) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.done[job] = done
		sum := 0.0
		for i := range jobs {
			sum += t.done[i]
		}
		line := fmt.Sprintf("%s %3.0f%%", doing, 100*sum/float64(jobs))
		if line != t.meter && !t.closed && time.Since(t.began) > quietStart {
			t.meter = line
			fmt.Fprint(out, "\r", line)
		}
	}
}

// CheckOutputs also makes the --out folder, which is how a wrong one is found.
func (t *terminal) CheckOutputs(results report.Files, inputs func() []string) error {
	if err := protect(t.cmd, results, inputs); err != nil || results == nil || flagText(t.cmd, "out") == "" {
		return err
	}
	out := flagText(t.cmd, "out")
	err := folder.Inspect(out, func() error {
		old, err := results.Replaces(out)
		return cmp.Or(err, protect(t.cmd, old, inputs))
	})
	if err != nil && !fault.IsInput(err) {
		return fault.Inputf("--out: %w", err)
	}
	return err
}

// close silences the work that an interruption left behind.
func (t *terminal) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wipe()
	t.closed = true
}

// raw is standard error without its escaping, for the line of progress.
func (t *terminal) raw() io.Writer {
	if w, ok := t.cmd.ErrOrStderr().(*printable.Writer); ok {
		return w.To
	}
	return t.cmd.ErrOrStderr()
}

func (t *terminal) wipe() {
	if t.meter != "" {
		fmt.Fprintf(t.raw(), "\r%*s\r", len(t.meter), "")
		t.meter = ""
	}
}
