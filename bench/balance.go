package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// balanceCluster is a generated cluster. The suite reads and scores it without tonnage's code.
type balanceCluster struct {
	Hosts []struct {
		ID          string
		CPU, Memory int
	}
	VMs []struct {
		ID, Host    string
		CPU, Memory int
	}
	Rules []struct{ Apart []string }
}

type plannedMoves struct{ Moves []struct{ VM, To string } }

// balance compares plans under a budget of moves with those of Ganeti's hbal.
func balance(b *bench) {
	standard := b.sharedFile("instances/cluster-20x200.json")
	b.balanceBudgets("cluster-20x200", standard, map[int]float64{10: 0.0233, 20: 0.0040, 30: 0.0017})
	for _, seed := range []string{"101", "102", "103"} {
		path := b.generate("gen_cluster.py", "20 200 "+seed)
		b.balanceBudgets("seed "+seed, path, nil)
	}
	path := b.generate("gen_cluster.py", "1000 10000 1")
	large := b.readCluster(path)
	var plan plannedMoves
	used := b.run(1, &plan, "plan", path)
	b.atMost("1,000 hosts and 10,000 VMs: CPU s", used.cpu, 5)
	b.note("  its plan", "%d moves, imbalance %.5f to %.5f, %.0f MB", len(plan.Moves), large.imbalance(nil), large.imbalance(plan.hosts()), used.peakMB)
}

// balanceBudgets holds each budget to its target or, without one, to hbal's result.
func (b *bench) balanceBudgets(name, path string, targets map[int]float64) {
	c := b.readCluster(path)
	for _, budget := range []int{10, 20, 30} {
		var plan plannedMoves
		used := b.run(1, &plan, "plan", path, "--max-moves", strconv.Itoa(budget), "--min-gain", "0")
		if len(plan.Moves) > budget {
			b.must(fmt.Errorf("%s: %d moves on a budget of %d", name, len(plan.Moves), budget))
		}
		peer, peerUsed, err := b.hbal(c, budget)
		if err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
		}
		target, stated := targets[budget]
		if !stated {
			target = math.Floor(peer*1e5) / 1e5
		}
		b.atMost(fmt.Sprintf("%s, %d moves: imbalance", name, budget), c.imbalance(plan.hosts()), target)
		b.note("  beside hbal", "%.5f; CPU s %.2f, hbal %.2f", peer, used.cpu, peerUsed.cpu)
	}
}

func (b *bench) readCluster(path string) (c balanceCluster) {
	text, err := os.ReadFile(path)
	b.must(err)
	b.must(json.Unmarshal(text, &c))
	return c
}

func (p plannedMoves) hosts() map[string]string {
	hosts := map[string]string{}
	for _, move := range p.Moves {
		hosts[move.VM] = move.To
	}
	return hosts
}

// allocated returns each host's cores and GiB once the given VMs have moved.
func (c balanceCluster) allocated(moved map[string]string) (cpu, memory map[string]int) {
	cpu, memory = map[string]int{}, map[string]int{}
	for _, vm := range c.VMs {
		if host, ok := moved[vm.ID]; ok {
			vm.Host = host
		}
		cpu[vm.Host] += vm.CPU
		memory[vm.Host] += vm.Memory
	}
	return cpu, memory
}

func (c balanceCluster) imbalance(moved map[string]string) float64 {
	cpu, memory := c.allocated(moved)
	var meanCPU, meanMemory, squares float64
	n := float64(len(c.Hosts))
	for _, h := range c.Hosts {
		x, y := float64(cpu[h.ID])/float64(h.CPU), float64(memory[h.ID])/float64(h.Memory)
		meanCPU, meanMemory, squares = meanCPU+x/n, meanMemory+y/n, squares+(x*x+y*y)/n
	}
	return squares - meanCPU*meanCPU - meanMemory*meanMemory
}

// hbal returns the imbalance that hbal leaves, or NaN with an error.
func (b *bench) hbal(c balanceCluster, budget int) (float64, cost, error) {
	path := filepath.Join(b.scratch, "ganeti")
	b.must(os.WriteFile(path, []byte(c.ganeti(3)), 0o600))
	// Without --ignore-dynu it would balance the number of VMs as well.
	used, err := b.try(nil, "hbal", "-t", path, "--ignore-dynu", "-l", strconv.Itoa(budget), "-S", path)
	if err != nil {
		return math.NaN(), used, err
	}
	text, err := os.ReadFile(path + ".balanced")
	moved := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Split(line, "|"); len(fields) > 6 && fields[4] == "running" {
			moved[fields[0]] = fields[6]
		}
	}
	if len(moved) != len(c.VMs) {
		return math.NaN(), used, errors.Join(err, errors.New("hbal did not list every VM"))
	}
	return c.imbalance(moved), used, nil
}

// ganeti writes the cluster in hbal's text format, with shared storage and some vCPUs a core.
func (c balanceCluster) ganeti(vCPUs int) string {
	const group = "00000000-0000-0000-0000-000000000001"
	policy := fmt.Sprintf("|128,1,0,1,1,1|1,1,0,0,0,0;1048576,256,1048576,16,8,12|rbd|%d.0|32.0\n", vCPUs)
	var text strings.Builder
	fmt.Fprintf(&text, "g|%s|preferred||\n\n", group)
	_, memory := c.allocated(nil)
	role := "M"
	for _, h := range c.Hosts {
		fmt.Fprintf(&text, "%s|%d|0|%d|100000|100000|%d|%s|%s|100||N|100|0|1.0\n", h.ID, h.Memory<<10, (h.Memory-memory[h.ID])<<10, h.CPU, role, group)
		role = "N"
	}
	text.WriteString("\n")
	for _, vm := range c.VMs {
		fmt.Fprintf(&text, "%s|%d|0|%d|running|Y|%s||rbd||1|-\n", vm.ID, vm.Memory<<10, vm.CPU, vm.Host)
	}
	return text.String() + "\n\n" + policy + "g" + policy
}
