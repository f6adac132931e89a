package sim

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/sim/internal/binding"
	"github.com/tonnage/tonnage/workload"
)

// Binding is how a task that names no VM gets one.
type Binding uint8

// The bindings. MinMin, MaxMin and Genetic bind the tasks of one instant together, against
// the work that each VM has left, and skip the VMs that cannot run a task.
const (
	// RoundRobin gives task i to VM i modulo the number of VMs.
	RoundRobin Binding = iota
	// MinMin binds first the task whose earliest finish is least.
	MinMin
	// MaxMin binds first the task whose earliest finish is greatest.
	MaxMin
	// Genetic searches for the shortest makespan, from [Config.Seed].
	Genetic
	// HEFT plans all the tasks of the run at once, by their lengths, their order and their data.
	HEFT
	// BestPlan searches for a shorter plan than HEFT's, from [Config.Seed].
	BestPlan
)

// binder holds the state of those that bind the tasks of one instant.
type binder struct {
	random *rand.Rand
	// chosen is the VMs of the tasks of this instant that are yet to be submitted.
	chosen []*vm
	// given is the work that each VM will have done once its tasks end.
	given []float64
	batch binding.Batch
	// kinds finds a kind of this batch by its cores and VMs, and key is the latest such.
	kinds map[string]int
	key   []byte
}

func (s *Simulation) newBinder() *binder {
	if s.config.Binding == RoundRobin || s.config.Binding.plans() {
		return nil
	}
	for i := 0; s.records != nil && i < len(s.config.Tasks); i++ {
		if !namesVM(&s.config.Tasks[i]) {
			s.records.Tasks[i].VM = ""
		}
	}
	return &binder{random: rand.New(rand.NewPCG(s.config.Seed, 0)), given: make([]float64, len(s.vms)), kinds: make(map[string]int)}
}

func namesVM(t *workload.Task) bool { return t.Detail != nil && t.Detail.VM != "" }

// boundVM returns the VM of the task that is being submitted.
func (s *Simulation) boundVM(rank int32) *vm {
	b := s.tasks.binder
	if len(b.chosen) == 0 {
		s.bindInstant(rank)
	}
	v := b.chosen[0]
	if b.chosen = b.chosen[1:]; s.records != nil {
		s.records.Tasks[s.tasks.index(rank)].VM = v.spec.ID
	}
	return v
}

func (s *Simulation) bindInstant(first int32) {
	b, feed := s.tasks.binder, &s.tasks
	s.beginBatch()
	var open []int // the place in chosen of each task of the batch
	var previous *workload.Task
	kind := -1
	for rank := first; int(rank) < len(s.config.Tasks); rank++ {
		t, v := &s.config.Tasks[feed.index(rank)], s.vmOf(feed.index(rank))
		if t.Submit != s.kernel.Now() {
			break
		}
		if b.chosen = append(b.chosen, v); namesVM(t) {
			if s.refusal(v, t) == "" {
				b.give(v, t.Length*float64(t.Cores))
			}
			continue
		}
		if previous == nil || t.Cores != previous.Cores || s.config.Shortfall == Wait && t.Detail != previous.Detail {
			kind, previous = s.kindOf(t), t
		}
		// A task that no VM can run keeps its turn, and is rejected there with a reason.
		if kind >= 0 {
			b.batch.Tasks, open = append(b.batch.Tasks, binding.Task{Length: t.Length, Kind: kind}), append(open, len(b.chosen)-1)
		}
	}
	for i, vm := range b.solve(s.config.Binding) {
		t := b.batch.Tasks[i]
		b.chosen[open[i]] = &s.vms[vm]
		b.give(&s.vms[vm], t.Length*b.batch.Kinds[t.Kind].Cores)
	}
}

func (b *binder) give(v *vm, work float64) {
	b.given[v.index] += work
	b.batch.VMs[v.index].Backlog += work
}

func (b *binder) solve(how Binding) []int32 {
	switch how {
	case MinMin:
		return b.batch.MinMin()
	case MaxMin:
		return b.batch.MaxMin()
	default:
		return b.batch.Genetic(b.random)
	}
}

// beginBatch takes each backlog as the work given less the work done, which costs
// nothing for each task that is there.
func (s *Simulation) beginBatch() {
	b := s.tasks.binder
	clear(b.kinds)
	b.batch = binding.Batch{VMs: b.batch.VMs[:0], Kinds: b.batch.Kinds[:0], Tasks: b.batch.Tasks[:0]}
	for i := range s.vms {
		v := &s.vms[i]
		cpu := v.cpu
		cpu.integrate(float64(s.kernel.Now() - v.since))
		done := (cpu.askedSum - cpu.shortSum) / 1e9 / float64(cluster.Core)
		if len(v.running) == 0 && v.queue.length == 0 {
			b.given[i] = done
		}
		b.batch.VMs = append(b.batch.VMs, binding.VM{Speed: v.speed, Cores: float64(v.cores) / float64(cluster.Core), Backlog: max(b.given[i]-done, 0)})
	}
}

// kindOf returns -1 if no VM can run the task. A VM that is yet to arrive counts only
// if none that is present can.
func (s *Simulation) kindOf(t *workload.Task) int {
	b := s.tasks.binder
	vms := make([]int32, 0, len(s.tasks.vms))
	for _, stage := range []life{present, unborn} {
		b.key = binary.AppendUvarint(b.key[:0], uint64(t.Cores))
		for _, v := range s.tasks.vms {
			if v.life == stage && s.refusal(v, t) == "" {
				vms, b.key = append(vms, int32(v.index)), binary.AppendUvarint(b.key, uint64(v.index))
			}
		}
		if len(vms) == 0 {
			continue
		}
		kind, known := b.kinds[string(b.key)]
		if !known {
			kind, b.kinds[string(b.key)] = len(b.batch.Kinds), len(b.batch.Kinds)
			b.batch.Kinds = append(b.batch.Kinds, binding.Kind{Cores: float64(t.Cores), VMs: vms})
		}
		return kind
	}
	return -1
}
