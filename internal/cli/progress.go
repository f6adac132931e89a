package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// quietStart is how long work goes on before its progress is worth showing.
const quietStart = 300 * time.Millisecond

// progress shows on one line how far some parallel jobs have come.
type progress struct {
	out   io.Writer
	label string
	from  time.Time

	mu    sync.Mutex
	done  []float64
	shown string
}

// newProgress returns nil, which shows nothing, unless out is a terminal.
func newProgress(out io.Writer, label string, jobs int) *progress {
	if file, ok := out.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return &progress{out: out, label: label, from: time.Now().Add(quietStart), done: make([]float64, jobs)}
}

// reporter returns the function that a job calls with its share done.
func (p *progress) reporter(job int) func(float64) {
	if p == nil {
		return nil
	}
	return func(done float64) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.done[job] = done
		sum := 0.0
		for _, share := range p.done {
			sum += share
		}
		line := fmt.Sprintf("%s %3.0f%%", p.label, 100*sum/float64(len(p.done)))
		if line != p.shown && time.Now().After(p.from) {
			p.shown = line
			fmt.Fprint(p.out, "\r", line)
		}
	}
}

// clear wipes the line, once all jobs have ended.
func (p *progress) clear() {
	if p != nil && p.shown != "" {
		fmt.Fprintf(p.out, "\r%*s\r", len(p.shown), "")
	}
}
