package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// tightCluster is a generated cluster that hides a known packing, with what its generator says of it.
type tightCluster struct {
	balanceCluster `json:"-"`
	path           string
	Bound          int
	Drain          []string
}

func (b *bench) tight(hosts int, fill string, drained, seed int) tightCluster {
	c := tightCluster{path: filepath.Join(b.scratch, "tight.json")}
	var facts bytes.Buffer
	b.execute(&facts, "python3", b.sharedFile("tools/gen_tight_cluster.py"), c.path,
		"--hosts", strconv.Itoa(hosts), "--fill", fill, "--drain", strconv.Itoa(drained), "--seed", strconv.Itoa(seed))
	b.must(json.Unmarshal(facts.Bytes(), &c))
	c.balanceCluster = b.readCluster(c.path)
	return c
}

// packing holds drains, packing, waves and sizes to their targets. Each figure is a mean over seeds.
func packing(b *bench) {
	b.drains(20, "0.98", 1, 5, 14)
	b.drains(1000, "0.95", 50, 3, 320)
	b.drains(1000, "0.98", 50, 3, 491)
	for _, fill := range []string{"0.90", "0.95", "0.98"} {
		b.packs(20, fill, 5, 0, 75)
		b.packs(100, fill, 5, 1, 450)
		b.packs(1000, fill, 3, 0.025*map[string]float64{"0.90": 635, "0.95": 693, "0.98": 727}[fill], 4200)
	}
	for _, hosts := range []int{20, 100} {
		for _, fill := range []string{"0.70", "0.95"} {
			b.wavesAndSize(hosts, fill)
		}
	}
}

func (b *bench) drains(hosts int, fill string, drained, seeds int, mostMoves float64) {
	var emptied, moves, cpu float64
	for seed := 1; seed <= seeds; seed++ {
		c := b.tight(hosts, fill, drained, seed)
		var plan plannedMoves
		args := []string{"plan", c.path}
		for _, host := range c.Drain {
			args = append(args, "--drain", host)
		}
		cpu += b.run(1, &plan, args...).cpu / float64(seeds)
		cores, _ := c.allocated(plan.hosts())
		emptied += float64(len(slices.DeleteFunc(c.Drain, func(host string) bool { return cores[host] > 0 })))
		moves += float64(len(plan.Moves)) / float64(seeds)
	}
	b.atLeast(fmt.Sprintf("drain %d of %d at fill %s: hosts emptied", drained, hosts, fill), emptied, float64(drained*seeds))
	b.atMost("  moves", moves, mostMoves)
	b.atMost("  CPU s", cpu, 3)
}

func (b *bench) packs(hosts int, fill string, seeds int, mostAbove, mostMoves float64) {
	var above, bound, moves, cpu float64
	for seed := 1; seed <= seeds; seed++ {
		c := b.tight(hosts, fill, 0, seed)
		var plan plannedMoves
		cpu += b.run(1, &plan, "plan", c.path, "--goal", "pack").cpu / float64(seeds)
		cores, _ := c.allocated(plan.hosts())
		above, bound, moves = above+float64(len(cores)-c.Bound), bound+float64(c.Bound), moves+float64(len(plan.Moves))
	}
	b.atMost(fmt.Sprintf("pack %d at fill %s: hosts above the bound of %.4g", hosts, fill, bound/float64(seeds)), above/float64(seeds), mostAbove)
	b.atMost("  moves", moves/float64(seeds), mostMoves)
	b.atMost("  CPU s", cpu, 20)
}

func (b *bench) wavesAndSize(hosts int, fill string) {
	c := b.tight(hosts, fill, 0, 1)
	var waves struct {
		Waves []plannedMoves
		Bound int
	}
	used, moves := b.run(1, &waves, "maintain", c.path), 0
	for _, wave := range waves.Waves {
		moves += len(wave.Moves)
	}
	b.atMost(fmt.Sprintf("maintain %d at fill %s: waves, with a bound of %d", hosts, fill, waves.Bound), float64(len(waves.Waves)), float64(waves.Bound+1))
	b.atMost("  against hroller's", float64(len(waves.Waves)), b.hroller(c.balanceCluster))
	b.note("  moves a VM, and CPU s", "%.2f, %.1f", float64(moves)/float64(len(c.VMs)), used.cpu)
	var size struct{ Hosts, Bound int }
	used = b.run(1, &size, "size", c.path, "--host", "cpu=64,memory=384", "--spare-hosts", "1")
	b.atMost(fmt.Sprintf("size its %d VMs: hosts, with a bound of %d", len(c.VMs), size.Bound), float64(size.Hosts), max(float64(size.Bound+1), 1.02*float64(size.Bound)))
	b.note("  CPU s", "%.1f", used.cpu)
}

// hroller returns its number of waves, +Inf if it finds none, or NaN if it cannot be run. It is not told the rules.
func (b *bench) hroller(c balanceCluster) float64 {
	path := filepath.Join(b.scratch, "ganeti")
	b.must(os.WriteFile(path, []byte(c.ganeti(1)), 0o600))
	var out bytes.Buffer
	if _, err := b.try(&out, "hroller", "-t", path, "--no-headers", "--static-kvm-node-memory=0"); err != nil {
		if fmt.Fprintln(os.Stderr, "bench:", err); strings.Contains(err.Error(), "capacity") {
			return math.Inf(1)
		}
		return math.NaN()
	}
	return float64(strings.Count(out.String(), "\n"))
}
