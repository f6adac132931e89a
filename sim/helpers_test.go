package sim_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

const (
	gib      = cluster.GiB
	megabyte = 1_000_000
)

func seconds(s float64) time.Duration { return time.Duration(math.Round(s * 1e9)) }

func size(cores, memory int64) cluster.Resources {
	return cluster.Resources{cluster.CPU: cores * cluster.Core, cluster.Memory: memory}
}

// hosts returns equal hosts h0, h1, ... on 1 Gbit/s that draw 100 to 200 W.
func hosts(count int, cores, memory int64) []cluster.Host {
	list := make([]cluster.Host, count)
	for i := range list {
		list[i] = cluster.Host{ID: fmt.Sprint("h", i), Size: size(cores, memory), Power: cluster.Power{Curve: []float64{100, 200}}}
		list[i].Size[cluster.Bandwidth] = cluster.Gbit
	}
	return list
}

func vm(id string, cores, memory int64) sim.VM { return sim.VM{ID: id, Size: size(cores, memory)} }

func task(submit, length float64, cores int) workload.Task {
	return workload.Task{ID: fmt.Sprint(submit, "/", length), Submit: seconds(submit), Length: length, Cores: cores}
}

func with(t workload.Task, detail workload.Detail) workload.Task {
	t.Detail = &detail
	return t
}

// traced returns v driven by shares of its CPU that each last a step.
func traced(v sim.VM, step time.Duration, cpu ...float64) sim.VM {
	v.Usage = &workload.Series{Name: v.ID, End: step * time.Duration(len(cpu)), CPU: workload.Samples{Values: cpu}}
	for i := range cpu {
		v.Usage.Times = append(v.Usage.Times, step*time.Duration(i))
	}
	return v
}

type policyFunc func(*cluster.Snapshot) cluster.Plan

func (f policyFunc) Plan(s *cluster.Snapshot) (cluster.Plan, error) { return f(s), nil }

// script is a policy that returns a fixed plan at each given second.
type script map[float64]cluster.Plan

func (p script) Plan(s *cluster.Snapshot) (cluster.Plan, error) { return p[s.Time.Seconds()], nil }

func run(t *testing.T, config sim.Config) sim.Result {
	t.Helper()
	config.Records = true
	result, err := sim.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

type failer interface {
	Helper()
	Errorf(format string, args ...any)
}

func near(t failer, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-6*max(1, math.Abs(want))) {
		t.Errorf("%s = %.9g, want %.9g", what, got, want)
	}
}

func wantFinishes(t *testing.T, result sim.Result, want ...float64) {
	t.Helper()
	for i, record := range result.Records.Tasks {
		near(t, fmt.Sprint("finish of task ", i), record.Finish.Seconds(), want[i])
	}
}

func joules(result sim.Result) float64 { return result.EnergyKWh * 3.6e6 }

func migrations(result sim.Result) (moves []sim.MoveRecord) {
	for _, m := range result.Records.Moves {
		if m.From != "" {
			moves = append(moves, m)
		}
	}
	return moves
}
