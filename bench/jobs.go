package main

import (
	"context"
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

var trainingTime = flag.Duration("train", 120*time.Second, "how long to train a model for generated sets; one for a log gets a quarter")

// lublinMaxWait is the --max-wait of the Lublin target that limits waits.
const lublinMaxWait = "100h"

// scheduled is what tonnage schedule reports.
type scheduled struct {
	Slowdown    float64 `json:"mean_slowdown"`
	Bounded     float64 `json:"mean_bounded_slowdown"`
	LongestWait float64 `json:"longest_wait"`
	Missed      float64 `json:"missed_share"`
}

// loss is the slowdown, or the percentage missed.
func (s scheduled) loss(goal string) float64 {
	if goal == "deadlines" {
		return 100 * s.Missed
	}
	return s.Slowdown
}

// jobRunner runs commands until one fails, and keeps that error.
type jobRunner struct {
	*bench
	trainFor time.Duration
	err      error
}

func (r *jobRunner) sets(ctx context.Context, arguments string) (path string) {
	if r.err == nil {
		path, r.err = r.generate(ctx, "gen_jobs.py", strings.Fields(arguments)...)
	}
	return path
}

func (r *jobRunner) schedule(ctx context.Context, args ...string) (result scheduled) {
	if r.err == nil {
		_, r.err = measure(ctx, 1, &result, append([]string{r.tonnage, "schedule", "--json"}, args...)...)
	}
	return result
}

// train returns the path of a model, which the next call replaces.
func (r *jobRunner) train(ctx context.Context, args ...string) string {
	model := filepath.Join(r.scratch, "model.json")
	if r.err == nil {
		_, r.err = measure(ctx, 1, nil, append([]string{r.tonnage, "train", "--json", "--time", r.trainFor.String(), "--out", model}, args...)...)
	}
	return model
}

func jobsSuite(ctx context.Context, b *bench) error {
	r := &jobRunner{bench: b, trainFor: *trainingTime}
	for _, c := range []struct {
		sets, training, goal string
		target               float64
	}{
		{"2 0.7 1000 50", "100 0.7 3000 50", "slowdown", 1.40},
		{"2 1.1 1000 50", "100 1.1 3000 50", "slowdown", 1.52},
		{"2 0.7 1000 50", "100 0.7 3000 50", "deadlines", 3.0},
		{"2 1.1 1000 50", "100 1.1 3000 50", "deadlines", 4.8},
		{"3 0.7 30 1000", "101 0.7 150 1000", "slowdown", 2.00},
		{"3 0.7 30 1000", "101 0.7 150 1000", "deadlines", 6.9},
	} {
		jobs, name := r.sets(ctx, c.sets), c.sets+", "+c.goal
		loss := func(args ...string) float64 {
			result := r.schedule(ctx, append(args, jobs, "--goal", c.goal)...)
			return result.loss(c.goal)
		}
		sjf, edf, builtIn := loss("--policy", "sjf"), loss("--policy", "edf"), loss()
		trained := loss("--model", r.train(ctx, r.sets(ctx, c.training), "--goal", c.goal))
		if r.err != nil {
			return r.err
		}
		b.note(name+": sjf, edf", "%.4g, %.4g", sjf, edf)
		b.judge(name+": best, built in", builtIn, "below both", builtIn < min(sjf, edf))
		b.atMost(name+": best, trained", trained, c.target)
	}
	r.offline(ctx, "1 0.7 30 50", "slowdown", 1.225)
	r.offline(ctx, "1 1.1 30 50", "deadlines", 1.34)
	return r.err
}

func (r *jobRunner) offline(ctx context.Context, sets, goal string, target float64) {
	jobs := r.sets(ctx, sets)
	began := time.Now()
	if result := r.schedule(ctx, jobs, "--goal", goal, "--offline", "--time", "14s"); r.err == nil {
		r.atMost(sets+", "+goal+": offline", result.loss(goal), target)
		r.atMost(sets+", "+goal+": offline, seconds", time.Since(began).Seconds(), 15)
	}
}

// lublinSuite scores RLScheduler's ten windows, each by models that have not seen it.
func lublinSuite(ctx context.Context, b *bench) error {
	r, log := &jobRunner{bench: b, trainFor: *trainingTime / 4}, filepath.Join(b.shared, "data", "swf", "lublin_256.swf.gz")
	firsts := []int{1981, 2756, 4299, 8850, 3316, 2714, 5228, 7762, 4022, 7085}
	means := func(args func(window string) []string) (slowdown, hours float64) {
		for _, first := range firsts {
			window := fmt.Sprintf("%d:1024", first)
			result := r.schedule(ctx, append(args(window), log, "--window", window)...)
			slowdown, hours = slowdown+result.Bounded, hours+result.LongestWait/3600
		}
		return slowdown / float64(len(firsts)), hours / float64(len(firsts))
	}
	trained := func(limit ...string) (slowdown, hours float64) {
		return means(func(window string) []string {
			return append([]string{"--model", r.train(ctx, append([]string{log, "--except", window}, limit...)...)}, limit...)
		})
	}
	for _, policy := range []string{"easy", "sjf", "wfp3", "f1", "best"} {
		if slowdown, hours := means(func(string) []string { return []string{"--policy", policy} }); r.err == nil {
			b.note(policy+": bounded slowdown, longest wait", "%.4g, %.0f h", slowdown, hours)
		}
	}
	if slowdown, hours := means(func(string) []string { return []string{"--max-wait", lublinMaxWait} }); r.err == nil {
		b.note("best, --max-wait "+lublinMaxWait+": bounded slowdown, longest wait", "%.4g, %.0f h", slowdown, hours)
	}
	if slowdown, hours := trained(); r.err == nil {
		b.atMost("trained: bounded slowdown", slowdown, 33)
		b.note("trained: longest wait", "%.0f h", hours)
	}
	if slowdown, hours := trained("--max-wait", lublinMaxWait); r.err == nil {
		b.atMost("trained, --max-wait "+lublinMaxWait+": bounded slowdown", slowdown, 58)
		b.atMost("trained, --max-wait "+lublinMaxWait+": longest wait, h", hours, 125)
	}
	return r.err
}

// logsSuite trains on the first 80 % of each log, and scores the rest.
func logsSuite(ctx context.Context, b *bench) error {
	const hpc2n = "HPC2N-2002-2.2-cln"
	r := &jobRunner{bench: b, trainFor: *trainingTime / 4}
	path := func(name string) string { return filepath.Join(b.shared, "data", "swf", name+".swf.gz") }
	used, err := execute(ctx, nil, b.tonnage, "schedule", path(hpc2n), "--policy", "easy")
	if err != nil {
		return err
	}
	b.atMost("all of HPC2N under easy, with reading: CPU s", used.cpu, 1)
	for _, log := range []struct {
		name string
		jobs int
	}{{"SDSC-SP2-1998-4.2-cln", 54_034}, {hpc2n, 202_871}, {"LLNL-Thunder-2007-1.1-cln", 113_613}} {
		seen := log.jobs * 4 / 5
		model := r.train(ctx, path(log.name), "--window", fmt.Sprintf("0:%d", seen))
		for _, choice := range [][3]string{
			{"easy", "--policy", "easy"}, {"sjf", "--policy", "sjf"}, {"f1", "--policy", "f1"},
			{"best, built in", "--policy", "best"}, {"best, trained", "--model", model},
		} {
			if result := r.schedule(ctx, path(log.name), choice[1], choice[2], "--window", fmt.Sprintf("%d:%d", seen, log.jobs-seen)); r.err == nil {
				b.note(log.name+", "+choice[0]+": bounded slowdown, longest wait", "%.4g, %.0f h", result.Bounded, result.LongestWait/3600)
			}
		}
	}
	return r.err
}
