package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// cost is what a whole process used, start-up and reading included.
type cost struct {
	cpu    float64 // user and system seconds
	wall   float64 // seconds
	peakMB float64 // NaN where the system does not say
}

// try runs a command to its end. Its error holds what the command complained of.
func (b *bench) try(stdout io.Writer, command ...string) (cost, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(b.ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	start := time.Now()
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return costOf(cmd.ProcessState, start), err
}

// costOf is zero for a process that never started.
func costOf(state *os.ProcessState, start time.Time) cost {
	if state == nil {
		return cost{}
	}
	return cost{cpu: (state.UserTime() + state.SystemTime()).Seconds(), wall: time.Since(start).Seconds(), peakMB: peakBytes(state) / 1e6}
}

// exits runs tonnage, which must end with a code that is not 0.
func (b *bench) exits(code int, args ...string) cost {
	used, err := b.try(nil, append([]string{b.tonnage}, args...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != code {
		b.must(errors.Join(fmt.Errorf("%v should exit with %d", args, code), err))
	}
	return used
}

// execute runs a command that must succeed.
func (b *bench) execute(stdout io.Writer, command ...string) cost {
	used, err := b.try(stdout, command...)
	b.must(err)
	return used
}

// measure runs a command several times and decodes the JSON that it prints, unless
// result is nil. It returns the median times and the highest peak of memory.
func (b *bench) measure(runs int, result any, command ...string) cost {
	fmt.Fprintln(os.Stderr, "running", filepath.Base(command[0]), command[1:])
	var stdout bytes.Buffer
	var output io.Writer
	if result != nil {
		output = &stdout
	}
	var peak float64
	var seconds, walls []float64
	for range runs {
		stdout.Reset()
		used := b.execute(output, command...)
		seconds, walls, peak = append(seconds, used.cpu), append(walls, used.wall), max(peak, used.peakMB)
	}
	if err := json.Unmarshal(stdout.Bytes(), result); result != nil && err != nil {
		b.must(fmt.Errorf("the output of %s: %w", command[0], err))
	}
	slices.Sort(seconds)
	slices.Sort(walls)
	return cost{cpu: seconds[runs/2], wall: walls[runs/2], peakMB: peak}
}

// run measures tonnage, which it asks for JSON.
func (b *bench) run(runs int, result any, args ...string) cost {
	return b.measure(runs, result, slices.Concat([]string{b.tonnage}, args, []string{"--json"})...)
}

// program returns where to build a program of the given name.
func (b *bench) program(name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(b.scratch, name)
}

// generate runs one of the shared generators, and returns the file that holds
// its output. The output stays out of this process's memory, because Linux
// counts that into the peak of every process started afterwards.
func (b *bench) generate(tool, args string) string {
	file, err := os.CreateTemp(b.scratch, "*.csv")
	b.must(err)
	b.execute(file, append([]string{"python3", b.sharedFile("tools/" + tool)}, strings.Fields(args)...)...)
	b.must(file.Close())
	return file.Name()
}
