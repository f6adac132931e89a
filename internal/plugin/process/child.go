package process

import (
	"bufio"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tonnage/tonnage/internal/plugin/spec"
	"github.com/tonnage/tonnage/internal/printable"
)

const (
	// grace is how long a program has to save its work once its input has ended.
	grace = 5 * time.Second
	// lastWords is how long a program that is out of time has to say where it was.
	lastWords = time.Second
	maxLine   = 1 << 20
)

//go:embed host.py
var host string

// The host comes in a variable, to keep the list of processes readable. Python would
// also import from the working folder, which the user has not chosen to trust.
const bootstrap = `import sys; sys.path[:] = filter(None, sys.path); import os; exec(compile(os.environ.pop("TONNAGE_HOST"), "<tonnage>", "exec"))`

// withheld reports whether an entry of the environment is one by which tonnage may reach a cluster.
// That is any of its own, so that a new driver's cannot be forgotten.
func withheld(entry string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
	return strings.HasPrefix(name, "TONNAGE_") && name != "TONNAGE_PYTHON" || name == "KUBECONFIG" || name == "SSH_AUTH_SOCK"
}

// children holds each *child that runs.
var children sync.Map

// KillAll kills every program, for a process that is about to exit.
func KillAll() {
	for c := range children.Range {
		c.(*child).kill()
	}
}

// child is one process, which leads a group of its own.
type child struct {
	cmd     *exec.Cmd
	in, out *os.File
	lines   *bufio.Scanner
	exited  chan struct{}
	expired atomic.Bool
}

func command(file spec.File) *exec.Cmd {
	env := slices.DeleteFunc(os.Environ(), withheld)
	if file.Language == spec.Python {
		cmd := exec.Command(cmp.Or(os.Getenv("TONNAGE_PYTHON"), "python3"), "-u", "-c", bootstrap, file.Path)
		// The order of a set of strings must not differ from run to run.
		cmd.Env = append(env, "TONNAGE_HOST="+host, "PYTHONHASHSEED=0")
		return cmd
	}
	cmd := exec.Command(file.Path)
	cmd.Env = env
	return cmd
}

func start(file spec.File) (*child, error) {
	cmd := command(file)
	stdin, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer stdout.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &printable.Writer{To: os.Stderr}
	// A process that it started may hold standard error open.
	cmd.SysProcAttr, cmd.WaitDelay = ownGroup(), 200*time.Millisecond
	if err := cmd.Start(); err != nil {
		if file.Language == spec.Python {
			err = fmt.Errorf("%w; install Python 3.9 or later, or name its interpreter in TONNAGE_PYTHON", err)
		} else if errors.Is(err, os.ErrPermission) {
			err = fmt.Errorf("%w; make it executable with chmod +x", err)
		}
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	c := &child{cmd: cmd, in: in, out: out, lines: bufio.NewScanner(out), exited: make(chan struct{})}
	c.lines.Buffer(nil, maxLine)
	children.Store(c, nil)
	untie := tie(cmd.Process)
	go func() {
		_ = cmd.Wait() // exchange reports the status.
		killGroup(cmd.Process)
		untie()
		children.Delete(c)
		close(c.exited)
	}()
	return c, nil
}

// exchange writes a line and reads one.
func (c *child) exchange(line []byte) ([]byte, error) {
	// If the program has ended, what it wrote before says more than the broken pipe.
	_, _ = c.in.Write(append(line, '\n'))
	if c.lines.Scan() {
		return c.lines.Bytes(), nil
	}
	if errors.Is(c.lines.Err(), bufio.ErrTooLong) {
		c.kill()
		return nil, fmt.Errorf("it wrote a line of more than %d MiB", maxLine>>20)
	}
	c.end(lastWords)
	return nil, fmt.Errorf("it ended without an answer (%v)", c.cmd.ProcessState)
}

// expire ends a call that is out of time.
func (c *child) expire() {
	c.expired.Store(true)
	_ = c.cmd.Process.Signal(os.Interrupt) // Where there is no such signal, there is no traceback.
	c.end(lastWords)
}

func (c *child) kill() {
	select {
	case <-c.exited:
	default:
		killGroup(c.cmd.Process)
	}
}

// end closes the program's input, and returns when it has exited or been killed.
func (c *child) end(patience time.Duration) {
	_ = c.in.Close()
	defer time.AfterFunc(patience, c.kill).Stop()
	<-c.exited
	// Its last line may still be unread.
	if c.expired.Load() {
		time.AfterFunc(lastWords, func() { _ = c.out.Close() })
	} else {
		_ = c.out.Close()
	}
}
