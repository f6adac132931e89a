// Package binding chooses VMs of unequal speed and cores for a batch of tasks.
package binding

import (
	"cmp"
	"slices"
)

// VM is what a binding knows of a machine.
type VM struct {
	// Speed is the work that one core does in a second.
	Speed, Cores float64
	// Backlog is the work that it has yet to do, summed over cores.
	Backlog float64
}

// Kind is what some tasks have in common.
type Kind struct {
	Cores float64
	// VMs lists those that can run such a task; there is at least one.
	VMs []int32
}

// Task is the work for each of its cores, and the index of its Kind.
type Task struct {
	Length float64
	Kind   int
}

// Batch is tasks that arrive together. Each way to bind them returns a VM for each task.
type Batch struct {
	VMs   []VM
	Kinds []Kind
	Tasks []Task
}

// finish is the seconds that v takes for a backlog whose longest new task has a
// length. It is exact for one core, and takes several to share the work evenly.
func (v *VM) finish(backlog, length float64) float64 {
	return max(backlog/v.Cores, length) / v.Speed
}

// MinMin binds first the task whose earliest finish is least.
func (b *Batch) MinMin() []int32 { return b.greedy(+1) }

// MaxMin binds first the task whose earliest finish is greatest.
func (b *Batch) MaxMin() []int32 { return b.greedy(-1) }

// queue is the unbound tasks of one kind. A longer one never finishes sooner, so only
// the head can be next.
type queue struct {
	tasks []int
	// vm is where the head finishes first; it is -1 if that must be worked out again.
	vm     int32
	finish float64
}

func (b *Batch) greedy(sign float64) []int32 {
	queues := make([]queue, len(b.Kinds))
	for i, t := range b.Tasks {
		queues[t.Kind].tasks, queues[t.Kind].vm = append(queues[t.Kind].tasks, i), -1
	}
	for _, q := range queues {
		slices.SortFunc(q.tasks, func(i, j int) int { return cmp.Or(cmp.Compare(sign*b.Tasks[i].Length, sign*b.Tasks[j].Length), i-j) })
	}
	vms, bound := slices.Clone(b.VMs), make([]int32, len(b.Tasks))
	for range b.Tasks {
		var next *queue
		for k := range queues {
			q := &queues[k]
			if len(q.tasks) == 0 {
				continue
			}
			if q.vm < 0 {
				q.vm, q.finish = b.earliest(vms, b.Tasks[q.tasks[0]])
			}
			if next == nil || sign*q.finish < sign*next.finish {
				next = q
			}
		}
		task, vm := next.tasks[0], next.vm
		next.tasks, bound[task] = next.tasks[1:], vm
		vms[vm].Backlog += b.work(b.Tasks[task])
		for k := range queues {
			if queues[k].vm == vm {
				queues[k].vm = -1
			}
		}
	}
	return bound
}

func (b *Batch) work(t Task) float64 { return t.Length * b.Kinds[t.Kind].Cores }

// earliest gives a tie to the VM with the least backlog for each core, then the first.
func (b *Batch) earliest(vms []VM, t Task) (best int32, least float64) {
	best, work := -1, b.work(t)
	for _, i := range b.Kinds[t.Kind].VMs {
		v := &vms[i]
		finish := v.finish(v.Backlog+work, t.Length)
		if best < 0 || finish < least || finish == least && v.Backlog*vms[best].Cores < vms[best].Backlog*v.Cores {
			best, least = i, finish
		}
	}
	return best, least
}
