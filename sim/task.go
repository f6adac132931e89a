package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
	"github.com/tonnage/tonnage/sim/internal/dag"
	"github.com/tonnage/tonnage/workload"
)

// taskFeed hands out the tasks in order of submission. A task is known by its
// rank in that order.
type taskFeed struct {
	// order maps a rank to an index in Config.Tasks; nil when they are the same.
	order   []int32
	next    int
	arrives kernel.Timer
	vms     []*vm
	byID    map[string]*vm
	// binder is nil under RoundRobin.
	binder *binder
	// plan is nil until a binding that plans has made it.
	plan *dag.Plan
	// saved is nil, or for each task the length that its checkpoints hold.
	saved []float64
	// askMemory says that some task asks for memory, so VMs have a history of it.
	askMemory bool

	running, stalled, ended int
	lastFinish              time.Duration
	flowNanoseconds         float64
	dependencies            *dependencies
	firstRejection          string
}

func (f *taskFeed) index(rank int32) int {
	if f.order == nil {
		return int(rank)
	}
	return int(f.order[rank])
}

func (s *Simulation) feedTasks() error {
	tasks, feed := s.config.Tasks, &s.tasks
	if len(tasks) == 0 {
		return nil
	}
	feed.byID = make(map[string]*vm)
	for i := range s.vms {
		if v := &s.vms[i]; v.spec.Usage == nil && v.job == nil {
			feed.vms, feed.byID[v.spec.ID] = append(feed.vms, v), v
		}
	}
	if len(feed.vms) == 0 {
		return errors.New("there are tasks, but no VM to run them that is not driven by a usage series")
	}
	if !slices.ContainsFunc(feed.vms, func(v *vm) bool { return !v.spec.OnDemand }) {
		return errors.New("at least one VM for tasks must run all the time, rather than on demand")
	}
	// Heaps that lie in the order of their VMs are fetched ahead as tasks take turns.
	const room = 8
	heaps := make(taskHeap, room*len(feed.vms))
	for i, v := range feed.vms {
		v.running = heaps[i*room : i*room : (i+1)*room]
	}
	sorted := true
	for i := range tasks {
		t := &tasks[i]
		err := validateTask(t)
		if err == nil && t.Detail != nil && (i == 0 || t.Detail != tasks[i-1].Detail) {
			err = s.noteDetail(t.Detail)
		}
		if err != nil {
			return fmt.Errorf("task %q: %w", t.ID, err)
		}
		sorted = sorted && (i == 0 || tasks[i-1].Submit <= t.Submit)
		if s.records != nil {
			s.records.Tasks[i] = TaskRecord{
				ID: t.ID, VM: s.vmOf(i).spec.ID, Submit: t.Submit, Start: Never, Finish: Never,
				Outcome: Unfinished, Reason: "the run ended first",
			}
		}
	}
	if !sorted {
		feed.order = make([]int32, len(tasks))
		for i := range feed.order {
			feed.order[i] = int32(i)
		}
		slices.SortFunc(feed.order, func(a, b int32) int {
			return cmp.Or(cmp.Compare(tasks[a].Submit, tasks[b].Submit), cmp.Compare(a, b))
		})
	}
	var err error
	if feed.dependencies, err = s.findDependencies(); err != nil {
		return err
	}
	if (s.config.Binding.plans() || feed.dependencies != nil && feed.dependencies.bytes != nil) && slices.ContainsFunc(feed.vms, func(v *vm) bool { return v.spec.OnDemand }) {
		return errors.New("VMs on demand cannot be combined with the bindings heft and best, nor with tasks that send data over a network: each needs to know a task's VM beforehand")
	}
	feed.binder = s.newBinder()
	feed.arrives = kernel.Timer{Priority: atTaskArrival, Fire: s.submitTask}
	s.kernel.Set(&feed.arrives, tasks[feed.index(0)].Submit)
	return nil
}

func (s *Simulation) noteDetail(d *workload.Detail) error {
	if d.VM != "" && s.tasks.byID[d.VM] == nil {
		return fmt.Errorf("no VM that runs tasks has the id %q; the first is %q", d.VM, s.tasks.vms[0].spec.ID)
	}
	s.tracksMemory = s.tracksMemory || asksToHold(d)
	s.tasks.askMemory = s.tasks.askMemory || asksFor(d.Memory)
	return validateDetail(d)
}

func (s *Simulation) vmOf(index int) *vm {
	if d := s.config.Tasks[index].Detail; d != nil && d.VM != "" {
		return s.tasks.byID[d.VM]
	}
	return s.tasks.vms[uint32(index)%uint32(len(s.tasks.vms))]
}

func (s *Simulation) submitTask() {
	feed := &s.tasks
	rank := int32(feed.next)
	index := feed.index(rank)
	if rank == 0 && s.config.Binding.plans() {
		s.planTasks()
	}
	if feed.next++; feed.next < len(s.config.Tasks) {
		s.kernel.Set(&feed.arrives, s.config.Tasks[feed.index(rank+1)].Submit)
	}
	v := s.vmOf(index)
	if feed.binder != nil {
		v = s.boundVM(rank)
	} else if feed.plan != nil && feed.plan.Machine[index] >= 0 {
		v = feed.vms[feed.plan.Machine[index]]
	}
	if d := feed.dependencies; d != nil && d.bytes != nil {
		s.fetchInputs(int32(index), v)
	}
	s.submit(rank, v)
}

// dispatch starts a task on a VM, or queues it there.
func (s *Simulation) dispatch(rank int32, v *vm) {
	index := s.tasks.index(rank)
	t := &s.config.Tasks[index]
	if s.records != nil {
		s.records.Tasks[index].VM, s.records.Tasks[index].Start = v.spec.ID, Never
	}
	cores := int64(t.Cores) * cluster.Core
	if reason := s.refusal(v, t); reason != "" {
		s.giveUp(rank, Rejected, reason)
		return
	}
	switch {
	case v.sharing == TimeShared && s.ready(v),
		v.sharing == SpaceShared && s.ready(v) && cores <= v.freeCores:
		s.startTask(v, rank)
	case v.sharing == SpaceShared:
		v.queue.push(rank, cores)
	default:
		v.queue.push(rank, 0)
		s.startQueued(v)
	}
}

// refusal says why a task can never run on its VM, and is empty if it can.
func (s *Simulation) refusal(v *vm, t *workload.Task) string {
	switch {
	case v.life == refused || v.life == gone && v.refusal != "":
		return noHostReason
	case v.life == gone:
		return "its VM had left"
	case v.life == parked:
		return "its VM runs only on demand, and was not running"
	case v.sharing != TimeShared && int64(t.Cores)*cluster.Core > v.cores && int64(t.Cores)*cluster.Core > v.spec.MaxCPU:
		return "it needs more cores than its VM has"
	case s.config.Shortfall == Wait && t.Detail != nil && t.Detail.Memory.Use == nil &&
		askOf(t.Detail.Memory, v.spec.Size[cluster.Memory]) > v.spec.Size[cluster.Memory]:
		return "it waits for more memory than its VM has"
	}
	return ""
}

const noHostReason = "its VM found no host"

// startQueued starts every queued task that may start now.
func (s *Simulation) startQueued(v *vm) {
	for v.queue.length > 0 && s.ready(v) {
		lane := v.queue.oldestWithin(v.freeCores)
		if lane == nil {
			return
		}
		rank := lane.ranks[lane.head]
		if v.sharing == StrictOrder && int64(s.config.Tasks[s.tasks.index(rank)].Cores)*cluster.Core > v.freeCores {
			return
		}
		v.queue.pop(lane)
		s.startTask(v, rank)
	}
}

func (s *Simulation) startTask(v *vm, rank int32) {
	s.touch(v)
	index := s.tasks.index(rank)
	t := &s.config.Tasks[index]
	s.tasks.running++
	cores, work := int64(t.Cores)*cluster.Core, s.config.Checkpoints.with(s.lengthLeft(index)*1e9/v.speed)
	if v.sharing != TimeShared {
		v.freeCores -= cores
	}
	if d := t.Detail; d != nil && (d.CPU != nil || asksToHold(d)) {
		s.startActivity(v, rank, work)
		return
	}
	v.load += cores
	v.running.push(runningTask{finish: v.clock + work, taskKey: taskKey{rank, int32(t.Cores)}, submit: t.Submit})
	if s.records != nil {
		s.records.Tasks[index].Start = s.kernel.Now()
	}
}

// finishTasks ends the task that is due, and any other within the same nanosecond.
func (s *Simulation) finishTasks(v *vm) {
	s.touch(v)
	v.finishAt = Never
	for first := true; first || len(v.running) > 0 && v.running[0].finish-v.clock < v.pace/2; first = false {
		s.tasks.flowNanoseconds += float64(s.kernel.Now() - v.running[0].submit)
		s.endTask(s.release(v), Finished, "")
	}
	s.startQueued(v)
}

// release takes the task that is due first off its VM, and returns its rank.
func (s *Simulation) release(v *vm) int32 {
	t := v.running.pop()
	s.tasks.running--
	cores := int64(t.cores) * cluster.Core
	if v.sharing != TimeShared {
		v.freeCores += cores
	}
	if t.activity != nil {
		s.endActivity(t.activity)
	} else {
		v.load -= cores
	}
	return t.rank
}

func (s *Simulation) abandonTasks(v *vm, outcome Outcome, reason string) {
	for len(v.running) > 0 {
		t := &v.running[0]
		s.unrun += max(t.left(v), 0) * v.speed / 1e9 * float64(t.cores)
		s.endTask(s.release(v), outcome, reason)
	}
	for _, lane := range v.queue.lanes {
		for _, rank := range lane.ranks[lane.head:] {
			s.giveUp(rank, outcome, reason)
		}
	}
	v.queue = taskQueue{}
}

func (s *Simulation) endTask(rank int32, outcome Outcome, reason string) {
	index, now := s.tasks.index(rank), s.kernel.Now()
	if s.tasks.ended++; s.tasks.dependencies != nil {
		s.passOn(index, outcome == Finished)
	}
	switch outcome {
	case Finished:
		s.counts.TasksFinished++
		s.tasks.lastFinish = now
	case Rejected:
		if s.counts.TasksRejected++; s.counts.TasksRejected == 1 {
			s.tasks.firstRejection = fmt.Sprintf("%s: %s", s.config.Tasks[index].ID, reason)
		}
	}
	if s.records != nil {
		record := &s.records.Tasks[index]
		record.Outcome, record.Reason = outcome, reason
		if outcome == Finished {
			record.Finish = now
		}
	}
}
