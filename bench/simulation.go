package main

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Tonnage's runs are short, so it is given the median of several. SimGrid runs once.
const repeats = 5

const (
	fewTasks  = 100_000
	manyTasks = 1_000_000
)

// outcome is what both simulators print.
type outcome struct {
	Finished   int     `json:"tasks_finished"`
	Makespan   float64 `json:"makespan"`
	MeanFlow   float64 `json:"mean_flow"`
	EnergyKWh  float64 `json:"energy_kwh"`
	Migrations int     `json:"migrations"`
}

func simulation(b *bench) {
	source := filepath.Join("bench", "simgrid", "tasks.cpp")
	if _, err := b.try(nil, "c++", "-O2", "-std=c++17", source, "-lsimgrid", "-o", b.program("simgrid")); err != nil {
		b.must(fmt.Errorf("building the SimGrid driver needs a C++ compiler and SimGrid (Debian: libsimgrid-dev): %w", err))
	}
	few, many := b.generate("gen_tasks.py", strconv.Itoa(fewTasks)), b.generate("gen_tasks.py", strconv.Itoa(manyTasks))
	dense := b.tenTimesTheRate(many)
	for _, sharing := range []string{"time", "space"} {
		scenario := b.sharedFile("scenarios/tasks-" + sharing + ".yaml")
		small, _ := b.besideSimGrid("100k tasks, "+sharing+"-shared: ", scenario, sharing, few)
		name := "1M tasks, " + sharing + "-shared: "
		ours, theirs := b.besideSimGrid(name, scenario, sharing, many)
		b.atLeast(name+"times less CPU than SimGrid", theirs.cpu/ours.cpu, 60)
		b.atMost(name+"peak MB", ours.peakMB, 200)
		b.besideEarlier(name, repeats, "simulate", scenario, "--tasks", many, "--policy", "none")

		large, used := b.simulate(b.tenTimesTheFleet(scenario), "--tasks", dense, "--policy", "none")
		if large.Finished != manyTasks {
			b.must(fmt.Errorf("the larger fleet finished %d of %d tasks", large.Finished, manyTasks))
		}
		name = "10 x hosts, VMs and tasks, " + sharing + "-shared: "
		b.atMost(name+"times the CPU", used.cpu/small.cpu, 13)
		b.atMost(name+"times the memory", used.peakMB/small.peakMB, 13)
	}
	b.besideCloudSim("thr-mmt", 30)
	b.besideCloudSim("lr-mmt", 58)
}

func (b *bench) simulate(args ...string) (o outcome, used cost) {
	used = b.run(repeats, &o, append([]string{"simulate"}, args...)...)
	return o, used
}

// besideEarlier measures the earlier release, if one was named.
func (b *bench) besideEarlier(name string, runs int, args ...string) (used cost, named bool) {
	if *earlier == "" {
		return used, false
	}
	used = b.measure(runs, nil, slices.Concat([]string{*earlier}, args, []string{"--json"})...)
	b.note(name+"earlier release", "%.3f CPU s, %.2f s, %.0f MB", used.cpu, used.wall, used.peakMB)
	return used, true
}

// besideSimGrid runs both simulators on the same tasks, and reports whether they agree.
func (b *bench) besideSimGrid(name, scenario, sharing, tasks string) (ours, theirs cost) {
	got, ours := b.simulate(scenario, "--tasks", tasks, "--policy", "none")
	var want outcome
	const vms, cores, mips = "400", "4", "1000" // as in the scenarios
	theirs = b.measure(1, &want, b.program("simgrid"), tasks, sharing, vms, cores, mips)
	if got.Finished != want.Finished {
		b.must(fmt.Errorf("%stonnage finished %d and SimGrid %d", name, got.Finished, want.Finished))
	}
	b.note(name+"tonnage", "%.3f CPU s, %.0f MB", ours.cpu, ours.peakMB)
	b.note(name+"SimGrid", "%.3f CPU s, %.0f MB", theirs.cpu, theirs.peakMB)
	difference := max(math.Abs(got.Makespan/want.Makespan-1), math.Abs(got.MeanFlow/want.MeanFlow-1))
	b.atMost(name+"relative difference, makespan and mean flow", difference, 1e-6)
	return ours, theirs
}

// besideCloudSim sets a PlanetLab day against the CPU seconds that CloudSim took.
func (b *bench) besideCloudSim(policy string, recorded float64) {
	o, used := b.simulate(b.sharedFile("scenarios/planetlab.yaml"), "--policy", policy)
	name := "PlanetLab day, " + policy + ": "
	b.note(name+"tonnage", "%.3f CPU s, %.0f MB", used.cpu, used.peakMB)
	b.besideEarlier(name, repeats, "simulate", b.sharedFile("scenarios/planetlab.yaml"), "--policy", policy)
	b.note(name+"result", "%.1f kWh, %d moves", o.EnergyKWh, o.Migrations)
	b.note(name+"CloudSim 4.0 (recorded, not from this run)", "%g CPU s", recorded)
	b.atLeast(name+"times less CPU than that record", recorded/used.cpu, 50)
}

// tenTimesTheFleet returns a copy of a scenario with a zero added to every count.
func (b *bench) tenTimesTheFleet(scenario string) string {
	text, err := os.ReadFile(scenario)
	b.must(err)
	path := filepath.Join(b.scratch, "larger.yaml")
	b.must(os.WriteFile(path, regexp.MustCompile(`count: \d+`).ReplaceAll(text, []byte("${0}0")), 0o600))
	return path
}

// tenTimesTheRate returns a copy of tasks (id,submit,...) with every submit time divided by ten.
func (b *bench) tenTimesTheRate(tasks string) string {
	file, err := os.Open(tasks)
	b.must(err)
	defer file.Close()
	path, lines := filepath.Join(b.scratch, "dense.csv"), bufio.NewScanner(file)
	b.write(path, func(out input) {
		for header := true; lines.Scan(); header = false {
			fields := strings.Split(lines.Text(), ",")
			if !header {
				submit, err := strconv.ParseFloat(fields[1], 64)
				b.must(err)
				fields[1] = strconv.FormatFloat(submit/10, 'f', 4, 64)
			}
			out.printf("%s\n", strings.Join(fields, ","))
		}
	})
	b.must(lines.Err())
	return path
}
