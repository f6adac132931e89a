package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

// cost is what a whole process used, start-up and reading included.
type cost struct {
	cpu    float64 // user and system seconds
	peakMB float64 // NaN where the system does not say
}

// execute runs a command to its end. Its error holds what the command complained of.
func execute(ctx context.Context, stdout io.Writer, command ...string) (cost, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	if err := cmd.Run(); err != nil {
		return cost{}, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	state := cmd.ProcessState
	return cost{cpu: (state.UserTime() + state.SystemTime()).Seconds(), peakMB: peakBytes(state) / 1e6}, nil
}

// measure runs a command several times and decodes the JSON that it prints, unless
// result is nil. It returns the median CPU time and the highest peak of memory.
func measure(ctx context.Context, runs int, result any, command ...string) (cost, error) {
	fmt.Fprintln(os.Stderr, "running", filepath.Base(command[0]), command[1:])
	var stdout bytes.Buffer
	var output io.Writer
	if result != nil {
		output = &stdout
	}
	var peak float64
	costs := make([]cost, runs)
	for i := range costs {
		stdout.Reset()
		var err error
		if costs[i], err = execute(ctx, output, command...); err != nil {
			return cost{}, err
		}
		peak = max(peak, costs[i].peakMB)
	}
	if err := json.Unmarshal(stdout.Bytes(), result); result != nil && err != nil {
		return cost{}, fmt.Errorf("the output of %s: %w", command[0], err)
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.cpu, b.cpu) })
	return cost{cpu: costs[runs/2].cpu, peakMB: peak}, nil
}

// program returns where to build a program of the given name.
func (b *bench) program(name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(b.scratch, name)
}

func (b *bench) buildTonnage(ctx context.Context) (string, error) {
	path := b.program("tonnage")
	_, err := execute(ctx, nil, "go", "build", "-o", path, "github.com/tonnage/tonnage/cmd/tonnage")
	return path, err
}

// generate runs one of the shared generators, and returns the file that holds
// its output. The output stays out of this process's memory, because Linux
// counts that into the peak of every process started afterwards.
func (b *bench) generate(ctx context.Context, tool string, args ...string) (string, error) {
	file, err := os.CreateTemp(b.scratch, "*.csv")
	if err != nil {
		return "", err
	}
	_, err = execute(ctx, file, append([]string{"python3", filepath.Join(b.shared, "tools", tool)}, args...)...)
	return file.Name(), cmp.Or(err, file.Close())
}
