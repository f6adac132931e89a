package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

func (b *bench) scenarioOf(text string) string {
	path := filepath.Join(b.scratch, "scenario.yaml")
	b.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// finishes reads a table whose first column is an id, and whose last is a time.
func (b *bench) finishes(text string) map[string]float64 {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	b.must(err)
	times := map[string]float64{}
	for _, row := range rows[1:] {
		times[row[0]], err = strconv.ParseFloat(row[len(row)-1], 64)
		b.must(err)
	}
	return times
}

// networkSuite sends 100,000 flows among 1,024 hosts, beside SimGrid.
func networkSuite(b *bench) {
	if _, err := b.try(nil, "c++", "-O2", "-std=c++17", b.sharedFile("tools/simgrid_flows.cpp"), "-lsimgrid", "-o", b.program("flows")); err != nil {
		b.must(fmt.Errorf("building the SimGrid driver needs a C++ compiler and SimGrid (Debian: libsimgrid-dev): %w", err))
	}
	flows, out := b.generate("gen_flows.py", "100000"), filepath.Join(b.scratch, "out")
	scenario := b.scenarioOf("hosts: [{name: h, count: 1024, cpu: 1, memory: 1, power: [1, 1]}]\nnetwork: {hosts_per_rack: 32, uplink: 80Gbit/s}\nflows: " + strconv.Quote(flows))
	ours := b.run(3, nil, "simulate", scenario, "--out", out)
	var peer strings.Builder
	theirs := b.execute(&peer, b.program("flows"), flows, "32", "32", "1.25e9", "1e10")
	text, err := os.ReadFile(filepath.Join(out, "flows.csv"))
	b.must(err)
	got, apart := b.finishes(string(text)), 0.0
	for id, finish := range b.finishes(peer.String()) {
		apart = max(apart, math.Abs(got[id]-finish))
	}
	b.atMost("seconds from SimGrid's finishes, at most", apart, 1e-6)
	b.note("CPU s and MB", "%.2f, %.0f; SimGrid %.1f, %.0f", ours.cpu, ours.peakMB, theirs.cpu, theirs.peakMB)
	b.atLeast("times less CPU than SimGrid", theirs.cpu/ours.cpu, 10)
}

// workflowCases has each workflow's critical path and work, and a plain list schedule's makespan on 16 and on 64 cores.
var workflowCases = []struct {
	name       string
	tasks      int
	path, work float64
	list       [2]float64
}{
	{"montage-chameleon-2mass-01d", 103, 21.122, 362.633, [2]float64{35.362, 21.122}},
	{"cycles-chameleon-2l-2c-9p", 266, 251.959, 7950.209, [2]float64{506.529, 251.959}},
	{"blast-chameleon-medium", 303, 119.349, 31513.114, [2]float64{1999.109, 529.055}},
	{"1000genome-chameleon-22ch-250k", 902, 313.980, 53409.625, [2]float64{3338.986, 908.412}},
	{"montage-chameleon-dss-15d", 2122, 989.458, 78087.502, [2]float64{4930.432, 1452.787}},
}

func workflows(b *bench) {
	var closed, open float64
	for _, c := range workflowCases {
		run := func(cores int, binding, network string) (r struct {
			Makespan float64
			Bound    float64 `json:"makespan_bound"`
			cost
		},
		) {
			text := fmt.Sprintf("hosts: [{name: h, count: %d, cpu: 1, memory: 1, bandwidth: 1Gbit/s, power: [1, 1]}]\nvms: [{name: v, count: %[1]d, cpu: 1, memory: 1}]\nbinding: %s\n%s", cores, binding, network)
			used := b.run(1, &r, "simulate", b.scenarioOf(text), "--policy", "none", "--tasks", b.sharedFile("data/workflows/"+c.name+"-001.json.gz"))
			r.cost = used
			return r
		}
		b.atMost(c.name+": seconds from its critical path", math.Abs(run(c.tasks, "best", "").Makespan-c.path), 0.001)
		for i, cores := range [...]int{16, 64} {
			heft, best := run(cores, "heft", ""), run(cores, "best", "")
			b.atMost(fmt.Sprintf("  best on %d cores, against a list", cores), best.Makespan, c.list[i]+0.001)
			b.note("    heft, best, bound; CPU s", "%.1f, %.1f, %.1f; %.1f", heft.Makespan, best.Makespan, best.Bound, best.cpu)
			closed, open = closed+c.list[i]-best.Makespan, open+c.list[i]-max(c.path, c.work/float64(cores))
		}
		b.note("  heft and best on 16 cores at 1 Gbit/s", "%.1f, %.1f", run(16, "heft", "network: {}").Makespan, run(16, "best", "network: {}").Makespan)
	}
	b.atLeast("share of the way from a list to max(critical path, work / cores)", closed/open, 1.0/3)
}
