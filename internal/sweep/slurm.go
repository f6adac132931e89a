package sweep

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/sweep/slurm"
)

const (
	// maxAttempts lets a run outlast two failed or preempted nodes.
	maxAttempts = 3
	// maxPollFailures is how many times in a row squeue may fail.
	maxPollFailures = 10
	// maxBatch keeps short the file that every task reads.
	maxBatch = 1000
	// Polling starts fast for short sweeps, and slows down to spare the controller.
	firstPoll, lastPoll = 500 * time.Millisecond, 30 * time.Second
)

// Slurm says how to submit runs.
type Slurm struct {
	// Worker is a command that calls [Work] with two further arguments: the batch and the index.
	Worker []string
	// Options go to sbatch.
	Options []string
	// Log is told of each submission and loss.
	Log func(message string)
}

// A submission follows the runs of one folder through the queue.
type submission struct {
	Slurm
	folder *Folder
	limits slurm.Limits
	// queued holds the task of each run that is in Slurm's hands.
	queued map[int]slurm.Task
	// missing holds the runs whose task had ended, at the last look, with no result.
	missing  map[int]bool
	attempts map[int]int
}

// RunOnSlurm does the unfinished runs as job arrays, and adopts those that an
// earlier call left in the queue. If ctx ends first, it cancels them.
func (f *Folder) RunOnSlurm(ctx context.Context, how Slurm) error {
	if err := slurm.CheckOptions(how.Options); err != nil || len(f.Unfinished()) == 0 {
		return err
	}
	c := submission{Slurm: how, folder: f, queued: map[int]slurm.Task{}, missing: map[int]bool{}, attempts: map[int]int{}}
	err := c.follow(ctx)
	if ctx.Err() != nil {
		return errors.Join(ctx.Err(), c.cancel(context.WithoutCancel(ctx)))
	}
	if err != nil && len(c.queued) > 0 {
		return fmt.Errorf("%w\n%d runs stay in the queue; the same command picks them up", err, len(c.queued))
	}
	return err
}

func (c *submission) path(name string) string { return filepath.Join(c.folder.path, "slurm", name) }

func (c *submission) follow(ctx context.Context) (err error) {
	if c.limits, err = slurm.ReadLimits(ctx); err != nil {
		return err
	}
	if err := c.adopt(ctx); err != nil {
		return err
	}
	for wait, failures := firstPoll, 0; ; wait = min(wait*11/10, lastPoll) {
		todo := c.folder.Unfinished()
		if c.folder.report(len(todo)); len(todo) == 0 {
			return nil
		}
		if err := c.submit(ctx, todo); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait << failures):
		}
		// The queue is read before the results, or a run that ended between the two would seem lost.
		states, err := slurm.States(ctx)
		if err == nil {
			failures, err = 0, c.collect(states)
		} else if failures++; failures < maxPollFailures && ctx.Err() == nil {
			c.Log(err.Error())
			wait, err = firstPoll, nil
		}
		if err != nil {
			return err
		}
	}
}

// arrays returns the names of the job arrays that this folder has submitted.
func (c *submission) arrays() ([]string, error) {
	if err := os.MkdirAll(c.path(""), 0o777); err != nil {
		return nil, err
	}
	names, err := jsonFiles(c.path(""))
	for i, path := range names {
		names[i] = strings.TrimSuffix(filepath.Base(path), ".json")
	}
	return names, err
}

func (c *submission) adopt(ctx context.Context) error {
	states, err := slurm.States(ctx)
	if err != nil {
		return err
	}
	names, err := c.arrays()
	if err != nil {
		return err
	}
	for _, name := range names {
		b, err := readBatch(c.path(name + ".json"))
		if err != nil {
			return err
		}
		for k, r := range b.Runs {
			task := slurm.Task{Array: name, Index: k}
			if i, ok := c.folder.index[r.id()]; ok && c.folder.records[i] == nil && !states[task].Ended() {
				c.queued[i] = task
			}
		}
	}
	if len(c.queued) > 0 {
		c.Log(fmt.Sprintf("picked up %d runs that were already in the queue", len(c.queued)))
	}
	for _, i := range c.folder.Unfinished() { // some may have ended since the folder was opened
		if _, err := c.fetch(i); err != nil {
			return err
		}
	}
	return nil
}

// submit queues the runs that are not yet queued, while whole batches fit.
func (c *submission) submit(ctx context.Context, todo []int) error {
	todo = slices.DeleteFunc(todo, func(i int) bool { _, ok := c.queued[i]; return ok })
	room := max(c.limits.Jobs/2, 1) // the rest is left to other users
	for runs := range slices.Chunk(todo, min(c.limits.ArraySize, room, maxBatch)) {
		if len(c.queued)+len(runs) > room || ctx.Err() != nil {
			break
		}
		name, b := "tonnage-"+strings.ToLower(rand.Text()[:12]), batch{Version: version, Base: c.folder.sweep.inputs.base}
		for _, i := range runs {
			b.Runs = append(b.Runs, c.folder.sweep.runs[i])
		}
		// The name is on disk before Slurm hears it, so no kill can orphan a job.
		if err := writeJSON(c.path(name+".json"), b); err != nil {
			return err
		}
		id, err := slurm.Submit(ctx, slurm.Array{
			Name: name, Size: len(runs), Folder: c.path(""), Options: c.Options,
			Command: append(slices.Clip(c.Worker), c.path(name+".json")),
		})
		if err != nil {
			return err
		}
		for k, i := range runs {
			c.queued[i] = slurm.Task{Array: name, Index: k}
		}
		c.Log(fmt.Sprintf("submitted job %s, an array of %d", id, len(runs)))
	}
	return nil
}

// fetch takes a run's result if it has been written.
func (c *submission) fetch(i int) (found bool, err error) {
	r, err := readRecord(recordPath(c.folder.path, c.folder.sweep.runs[i]))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	delete(c.queued, i)
	return true, c.folder.accept(r)
}

func (c *submission) collect(states map[slurm.Task]slurm.State) error {
	for i, task := range c.queued {
		if !states[task].Ended() {
			continue
		}
		found, err := c.fetch(i)
		// A shared file system may show a file late, so a result gets a second look.
		if c.missing[i] = !c.missing[i]; err == nil && !found && !c.missing[i] {
			err = c.lose(i, task, states[task])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *submission) lose(i int, task slurm.Task, state slurm.State) error {
	run := c.folder.sweep.runs[i]
	delete(c.queued, i)
	c.Log(fmt.Sprintf("lost the run %q (%s); see %s", run, state, c.path(task.Log())))
	if c.attempts[i]++; c.attempts[i] < maxAttempts {
		return nil
	}
	c.folder.records[i] = failure(run, fmt.Sprintf("lost on Slurm %d times, the last as %s", maxAttempts, state))
	return writeJSON(recordPath(c.folder.path, run), c.folder.records[i])
}

func (c *submission) cancel(ctx context.Context) error {
	names, err := c.arrays()
	for _, name := range names {
		if err == nil {
			err = slurm.Cancel(ctx, name)
		}
	}
	return err
}
