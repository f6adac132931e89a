package app

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/live/watch"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/snapshot"
)

const smallFleet = `
hosts:
  - {name: a, count: 3, cpu: 8, memory: 64GiB, power: [100, 250], boot: 1m, shutdown: 30s, labels: {rack: r1}}
  - {name: b, count: 3, cpu: 8, memory: 64GiB, power: [140, 300], boot: 1m, shutdown: 30s, labels: {rack: r2}}
vms: [{name: v, cpu: 2, memory: 2GiB}]
usage: {generate: {vms: 24, duration: 14h, step: 10m, mean: 35%}}
overcommit: {cpu: 3}
interval: 10m
`

func fleetWith(t *testing.T, keys string) string {
	path := filepath.Join(t.TempDir(), "fleet.yaml")
	must(t, os.WriteFile(path, []byte(smallFleet+keys), 0o600))
	return path
}

// movesOf words each move with the round that it began in.
func movesOf(r sim.Result) (moves []string) {
	for _, m := range r.Records.Moves {
		if m.From != "" {
			moves = append(moves, fmt.Sprint(m.Start.Truncate(10*time.Minute), " ", apply.Step{Action: apply.Move, VM: m.VM, From: m.From, Host: m.To}))
		}
	}
	return slices.Sorted(slices.Values(moves))
}

// watched returns the moves that watch makes on a simulated cluster, and the energy that it takes.
func watched(t *testing.T, path string, control Control) (moves []string, kWh float64) {
	var log bytes.Buffer
	options := watch.Options{Apply: apply.Options{Act: true}, Log: slog.New(slog.NewJSONHandler(&log, nil)), Monitor: watch.NewMonitor()}
	must(t, Watch(t.Context(), WatchOptions{Source{Name: "sim:" + path}, control, options}, quiet{}))
	for text := range bytes.Lines(log.Bytes()) {
		var line struct {
			Time                time.Time
			Level, Step, Status string
			Energy              float64 `json:"energy_kwh"`
		}
		must(t, json.Unmarshal(text, &line))
		if kWh = line.Energy; line.Level != "INFO" {
			t.Errorf("%s", text)
		} else if line.Status == "done" && line.Step[:4] == "move" {
			moves = append(moves, fmt.Sprint(time.Duration(line.Time.UnixNano()).Truncate(10*time.Minute), " ", line.Step))
		}
	}
	return slices.Sorted(slices.Values(moves)), kWh
}

func agree(t *testing.T, run sim.Result, moves []string, kWh float64) {
	t.Helper()
	if want := movesOf(run); len(want) < 3 || !slices.Equal(moves, want) {
		t.Errorf("watch made\n%q\nand the simulator\n%q", moves, want)
	}
	// watch powers a host off when all its round's moves have ended, some seconds later.
	if math.Abs(kWh/run.EnergyKWh-1) > 0.002 {
		t.Errorf("watch took %v kWh, and the simulator %v", kWh, run.EnergyKWh)
	}
}

func TestWatchMakesTheSimulatorsMoves(t *testing.T) {
	for name, keys := range map[string]string{
		"best":     "",
		"baseline": "policy: thr-mmt",
		"budget":   "policy: lr-mmt\ncooldown: 1h\nmax_moves: 5",
		"balance":  "goal: balance",
		"repair":   "goal: repair\ndrain: [{host: a-0, at: 1h, until: 3h}, {host: b-0, at: 4h}]",
		"rules":    "rules: [{apart: [vm-00, vm-01], across: rack}, {spare_hosts: 1}]\ndrain: [{host: a-0, at: 2h, until: 5h}]",
	} {
		t.Run(name, func(t *testing.T) {
			path := fleetWith(t, keys)
			run, err := Simulate(t.Context(), SimulateOptions{Scenario: Scenario{path, scenario.Options{Seed: 3}}, Records: true}, quiet{})
			must(t, err)
			moves, kWh := watched(t, path, Control{Seed: 3})
			agree(t, run.Result, moves, kWh)
		})
	}
}

func TestReplayPredictsWatch(t *testing.T) {
	for _, c := range []struct {
		keys    string
		control Control
		policy  string
	}{
		{"overcommit: {cpu: 3, cpu_used: 1}", Control{Seed: 1}, "best"},
		{"overcommit: {cpu: 3, cpu_used: 1}", Control{Seed: 1, Cooldown: new(time.Hour)}, "thr-mmt"},
		{"overcommit: {cpu: 3}\ngoal: balance", Control{Seed: 1, Goal: "balance"}, "best"},
	} {
		path, saved := fleetWith(t, ""), filepath.Join(t.TempDir(), "history.json")
		text := bytes.Replace([]byte(smallFleet), []byte("overcommit: {cpu: 3}"), []byte(c.keys), 1)
		must(t, os.WriteFile(path, text, 0o600))
		from := Source{Name: "sim:" + path}
		from.Seed = 1
		s, err := Snapshot(t.Context(), SnapshotOptions{Source: from, History: new(12 * time.Hour)}, quiet{})
		must(t, err)
		must(t, source.WriteFile(saved, func(w io.Writer) error { return snapshot.Write(w, s) }))
		replayed, err := Replay(t.Context(), ReplayOptions{Snapshot: saved, Control: c.control, Policies: []string{c.policy}, Records: true}, quiet{})
		must(t, err)

		must(t, os.WriteFile(path, append(text, "duration: 12h"...), 0o600))
		c.control.Policy, c.control.MovesPerHour = c.policy, new(30)
		moves, kWh := watched(t, path, c.control)
		agree(t, replayed.Runs[1].Result, moves, kWh)
	}
}
