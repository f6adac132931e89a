package oracle

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// Hosts returns a few small hosts that differ in all that the feasibility rule looks at.
func Hosts(random *rand.Rand) (hosts []cluster.Host) {
	for i := range 2 + random.IntN(4) {
		h := cluster.Host{
			ID: fmt.Sprint("h", i), Maintenance: random.IntN(10) == 0, Reserved: oneOf(random, 0, cluster.GiB),
			Size:   cluster.Resources{oneOf[int64](random, 4, 8, 12) * cluster.Core, oneOf[int64](random, 16, 24) * cluster.GiB, oneOf(random, 0, 20*cluster.GiB)},
			Labels: cluster.Labels{"rack": oneOf(random, "r1", "r1", "r2", "r2", "r3")}, Power: cluster.Power{Curve: []float64{100, 200}},
		}
		if random.IntN(12) == 0 {
			h.Labels = nil
		}
		if random.IntN(3) > 0 {
			h.Named = cluster.Amounts{{Name: "licence", Amount: oneOf[int64](random, 1, 2, 3) * cluster.Whole}}
		}
		if h.GPUs = random.IntN(4); h.GPUs > 0 {
			h.GPUModel = oneOf(random, "T4", "T4", "A10")
		}
		hosts = append(hosts, h)
	}
	return hosts
}

// Work returns the size and the needs of a VM, request or job for such hosts.
func Work(random *rand.Rand) (size cluster.Resources, needs *cluster.Needs) {
	size = cluster.Resources{oneOf[int64](random, 1, 1, 2, 2, 3, 5) * cluster.Core, (1 + random.Int64N(7)) * cluster.GiB, oneOf(random, 0, 0, 8*cluster.GiB)}
	if random.IntN(2) == 0 {
		return size, nil
	}
	needs = &cluster.Needs{GPU: oneOf[int64](random, 0, 0, 3, 5, 6, 10, 20) * cluster.Whole / 10}
	if needs.GPU > 0 && random.IntN(4) == 0 {
		needs.GPUModels = []string{oneOf(random, "T4", "A10")}
	}
	if random.IntN(3) == 0 {
		needs.Named = cluster.Amounts{{Name: "licence", Amount: cluster.Whole}}
	}
	if random.IntN(8) == 0 {
		needs.Where = cluster.Labels{"rack": "r1"}
	}
	return size, needs
}

// Snapshot returns a small cluster whose VMs were allocated what they need. Measured
// use may be above what a host has, and any rule may be broken.
func Snapshot(random *rand.Rand) *cluster.Snapshot {
	s := &cluster.Snapshot{
		Hosts: Hosts(random), Step: 5 * time.Minute, Migration: cluster.LiveMigration(),
		Overcommit: cluster.Overcommit{CPU: oneOf(random, 0.0, 2), Memory: oneOf(random, 0, 1.5)},
	}
	for range 2 + random.IntN(3*len(s.Hosts)) {
		vm, host := cluster.VM{ID: fmt.Sprint("v", len(s.VMs)), Host: cluster.NoHost}, random.IntN(len(s.Hosts))
		vm.Size, vm.Needs = Work(random)
		s.VMs = append(s.VMs, vm)
		inMaintenance, last := s.Hosts[host].Maintenance, len(s.VMs)-1
		s.Hosts[host].Maintenance = false
		if seats := Of(s).SeatsOn(last, host); len(seats) > 0 {
			s.VMs[last].Host, s.VMs[last].GPUs = host, oneOf(random, seats...).GPUs
		} else {
			s.VMs = s.VMs[:last]
		}
		s.Hosts[host].Maintenance = inMaintenance
	}
	for i := range s.VMs {
		if vm := &s.VMs[i]; random.IntN(2) == 0 {
			vm.History = cluster.History{CPU: []float32{oneOf[float32](random, 0.25, 0.75, 1)}, Memory: []float32{oneOf[float32](random, 0.5, 1)}}
		} else if random.IntN(8) == 0 {
			vm.Fixed = "it has a tape drive"
		}
	}
	for i := range s.Hosts {
		switch h := &s.Hosts[i]; random.IntN(16) {
		case 0:
			h.UnknownLoad = "a size could not be read"
		case 5:
			h.Cordoned = true
		case 1, 2:
			h.OwnCPU, h.OwnMemory = cluster.Core, 5*cluster.GiB
		case 3, 4:
			h.Threads, h.NoMargin = 16, h.Reserved == 0
		}
	}
	for range min(random.IntN(4), len(s.VMs)/2) {
		s.Rules = append(s.Rules, rule(random, s))
	}
	return s
}

func rule(random *rand.Rand, s *cluster.Snapshot) cluster.Rule {
	r := cluster.Rule{
		Kind: oneOf(random, cluster.Apart, cluster.Together, cluster.Spread, cluster.Pin), Prefer: random.IntN(4) == 0,
		VMs: random.Perm(len(s.VMs))[:min(2+random.IntN(2), len(s.VMs))],
	}
	switch {
	case r.Kind != cluster.Pin:
		r.Across = oneOf(random, "", "rack")
	case random.IntN(2) == 0:
		r.Where = cluster.Labels{"rack": "r1"}
	default:
		r.Hosts = random.Perm(len(s.Hosts))[1:]
	}
	if r.Kind == cluster.Spread {
		r.AtLeast = 2
	}
	return r
}
