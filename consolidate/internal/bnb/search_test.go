package bnb

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// randomCase has curves that bend both ways or fall, and memory that often binds.
func randomCase(random *rand.Rand) (*cluster.Snapshot, *Outlook) {
	s := &cluster.Snapshot{Overcommit: cluster.Overcommit{CPU: cluster.Unlimited()}}
	curves := [][]float64{nil, {5, 55}, {5, 41}, {30, 80}, {20, 70, 75}, {20, 22, 90}, {40, 20, 60}}
	for i := range 2 + random.IntN(4) {
		s.Hosts = append(s.Hosts, cluster.Host{
			ID: fmt.Sprint("h", i), Size: cluster.Resources{cluster.Core, 3 + random.Int64N(6)}, State: cluster.State(random.IntN(2)),
			Power: cluster.Power{
				Curve: curves[random.IntN(len(curves))], OffWatts: float64(random.IntN(8)),
				Boot: cluster.Transition{Time: time.Minute, Watts: float64(random.IntN(90))},
			},
		})
	}
	o := &Outlook{Slot: 5 * time.Minute, Slots: 1 + random.IntN(4)}
	for i := range 1 + random.IntN(8) {
		host := random.IntN(len(s.Hosts))
		s.Hosts[host].State = cluster.On
		s.VMs = append(s.VMs, cluster.VM{ID: fmt.Sprint("v", i), Host: host, Size: cluster.Resources{cluster.Core, random.Int64N(4)}})
		for range o.Slots {
			o.MIPS = append(o.MIPS, 550*random.Float64())
		}
	}
	return s, o
}

// planCost prices a whole plan from nothing; one that is not allowed costs +Inf.
func planCost(s *cluster.Snapshot, o *Outlook, moveWatts float64, vms, to []int) float64 {
	var moves []cluster.Move
	placed := slices.Clone(s.VMs)
	for i, vm := range vms {
		if placed[vm].Host = to[i]; to[i] != s.VMs[vm].Host {
			moves = append(moves, cluster.Move{VM: vm, From: s.VMs[vm].Host, To: to[i]})
		}
	}
	plan := cluster.Plan{Moves: moves}
	for _, move := range moves {
		if !s.Hosts[move.To].State.Awake() && !slices.Contains(plan.PowerOn, move.To) {
			plan.PowerOn = append(plan.PowerOn, move.To)
		}
	}
	if cluster.Check(s, plan) != nil {
		return math.Inf(1)
	}
	joules := float64(len(moves)) * moveWatts * 300
	for _, host := range plan.PowerOn {
		joules += s.Hosts[host].Power.Boot.Joules()
	}
	for host, h := range s.Hosts {
		for slot := range o.Slots {
			load, watts := 0.0, h.Power.OffWatts
			for vm := range placed {
				if placed[vm].Host == host {
					load += o.of(vm)[slot] / h.MIPS()
					watts = h.Power.Watts(load) + overflowWatts*max(0, load-1)
				}
			}
			if load > 1 && slices.ContainsFunc(moves, func(m cluster.Move) bool { return m.To == host }) {
				return math.Inf(1)
			}
			joules += watts * 300
		}
	}
	return joules
}

func TestSearchEqualsBruteForce(t *testing.T) {
	var nodes, tree int64
	moved := 0
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, o := randomCase(random)
		move := []float64{0, 5, 30}[random.IntN(3)]
		vms, hosts := random.Perm(len(s.VMs))[:min(4, len(s.VMs))], random.Perm(len(s.Hosts))[random.IntN(2):]
		want := math.Inf(1)
		var try func(to []int)
		try = func(to []int) {
			if len(to) == len(vms) {
				want = min(want, planCost(s, o, move, vms, to))
				return
			}
			for host := range s.Hosts {
				if host == s.VMs[vms[len(to)]].Host || slices.Contains(hosts, host) {
					tree++
					try(append(to, host))
				}
			}
		}
		try(nil)
		f := newFleet(s, move)
		f.sumLoads(o)
		search := newSearch(f, vms, hosts)
		to := search.solve()
		if got := planCost(s, o, move, vms, to); !(math.Abs(got-want) < 1e-6) {
			t.Fatalf("seed %d: the search found %v, and brute force %v", seed, got, want)
		}
		if nodes += search.nodes; to[0] != s.VMs[vms[0]].Host {
			moved++
		}
	}
	if moved < 500 || nodes > tree/2 {
		t.Errorf("%d cases moved their first VM, and %d of %d nodes were priced", moved, nodes, tree)
	}
}
