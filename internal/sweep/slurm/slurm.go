// Package slurm submits, follows and cancels job arrays through Slurm's own commands.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
)

// commandTimeout outlasts sbatch's own retries when the queue is full.
const commandTimeout = 5 * time.Minute

func run(ctx context.Context, input, program string, args ...string) (string, error) {
	ctx, stop := context.WithTimeout(ctx, commandTimeout)
	defer stop()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = strings.NewReader(input), &stderr, time.Second
	// A user's standing filters would hide tasks, which would then seem lost.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "SQUEUE_") || strings.HasPrefix(setting, "SCANCEL_")
	})
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%s is not on the PATH; run this where Slurm's commands are", program)
	} else if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}

// Limits holds how many tasks one array, and the whole queue, may have.
type Limits struct{ ArraySize, Jobs int }

// ReadLimits asks the controller for its limits.
func ReadLimits(ctx context.Context) (Limits, error) {
	config, err := run(ctx, "", "scontrol", "show", "config")
	if err != nil {
		return Limits{}, err
	}
	return parseLimits(config)
}

var limit = regexp.MustCompile(`\b(MaxArraySize|MaxJobCount|max_array_tasks) *= *(\d+)`)

func parseLimits(config string) (Limits, error) {
	found := map[string]int{}
	for _, match := range limit.FindAllStringSubmatch(config, -1) {
		found[match[1]], _ = strconv.Atoi(match[2])
	}
	limits := Limits{found["MaxArraySize"], found["MaxJobCount"]}
	if tasks := found["max_array_tasks"]; tasks > 0 {
		limits.ArraySize = min(limits.ArraySize, tasks)
	}
	if limits.ArraySize == 0 {
		return limits, errors.New("this Slurm takes no job arrays: scontrol shows no MaxArraySize above 0")
	}
	return limits, nil
}

// Array is a job array to submit.
type Array struct {
	// Name identifies the array, even to one who never heard its job id.
	Name string
	Size int
	// Folder is where the tasks start and keep their logs.
	Folder string
	// Command gets the task's index, from 0, as one more argument.
	Command []string
	Options []string
}

var reserved = regexp.MustCompile(`^(-[aJMW]|--(array|job-name|wrap|clusters?|wait|test-only)(=|$))`)

// CheckOptions refuses options of sbatch under which an array could not be followed.
func CheckOptions(options []string) error {
	for _, option := range options {
		name, _, _ := strings.Cut(option, "=")
		if !strings.HasPrefix(option, "-") || strings.Contains(name, " ") {
			return fault.Inputf("--sbatch %q: give one option with its value, such as --time=30", option)
		}
		if reserved.MatchString(option) {
			return fault.Inputf("--sbatch %q: tonnage could not follow its jobs with that option", option)
		}
	}
	return nil
}

func script(command []string) string {
	text := "#!/bin/sh\nexec"
	for _, word := range command {
		text += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return text + ` "$SLURM_ARRAY_TASK_ID"` + "\n"
}

// Submit queues an array and returns its job id.
func Submit(ctx context.Context, a Array) (string, error) {
	// Slurm reads the whole path of a log as a pattern, even the working folder's part.
	if strings.Contains(a.Folder, `\`) {
		return "", fault.Inputf("Slurm cannot keep logs in %s, because of the backslash", a.Folder)
	}
	log := strings.ReplaceAll(a.Folder, "%", "%%") + "/" + a.Name + "_%a.log"
	// Of two like options, sbatch takes the later.
	args := slices.Concat([]string{"--output=" + log}, a.Options,
		[]string{"--parsable", "--chdir=" + a.Folder, "--job-name=" + a.Name, fmt.Sprintf("--array=0-%d", a.Size-1)})
	out, err := run(ctx, script(a.Command), "sbatch", args...)
	id, _, _ := strings.Cut(strings.TrimSpace(out), ";")
	return id, err
}

// Task is one task of a named array.
type Task struct {
	Array string
	Index int
}

// Log returns the name of the task's output, in its array's folder.
func (t Task) Log() string { return fmt.Sprintf("%s_%d.log", t.Array, t.Index) }

// State is a job state as squeue spells it, or empty for a task that Slurm has forgotten.
type State string

// Ended reports whether the task will run no more.
func (s State) Ended() bool {
	switch s {
	case "", "BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT":
		return true
	}
	return false
}

// String implements [fmt.Stringer].
func (s State) String() string {
	if s == "" {
		return "gone from the queue"
	}
	return string(s)
}

// States returns the state of each of this user's array tasks.
func States(ctx context.Context) (map[Task]State, error) {
	out, err := run(ctx, "", "squeue", "--me", "--all", "--noheader", "--array", "--states=all", "--format=%K %T %j")
	states := map[Task]State{}
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) == 3 {
			if index, err := strconv.Atoi(fields[0]); err == nil {
				states[Task{fields[2], index}] = State(fields[1])
			}
		}
	}
	return states, err
}

// Cancel ends what is left of this user's array of that name.
func Cancel(ctx context.Context, name string) error {
	_, err := run(ctx, "", "scancel", "--user="+strconv.Itoa(os.Getuid()), "--name="+name)
	return err
}
