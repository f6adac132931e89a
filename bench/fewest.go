package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

var highsBound = regexp.MustCompile(`(?m)^\s*Dual bound\s+(\S+)`)

// energyMoves sets the moves of the goal energy beside the fewest that leave as many hosts on.
func energyMoves(b *bench) {
	var moves, fewest float64
	for _, fill := range []string{"0.90", "0.95", "0.98"} {
		for seed := 1; seed <= 3; seed++ {
			c := b.tight(20, fill, 0, seed)
			var plan plannedMoves
			b.run(1, &plan, "plan", c.path, "--goal", "energy")
			on, _ := c.allocated(plan.hosts())
			moves, fewest = moves+float64(len(plan.Moves)), fewest+b.fewestMoves(c.balanceCluster, len(on))
		}
	}
	b.atMost(fmt.Sprintf("energy on 20 hosts: %% more moves than HiGHS's bound, %.0f against %.0f", moves, fewest), 100*(moves/fewest-1), 15)
}

// fewestMoves returns a lower bound on how many VMs must change host to leave some number on. It ignores their order.
func (b *bench) fewestMoves(c balanceCluster, on int) float64 {
	var lp, names strings.Builder
	sum := func(count int, term func(i int) string, rest string, args ...any) {
		for i := range count {
			lp.WriteString(" + " + term(i) + "\n")
		}
		fmt.Fprintf(&lp, " "+rest+"\n", args...)
	}
	host, vm := map[string]int{}, map[string]int{}
	for h := range c.Hosts {
		host[c.Hosts[h].ID] = h
	}
	lp.WriteString("Max\n")
	sum(len(c.VMs), func(v int) string { return fmt.Sprintf("x%d_%d", v, host[c.VMs[v].Host]) }, "\nSubject To")
	sum(len(c.Hosts), func(h int) string { return fmt.Sprint("y", h) }, "<= %d", on)
	for v := range c.VMs {
		vm[c.VMs[v].ID] = v
		sum(len(c.Hosts), func(h int) string { fmt.Fprintf(&names, " x%d_%d\n", v, h); return fmt.Sprintf("x%d_%d", v, h) }, "= 1")
	}
	for h, size := range c.Hosts {
		fmt.Fprintf(&names, " y%d\n", h)
		sum(len(c.VMs), func(v int) string { return fmt.Sprintf("%d x%d_%d", c.VMs[v].CPU, v, h) }, "- %d y%d <= 0", size.CPU, h)
		sum(len(c.VMs), func(v int) string { return fmt.Sprintf("%d x%d_%d", c.VMs[v].Memory, v, h) }, "- %d y%d <= 0", size.Memory, h)
		for _, rule := range c.Rules {
			sum(len(rule.Apart), func(i int) string { return fmt.Sprintf("x%d_%d", vm[rule.Apart[i]], h) }, "<= 1")
		}
	}
	model := filepath.Join(b.scratch, "moves.lp")
	b.must(os.WriteFile(model, fmt.Appendf(nil, "%sBinary\n%sEnd\n", &lp, &names), 0o600))
	var log strings.Builder
	_, err := b.try(&log, "highs", "--threads", "1", "--time_limit", "15", model)
	match := highsBound.FindStringSubmatch(log.String())
	if match == nil {
		b.must(errors.Join(err, fmt.Errorf("highs gave no result:\n%s", &log)))
	}
	stay, err := strconv.ParseFloat(match[1], 64)
	b.must(err)
	return float64(len(c.VMs)) - math.Floor(stay+1e-6)
}
