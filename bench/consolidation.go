package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/sim"
)

// planetLabTargets is the most kWh for each day.
var planetLabTargets = []struct {
	day string
	kWh float64
}{
	{"20110303", 150.1}, {"20110306", 119.6}, {"20110309", 146.2}, {"20110322", 176.2}, {"20110403", 211.1}, {"20110409", 180.5}, {"20110411", 169.0},
}

func consolidation(b *bench) {
	compare := func(scenario, usage, policies string) ([]sim.Result, cost) {
		var result struct{ Runs []sim.Result }
		used := b.run(1, &result, "compare", scenario, "--usage", b.sharedFile("data/"+usage), "--policy", policies)
		return result.Runs, used
	}
	show := func(what string, r sim.Result) {
		b.note(what, "%.1f kWh (floor %.1f), %.4f%% unserved, %.2f%% overload, %d moves", r.EnergyKWh, r.FloorKWh, 100*r.UnservedShare, 100*r.OverloadShare, r.Migrations)
	}
	planetLab := filepath.Join("examples", "studies", "planetlab", "scenario.yaml")
	for i, target := range planetLabTargets {
		usage, others := filepath.Join("planetlab", target.day+".tar.gz"), []string{"thr-mmt", "lr-mmt"}
		if i == 0 {
			others = append(others, "none", "best:risk=0.1%", "best:risk=0.5%", "best:risk=5%")
		}
		runs, _ := compare(planetLab, usage, strings.Join(others, ","))
		for j, r := range runs {
			show(target.day+" "+others[j], r)
		}
		runs, used := compare(planetLab, usage, "best")
		best := runs[0]
		show(target.day+" best", best)
		b.atMost(target.day+" best: kWh", best.EnergyKWh, target.kWh)
		b.atMost(target.day+" best: % unserved", 100*best.UnservedShare, 0.2)
		b.atMost(target.day+" best: moves a VM", float64(best.Migrations)/float64(best.VMsPlaced), 2)
		b.atMost(target.day+" best: CPU s", used.cpu, 2)
	}
	policies := []string{"best"}
	for _, p := range consolidate.Policies() {
		if strings.HasPrefix(p.Source, "Beloglazov") {
			policies = append(policies, p.Name)
		}
	}
	for _, trace := range [][2]string{{"bitbrains", "bitbrains/fastStorage-179vms.tar.gz"}, {"google", "usage/GCD_VMs.tar.gz"}} {
		runs, _ := compare(filepath.Join("examples", "traces", trace[0]+".yaml"), trace[1], strings.Join(policies, ","))
		kWh, unserved, moves := math.Inf(1), math.Inf(1), math.MaxInt
		for _, r := range runs[1:] {
			kWh, unserved, moves = min(kWh, r.EnergyKWh), min(unserved, r.UnservedShare), min(moves, r.Migrations)
		}
		show(trace[0]+" best", runs[0])
		against := fmt.Sprintf("%s best against the least of %d baselines: ", trace[0], len(runs)-1)
		b.atMost(against+"kWh", runs[0].EnergyKWh, kWh)
		b.atMost(against+"% unserved", 100*runs[0].UnservedShare, 100*unserved)
		b.atMost(against+"moves", float64(runs[0].Migrations), float64(moves-1))
	}
}
