package sim

import (
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/kernel"
	"github.com/tonnage/tonnage/workload"
)

// stalled is the finish of a task that makes no progress.
var stalled = math.Inf(1)

// activity is the state of a running task whose use of CPU varies, or that asks
// for memory or bandwidth.
type activity struct {
	vm    *vm
	task  *workload.Task
	index int
	slot  int // in vm.running
	began time.Duration

	// use is the share of its cores that the task would use, and load what it
	// does use, in millionths of a core, given the memory that it has.
	use  float64
	load int64
	// work is the nanoseconds of a whole vCPU still needed, when load is zero.
	work float64
	// stuck says that only something outside the task can make it go on.
	stuck   bool
	changes kernel.Timer
	steady  bool // use never changes again

	memory, bandwidth       hold
	since                   time.Duration
	memoryUse, bandwidthUse Balance
}

func asksToHold(d *workload.Detail) bool { return asksFor(d.Memory) || asksFor(d.Bandwidth) }

func asksFor(a workload.Ask) bool { return a.Amount != 0 || a.Share != 0 || a.Use != nil }

// askOf returns what a task asks for at full use, on a VM of the given size.
func askOf(a workload.Ask, size int64) int64 {
	if a.Amount == 0 && a.Share == 0 && a.Use != nil {
		return size
	}
	return int64(min(float64(a.Amount)+a.Share*float64(size), maxAsk))
}

func (s *Simulation) startActivity(v *vm, rank int32, work float64) {
	index, now := s.tasks.index(rank), s.kernel.Now()
	a := &activity{vm: v, task: &s.config.Tasks[index], index: index, began: now, since: now, work: work}
	if err := s.checkChanges(a); err != nil {
		s.fail(err)
	}
	a.memory.owner, a.bandwidth.owner = a, a
	a.changes = kernel.Timer{Priority: atSample, Fire: func() { s.readUse(a) }}
	v.running.push(runningTask{finish: stalled, taskKey: taskKey{rank, int32(a.task.Cores)}, submit: a.task.Submit, activity: a})
	if s.tracksMemory {
		v.memoryPool.add(&a.memory)
		v.bandwidthPool.add(&a.bandwidth)
	}
	s.readUse(a)
}

// maxChanges is how often one task's use may change. Each is an event, and these take some seconds.
const maxChanges = 100_000_000

// checkChanges refuses a task that would pass maxChanges even at full speed.
func (s *Simulation) checkChanges(a *activity) error {
	lasts, detail := a.work, a.task.Detail
	for _, end := range [...]time.Duration{s.config.Duration, a.vm.spec.Leave} {
		if end > 0 {
			lasts = min(lasts, float64(end-a.began))
		}
	}
	for _, use := range [...]workload.Utilisation{detail.CPU, detail.Memory.Use, detail.Bandwidth.Use} {
		if random, ok := use.(workload.Random); ok && random.Low != random.High && lasts/float64(random.Every) > maxChanges {
			return fault.Inputf("task %q: its random use would change at least %.0f times, and the limit is %d: change it less often than every %v, or set a duration",
				a.task.ID, lasts/float64(random.Every), maxChanges, random.Every)
		}
	}
	return nil
}

// readUse takes up the levels of use that hold from now, and sets when they next change.
func (s *Simulation) readUse(a *activity) {
	v, detail, now := a.vm, a.task.Detail, s.kernel.Now()
	s.touch(v)
	a.integrate(now)
	next := workload.Forever
	level := func(use workload.Utilisation, r cluster.Resource) float64 {
		if use == nil {
			return 1
		}
		// Each run, task and resource has a stream of its own.
		seed := s.config.Seed*0x9e3779b97f4a7c15 + uint64(a.index)<<2 + uint64(r)
		share, until := use.At(now-a.began, seed)
		next = min(next, until)
		return share
	}
	a.use = level(detail.CPU, cluster.CPU)
	a.steady = next == workload.Forever
	if s.tracksMemory {
		memory := level(detail.Memory.Use, cluster.Memory) * float64(askOf(detail.Memory, v.size(cluster.Memory)))
		bandwidth := level(detail.Bandwidth.Use, cluster.Bandwidth) * float64(askOf(detail.Bandwidth, v.size(cluster.Bandwidth)))
		v.memoryPool.ask(&a.memory, int64(memory))
		v.bandwidthPool.ask(&a.bandwidth, int64(bandwidth))
	}
	if next < horizon {
		s.kernel.Set(&a.changes, max(a.began+next, now+1))
	}
	s.reload(a)
}

// regrant passes a VM's memory and bandwidth on to its tasks.
func (s *Simulation) regrant(v *vm) {
	if v.spec.Usage != nil || v.job != nil {
		return
	}
	grant := func(h *hold, amount int64) {
		if h.granted != amount {
			h.owner.integrate(s.kernel.Now())
			h.granted = amount
			s.reload(h.owner)
		}
	}
	v.memoryPool.balance(v.memory.granted, grant)
	v.bandwidthPool.balance(v.bandwidth.granted, grant)
}

// reload sets how much of its cores a task uses, and so when it ends.
func (s *Simulation) reload(a *activity) {
	v, use := a.vm, a.use
	waits := s.config.Shortfall == Wait && a.memory.granted < a.memory.asked
	switch {
	case waits:
		use = 0
	case s.config.Shortfall == Swap:
		use *= s.swapSpeed(a.memory.asked, a.memory.granted)
	}
	if !waits && s.records != nil && s.records.Tasks[a.index].Start == Never {
		s.records.Tasks[a.index].Start = s.kernel.Now()
	}
	cores := float64(int64(a.task.Cores) * cluster.Core)
	load := int64(use*cores + 0.5)
	s.markStuck(a, waits || load == 0 && a.steady)

	entry := v.running[a.slot]
	if a.load > 0 {
		a.work = (entry.finish - v.clock) * float64(a.load) / cores
	}
	switch {
	case load > 0 && load == a.load:
		return
	case load > 0:
		entry.finish = v.clock + a.work*cores/float64(load)
	case a.work <= 0 && !waits:
		entry.finish = v.clock
	default:
		entry.finish = stalled
	}
	v.load += load - a.load
	a.load = load
	v.running.place(a.slot, entry)
}

func (s *Simulation) markStuck(a *activity, stuck bool) {
	switch {
	case stuck && !a.stuck:
		s.tasks.stalled++
	case a.stuck && !stuck:
		s.tasks.stalled--
	}
	a.stuck = stuck
}

func (s *Simulation) endActivity(a *activity) {
	s.kernel.Cancel(&a.changes)
	s.markStuck(a, false)
	a.vm.load -= a.load
	if !s.tracksMemory {
		return
	}
	if s.records != nil {
		a.report(&s.records.Tasks[a.index], s.kernel.Now())
	}
	a.vm.memoryPool.remove(&a.memory)
	a.vm.bandwidthPool.remove(&a.bandwidth)
}

func (a *activity) integrate(now time.Duration) {
	seconds := (now - a.since).Seconds()
	a.since = now
	a.memoryUse.add(balanceOf(cluster.Memory, float64(a.memory.asked)*seconds, float64(a.memory.asked-a.memory.granted)*seconds))
	a.bandwidthUse.add(balanceOf(cluster.Bandwidth, float64(a.bandwidth.asked)*seconds, float64(a.bandwidth.asked-a.bandwidth.granted)*seconds))
}

// report writes what the task has asked for and got up to now.
func (a *activity) report(record *TaskRecord, now time.Duration) {
	if asksToHold(a.task.Detail) {
		final := *a
		final.integrate(now)
		record.Memory, record.Bandwidth = new(final.memoryUse), new(final.bandwidthUse)
	}
}
