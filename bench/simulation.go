package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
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
	cost       cost
}

// taskRuns holds what the runs of tasks need.
type taskRuns struct {
	*bench
	simgrid string
	// few and many suit the shared scenarios; dense is many at ten times the rate.
	few, many, dense string
}

func simulation(ctx context.Context, b *bench) error {
	r := taskRuns{bench: b, simgrid: b.program("simgrid"), dense: filepath.Join(b.scratch, "dense.csv")}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	for _, sharing := range []string{"time", "space"} {
		if err := r.run(ctx, sharing); err != nil {
			return err
		}
	}
	return planetLab(ctx, b)
}

func (b *bench) simulate(ctx context.Context, scenario string, flags ...string) (o outcome, err error) {
	o.cost, err = measure(ctx, repeats, &o, append([]string{b.tonnage, "simulate", scenario, "--json"}, flags...)...)
	return o, err
}

func (r *taskRuns) prepare(ctx context.Context) (err error) {
	source := filepath.Join("bench", "simgrid", "tasks.cpp")
	if _, err := execute(ctx, nil, "c++", "-O2", "-std=c++17", source, "-lsimgrid", "-o", r.simgrid); err != nil {
		return fmt.Errorf("building the SimGrid driver needs a C++ compiler and SimGrid (Debian: libsimgrid-dev): %w", err)
	}
	if r.few, err = r.generate(ctx, "gen_tasks.py", strconv.Itoa(fewTasks)); err != nil {
		return err
	}
	if r.many, err = r.generate(ctx, "gen_tasks.py", strconv.Itoa(manyTasks)); err != nil {
		return err
	}
	return tenTimesTheRate(r.many, r.dense)
}

func (r *taskRuns) run(ctx context.Context, sharing string) error {
	scenario := filepath.Join(r.shared, "scenarios", "tasks-"+sharing+".yaml")
	name := "100k tasks, " + sharing + "-shared: "
	small, _, err := r.besideSimGrid(ctx, name, scenario, sharing, r.few)
	if err != nil {
		return err
	}
	name = "1M tasks, " + sharing + "-shared: "
	ours, theirs, err := r.besideSimGrid(ctx, name, scenario, sharing, r.many)
	if err != nil {
		return err
	}
	r.atLeast(name+"times less CPU than SimGrid", theirs.cpu/ours.cpu, 25)
	r.atMost(name+"peak MB", ours.peakMB, 200)

	larger := filepath.Join(r.scratch, "larger.yaml")
	if err := tenTimesTheFleet(scenario, larger); err != nil {
		return err
	}
	large, err := r.simulate(ctx, larger, "--tasks", r.dense, "--policy", "none")
	if err != nil {
		return err
	}
	if large.Finished != manyTasks {
		return fmt.Errorf("the larger fleet finished %d of %d tasks", large.Finished, manyTasks)
	}
	name = "10 x hosts, VMs and tasks, " + sharing + "-shared: "
	r.atMost(name+"times the CPU", large.cost.cpu/small.cpu, 13)
	r.atMost(name+"times the memory", large.cost.peakMB/small.peakMB, 13)
	return nil
}

// besideSimGrid runs both simulators on the same tasks, and reports whether they agree.
func (r *taskRuns) besideSimGrid(ctx context.Context, name, scenario, sharing, tasks string) (ours, theirs cost, err error) {
	got, err := r.simulate(ctx, scenario, "--tasks", tasks, "--policy", "none")
	if err != nil {
		return ours, theirs, err
	}
	var want outcome
	const vms, cores, mips = "400", "4", "1000" // as in the scenarios
	if theirs, err = measure(ctx, 1, &want, r.simgrid, tasks, sharing, vms, cores, mips); err != nil {
		return ours, theirs, err
	}
	if got.Finished != want.Finished {
		return ours, theirs, fmt.Errorf("%stonnage finished %d and SimGrid %d", name, got.Finished, want.Finished)
	}
	r.note(name+"tonnage", "%.3f CPU s, %.0f MB", got.cost.cpu, got.cost.peakMB)
	r.note(name+"SimGrid", "%.3f CPU s, %.0f MB", theirs.cpu, theirs.peakMB)
	difference := max(math.Abs(got.Makespan/want.Makespan-1), math.Abs(got.MeanFlow/want.MeanFlow-1))
	r.atMost(name+"relative difference, makespan and mean flow", difference, 1e-6)
	return got.cost, theirs, nil
}

func planetLab(ctx context.Context, b *bench) error {
	for _, peer := range []struct {
		policy   string
		cloudSim float64
	}{{"thr-mmt", 30}, {"lr-mmt", 58}} {
		o, err := b.simulate(ctx, filepath.Join(b.shared, "scenarios", "planetlab.yaml"), "--policy", peer.policy)
		if err != nil {
			return err
		}
		name := "PlanetLab day, " + peer.policy + ": "
		b.note(name+"tonnage", "%.3f CPU s, %.0f MB", o.cost.cpu, o.cost.peakMB)
		b.note(name+"result", "%.1f kWh, %d moves", o.EnergyKWh, o.Migrations)
		b.note(name+"CloudSim 4.0 (recorded, not from this run)", "%g CPU s", peer.cloudSim)
		b.atLeast(name+"times less CPU than that record", peer.cloudSim/o.cost.cpu, 50)
	}
	return nil
}

// tenTimesTheFleet copies a scenario with a zero added to every count.
func tenTimesTheFleet(from, to string) error {
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, regexp.MustCompile(`count: \d+`).ReplaceAll(text, []byte("${0}0")), 0o600)
}

// tenTimesTheRate copies tasks (id,submit,...) with every submit time divided by ten.
func tenTimesTheRate(from, to string) (err error) {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, in.Close()) }()
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, out.Close()) }()

	lines, w := bufio.NewScanner(in), bufio.NewWriter(out)
	for header := true; lines.Scan(); header = false {
		fields := strings.Split(lines.Text(), ",")
		if !header {
			submit, err := strconv.ParseFloat(fields[1], 64)
			if err != nil {
				return err
			}
			fields[1] = strconv.FormatFloat(submit/10, 'f', 4, 64)
		}
		if _, err := fmt.Fprintln(w, strings.Join(fields, ",")); err != nil {
			return err
		}
	}
	return cmp.Or(lines.Err(), w.Flush())
}
