package main

import (
	"flag"
	"fmt"
	"path/filepath"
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
	Postponed   int
}

// loss is the slowdown, or the percentage missed.
func (s scheduled) loss(goal string) float64 {
	if goal == "deadlines" {
		return 100 * s.Missed
	}
	return s.Slowdown
}

func (b *bench) schedule(args ...string) (result scheduled) {
	b.run(1, &result, append([]string{"schedule"}, args...)...)
	return result
}

// train returns the path of a model, which the next call replaces.
func (b *bench) train(limit time.Duration, args ...string) string {
	model := filepath.Join(b.scratch, "model.json")
	b.run(1, nil, append([]string{"train", "--time", limit.String(), "--out", model}, args...)...)
	return model
}

func jobsSuite(b *bench) {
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
		jobs, name := b.generate("gen_jobs.py", c.sets), c.sets+", "+c.goal
		loss := func(args ...string) float64 {
			return b.schedule(append(args, jobs, "--goal", c.goal)...).loss(c.goal)
		}
		sjf, edf, builtIn := loss("--policy", "sjf"), loss("--policy", "edf"), loss()
		trained := loss("--model", b.train(*trainingTime, b.generate("gen_jobs.py", c.training), "--goal", c.goal))
		b.note(name+": sjf, edf", "%.4g, %.4g", sjf, edf)
		b.judge(name+": best, built in", builtIn, "below both", builtIn < min(sjf, edf))
		b.atMost(name+": best, trained", trained, c.target)
	}
	b.offline("1 0.7 30 50", "slowdown", 1.225)
	b.offline("1 1.1 30 50", "deadlines", 1.34)
}

func (b *bench) offline(sets, goal string, target float64) {
	jobs := b.generate("gen_jobs.py", sets)
	began := time.Now()
	result := b.schedule(jobs, "--goal", goal, "--offline", "--time", "14s")
	b.atMost(sets+", "+goal+": offline", result.loss(goal), target)
	b.atMost(sets+", "+goal+": offline, seconds", time.Since(began).Seconds(), 15)
}

// queue writes jobs that all arrive at once, from some users or from none.
func (in input) queue(jobs, users int) {
	in.printf("id,submit,runtime,cpu,memory,user\n")
	for i := range jobs {
		in.printf("j%d,0,%d,%d,%d,", i, 60+in.IntN(3540), 1<<in.IntN(4), 2<<in.IntN(4))
		if users > 0 {
			in.printf("u%d", in.IntN(users))
		}
		in.printf("\n")
	}
}

func (in input) queued(int) {
	in.printf("hosts: [{name: node, count: 16, cpu: 16, memory: 64, power: [100, 300]}]\njobs: queue.csv\n")
}

// lublinSuite scores RLScheduler's ten windows, each by models that have not seen it.
func lublinSuite(b *bench) {
	log := b.sharedFile("data/swf/lublin_256.swf.gz")
	firsts := []int{1981, 2756, 4299, 8850, 3316, 2714, 5228, 7762, 4022, 7085}
	means := func(args func(window string) []string) (slowdown, hours float64) {
		for _, first := range firsts {
			window := fmt.Sprintf("%d:1024", first)
			result := b.schedule(append(args(window), log, "--window", window)...)
			slowdown, hours = slowdown+result.Bounded, hours+result.LongestWait/3600
		}
		return slowdown / float64(len(firsts)), hours / float64(len(firsts))
	}
	trained := func(limit ...string) (slowdown, hours float64) {
		return means(func(window string) []string {
			return append([]string{"--model", b.train(*trainingTime/4, append([]string{log, "--except", window}, limit...)...)}, limit...)
		})
	}
	for _, policy := range []string{"easy", "sjf", "wfp3", "f1", "best"} {
		slowdown, hours := means(func(string) []string { return []string{"--policy", policy} })
		b.note(policy+": bounded slowdown, longest wait", "%.4g, %.0f h", slowdown, hours)
	}
	slowdown, hours := means(func(string) []string { return []string{"--max-wait", lublinMaxWait} })
	b.note("best, --max-wait "+lublinMaxWait+": bounded slowdown, longest wait", "%.4g, %.0f h", slowdown, hours)
	slowdown, hours = trained()
	b.atMost("trained: bounded slowdown", slowdown, 33)
	b.note("trained: longest wait", "%.0f h", hours)
	slowdown, hours = trained("--max-wait", lublinMaxWait)
	b.atMost("trained, --max-wait "+lublinMaxWait+": bounded slowdown", slowdown, 58)
	b.atMost("trained, --max-wait "+lublinMaxWait+": longest wait, h", hours, 125)
}

// realLog has targets for the bounded slowdown of best, and for its longest wait in hours.
type realLog struct {
	name            string
	slowdown, hours float64
}

// The built-in model was fitted on all but the last two.
var realLogs = []realLog{
	{"HPC2N-2002-2.2-cln", 52, 400}, {"KTH-SP2-1996-2.1-cln", 43, 135}, {"SDSC-SP2-1998-4.2-cln", 45, 200},
	{"LLNL-Thunder-2007-1.1-cln", 1.6, 80}, {"LLNL-Atlas-2006-2.1-cln", 1.2, 24}, {"lublin_256", 80, 450},
	{"CTC-SP2-1996-3.1-cln", 15, 145}, {"NASA-iPSC-1993-3.1-cln", 1.05, 7},
}

func (b *bench) log(name string) string { return b.sharedFile("data/swf/" + name + ".swf.gz") }

func (b *bench) noteWaits(name string, result scheduled) {
	b.note(name+": bounded slowdown, longest wait", "%.4g, %.0f h", result.Bounded, result.LongestWait/3600)
}

// logsSuite plays whole logs with no training and no flags.
func logsSuite(b *bench) {
	used := b.execute(nil, b.tonnage, "schedule", b.log(realLogs[0].name), "--policy", "easy")
	b.atMost("all of HPC2N under easy, with reading: CPU s", used.cpu, 1)
	for _, log := range realLogs {
		for _, policy := range []string{"easy", "easy++", "conservative", "wfp3", "f1", "sjf"} {
			b.noteWaits(log.name+", "+policy, b.schedule(b.log(log.name), "--policy", policy))
		}
		result := b.schedule(b.log(log.name))
		b.atMost(log.name+", best: bounded slowdown", result.Bounded, log.slowdown)
		b.atMost(log.name+", best: longest wait, h", result.LongestWait/3600, log.hours)
	}
}

// trainedSuite trains on the first 80 % of a log that the built-in model was not fitted on, and scores the rest.
func trainedSuite(b *bench) {
	const name, seen, rest = "CTC-SP2-1996-3.1-cln", "0:61764", "61764:15441"
	model := b.train(*trainingTime/4, b.log(name), "--window", seen)
	b.noteWaits(name+", built in", b.schedule(b.log(name), "--window", rest))
	b.noteWaits(name+", trained", b.schedule(b.log(name), "--window", rest, "--model", model))
}
