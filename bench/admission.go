package main

import (
	"errors"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// admissionSeconds is the time that best and HiGHS each get.
const admissionSeconds = "10"

// admissionCase is an instance, named KIND-REQUESTSxMACHINES, with its known figures.
type admissionCase struct {
	file          string
	sawis, target float64
	// relaxation is the bound with all machines pooled, or 0 where it is not known.
	relaxation float64
	mostGap    float64 // in per cent, or 0 for no target
	proven     bool    // whether best must prove its answer optimal
	highs      bool    // whether it is small enough for HiGHS
}

var admissionCases = []admissionCase{
	{file: "shares-60x2.csv", sawis: 642, target: 680, relaxation: 684, highs: true},
	{file: "priced-80x2.csv", sawis: 10_000, target: 10_817, relaxation: 11_186, proven: true, highs: true},
	{file: "shares-1000x10.csv", sawis: 20_911, target: 21_800, relaxation: 22_244, highs: true},
	{file: "priced-1000x10.csv", sawis: 326_768, target: 366_000, relaxation: 393_906, mostGap: 2.5, highs: true},
	{file: "shares-20000x100.csv.gz", sawis: 1_536_988, target: 1_578_500, relaxation: 1_579_015},
	{file: "priced-20000x100.csv.gz", sawis: 24_033_988, target: 27_000_000, relaxation: 29_166_047, mostGap: 2},
	{file: "huawei-116313x24.csv.gz", sawis: 20_644_432_941, target: 21_800_000_000, relaxation: 22_812_167_851, mostGap: 1.2},
	{file: "tkp-I1x1.csv", sawis: 49_357, target: 62_524, proven: true},
	{file: "tkp-U1x1.csv", sawis: 49_637, target: 49_797, proven: true},
	{file: "tkp-I61x1.csv", sawis: 12_615, target: 21_934},
	{file: "tkp-U21x1.csv", sawis: 40_224, target: 41_737},
}

// admitted is what tonnage admit reports, and what that cost.
type admitted struct {
	Weight, Bound, Gap float64
	Optimal            bool
	cost
}

func admission(b *bench) {
	// This comes first, since a child's peak of memory includes this process's.
	requests := b.generate("gen_requests.py", "shares 1000000 100 100000 1")
	used := b.run(1, nil, "admit", requests, "--machines", "100", "--policy", "sawis")
	b.atMost("a million requests, sawis: CPU s", used.cpu, 30)
	b.atMost("a million requests, sawis: peak MB", used.peakMB, 1000)
	for _, c := range admissionCases {
		b.admitCase(c)
	}
}

func (b *bench) admitCase(c admissionCase) {
	name, _, _ := strings.Cut(c.file, ".")
	machines := name[strings.LastIndex(name, "x")+1:]
	command := []string{"admit", b.sharedFile("instances/" + c.file), "--machines", machines}
	if strings.HasPrefix(name, "priced") || strings.HasPrefix(name, "huawei") {
		command[2], command[3] = "--hosts", b.sharedFile("instances/hosts-"+machines+".csv")
	}
	runs := map[string]admitted{}
	for _, policy := range []string{"fcfs", "sawis", "online", "best"} {
		var run admitted
		used := b.run(1, &run, append(command, "--policy", policy, "--time", admissionSeconds)...)
		run.cost = used
		runs[policy] = run
	}
	b.judgeAdmission(name, c, runs)
	if !c.highs {
		return
	}
	if _, err := exec.LookPath("highs"); err != nil {
		b.note(name+" HiGHS", "not run: highs is not on the PATH")
		return
	}
	weight := b.highsWeight(command)
	b.note(name+" HiGHS, one thread", "%.0f", weight)
	b.atLeast(name+" best: weight above HiGHS", runs["best"].Weight-math.Round(weight), 0)
}

func (b *bench) judgeAdmission(name string, c admissionCase, runs map[string]admitted) {
	best, sawis, fcfs, online := runs["best"], runs["sawis"], runs["fcfs"], runs["online"]
	b.note(name+" fcfs, sawis", "%.0f, %.0f", fcfs.Weight, sawis.Weight)
	b.note(name+" online", "%.0f, %.1f%% of best (fcfs %.1f%%)", online.Weight, 100*online.Weight/best.Weight, 100*fcfs.Weight/best.Weight)
	b.judge(name+" sawis: weight", sawis.Weight, fmt.Sprintf("exactly %.0f", c.sawis), sawis.Weight == c.sawis)
	b.note(name+" best", "%.0f, bound %.0f, gap %.2f%%, %.1f CPU s", best.Weight, best.Bound, 100*best.Gap, best.cpu)
	target := fmt.Sprintf("at least %.0f", c.target)
	if c.proven {
		target += ", proven"
	}
	b.judge(name+" best: weight", best.Weight, target, best.Weight >= c.target && (best.Optimal || !c.proven))
	if c.mostGap > 0 {
		b.atMost(name+" best: gap, %", 100*best.Gap, c.mostGap)
	}
	if c.relaxation > 0 {
		b.atMost(name+" best: bound over the relaxation", best.Bound/c.relaxation, 1.01)
	}
	if strings.Contains(name, "-20000x") {
		b.atMost(name+" sawis: CPU s", sawis.cpu, 1)
	}
	if strings.HasPrefix(name, "priced") {
		b.judge(name+" online: weight above fcfs", online.Weight-fcfs.Weight, "above 0", online.Weight > fcfs.Weight)
	}
}

var highsBest = regexp.MustCompile(`(?m)^\s*Primal bound\s+(\S+)`)

// highsWeight returns what HiGHS finds for the command's model.
func (b *bench) highsWeight(command []string) float64 {
	model := filepath.Join(b.scratch, "model.lp")
	b.run(1, nil, append(command, "--policy", "fcfs", "--export-lp", model)...)
	var log strings.Builder
	// Reaching the time limit is also an exit code of 1, but leaves a result.
	_, err := b.try(&log, "highs", "--threads", "1", "--time_limit", admissionSeconds, model)
	match := highsBest.FindStringSubmatch(log.String())
	if match == nil {
		b.must(errors.Join(err, fmt.Errorf("highs gave no result:\n%s", &log)))
	}
	weight, err := strconv.ParseFloat(match[1], 64)
	b.must(err)
	return max(weight, 0)
}
