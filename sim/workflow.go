package sim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/sim/internal/dag"
	"github.com/tonnage/tonnage/workload"
)

// mostPlanned is the tasks and their edges, times the VMs' cores, up to which a plan takes under a minute.
const mostPlanned = 4e9

// contentions are the factors by which BestPlan takes transfers to be slowed by each other, in one plan each.
var contentions = [...]float64{1, 4, 16}

func (b Binding) plans() bool { return b == HEFT || b == BestPlan }

// planTasks binds every task of the run at once, and orders those of each core.
func (s *Simulation) planTasks() {
	p, size := s.workflow()
	if size > mostPlanned {
		s.fail(fault.Inputf("tasks and their parents times cores come to %.2g, and the limit for this binding is %.0g: use min-min or round-robin", size, float64(mostPlanned)))
		return
	}
	plan := s.tasks.plan
	if s.counts.MakespanBound = p.Bound(); plan == nil && s.config.Binding == HEFT {
		plan = p.HEFT()
	} else if plan == nil {
		plan = s.bestPlan(p)
	}
	s.tasks.plan = plan
	d := s.tasks.dependencies
	for _, queue := range plan.Queues {
		for k := 1; k < len(queue); k++ {
			d.followers[queue[k-1]], d.waitsFor[queue[k]] = append(d.followers[queue[k-1]], queue[k]), d.waitsFor[queue[k]]+1
		}
	}
}

// workflow describes the tasks, and the VMs where they now are. One that has no host yet is taken to be on the first.
func (s *Simulation) workflow() (p *dag.Problem, size float64) {
	p = new(dag.Problem)
	vms, hosts, cores := s.tasks.vms, make([]*host, len(s.tasks.vms)), 0
	for i, v := range vms {
		hosts[i] = &s.hosts[max(s.ledger.Host(v.index), 0)]
		machine := dag.Machine{Speed: v.speed, Arrives: v.spec.Arrive.Seconds(), Cores: int(max(v.cores/cluster.Core, 1))}
		machine.Speed *= min(float64(v.cores)/float64(cluster.Core), 1)
		p.Machines, cores = append(p.Machines, machine), cores+machine.Cores
	}
	type kind struct {
		cores  int
		vm     string
		memory workload.Ask
	}
	kinds := map[kind][]int32{}
	for i := range s.config.Tasks {
		t := &s.config.Tasks[i]
		detail := cmp.Or(t.Detail, new(workload.Detail))
		key := kind{t.Cores, detail.VM, workload.Ask{Amount: detail.Memory.Amount, Share: detail.Memory.Share}}
		if _, known := kinds[key]; !known {
			kinds[key] = nil
			for m, v := range vms {
				if (key.vm == "" || key.vm == v.spec.ID) && s.refusal(v, t) == "" && t.Cores <= p.Machines[m].Cores {
					kinds[key] = append(kinds[key], int32(m))
				}
			}
		}
		task := dag.Task{Length: t.Length, Release: t.Submit.Seconds(), Cores: t.Cores, Machines: kinds[key]}
		p.Tasks, size = append(p.Tasks, task), size+float64(cores*(1+len(detail.After)))
	}
	for parent, children := range s.tasks.dependencies.children {
		for k, child := range children {
			p.Tasks[child].Parents = append(p.Tasks[child].Parents, dag.Edge{Task: int32(parent), Bytes: s.tasks.dependencies.bytesTo(parent, k)})
		}
	}
	if s.net != nil && s.tasks.dependencies.bytes != nil {
		// A way's figures follow from its two hosts' links, and from how far up the tree it goes.
		ways := make([][][2]float64, len(vms))
		p.Transfer = func(from, to int32, bytes float64) float64 {
			if ways[from] == nil {
				ways[from] = make([][2]float64, len(vms))
				for other := range vms {
					ways[from][other][0], ways[from][other][1] = s.alone(hosts[from], hosts[other])
				}
			}
			return ways[from][to][0] + float64(bytes*ways[from][to][1])
		}
	}
	return p, size
}

// bestPlan searches. Its estimates leave out that transfers share links, so where there are any it
// simulates a few plans, HEFT's among them, and takes the shortest.
func (s *Simulation) bestPlan(p *dag.Problem) *dag.Plan {
	random, alone := rand.New(rand.NewPCG(s.config.Seed, 0)), p.Transfer
	if alone == nil {
		return p.Best(random)
	}
	plans := []*dag.Plan{p.HEFT()}
	for _, times := range contentions {
		p.Transfer = func(from, to int32, bytes float64) float64 { return alone(from, to, times*bytes) }
		plans = append(plans, p.Best(random))
	}
	makespans := map[*dag.Plan]float64{}
	for _, plan := range plans {
		makespans[plan] = s.rehearse(plan)
	}
	return slices.MinFunc(plans, func(a, b *dag.Plan) int { return cmp.Compare(makespans[a], makespans[b]) })
}

// rehearse returns a plan's makespan on the tasks' VMs as they are placed, with nothing else going on.
func (s *Simulation) rehearse(plan *dag.Plan) float64 {
	config := Config{Hosts: slices.Clone(s.config.Hosts), Tasks: s.config.Tasks, Binding: HEFT, Overcommit: s.config.Overcommit, Network: s.config.Network, Interval: horizon, Seed: s.config.Seed}
	for i := range config.Hosts {
		config.Hosts[i].FailureRate = 0
	}
	for _, v := range s.tasks.vms {
		spec := *v.spec
		if host := s.ledger.Host(v.index); host != cluster.NoHost {
			spec.Host = s.hosts[host].spec.ID
		}
		config.VMs = append(config.VMs, spec)
	}
	trial, err := New(config)
	if err != nil {
		return math.Inf(1)
	}
	for trial.tasks.plan = plan; trial.Step(); {
	}
	return trial.tasks.lastFinish.Seconds() + float64(len(config.Tasks)-trial.counts.TasksFinished)*horizon.Seconds()
}
