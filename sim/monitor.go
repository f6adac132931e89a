package sim

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// maxHistory is the least number of rounds that a VM's history reaches back,
// once there are that many: five weeks at the usual interval.
const maxHistory = 5 * 7 * 288

// monitor is what monitoring knows of a VM, which is all that a policy gets.
type monitor struct {
	history cluster.History
	// The shares of the VM's size that were asked for, summed over the
	// nanoseconds that have come to light since the last round.
	cpu, memory, nanoseconds float64

	// A usage series comes to light a whole sample at a time, once it has ended.
	sampleBegan time.Duration
	// Tasks come to light at each round, as the change in the VM's sums.
	lastRound           time.Duration
	lastCPU, lastMemory float64

	// expected is the CPU that placement counts on: the last measure, or the size.
	expected int64
}

// see takes in the sample of a usage series that ends now.
func (w *monitor) see(v *vm, now time.Duration) {
	lasted := float64(now - w.sampleBegan)
	w.nanoseconds += lasted
	w.cpu += lasted * min(float64(v.load)/float64(v.cores), 1)
	if v.memoryPool.asked > 0 {
		w.memory += lasted * min(float64(v.memoryPool.asked)/float64(v.spec.Size[cluster.Memory]), 1)
	}
}

// seeTasks takes in what a VM's tasks have asked for since the last round.
func (w *monitor) seeTasks(v *vm, now time.Duration) {
	pending := float64(now - v.since)
	cpu, memory := v.cpu, v.memory
	cpu.integrate(pending)
	memory.integrate(pending)
	w.nanoseconds = float64(now - w.lastRound)
	w.cpu = min((cpu.askedSum-w.lastCPU)/(float64(v.cores)*v.speed), w.nanoseconds)
	if memory.askedSum > w.lastMemory {
		w.memory = min((memory.askedSum-w.lastMemory)/float64(v.spec.Size[cluster.Memory]), w.nanoseconds)
	}
	w.lastRound, w.lastCPU, w.lastMemory = now, cpu.askedSum, memory.askedSum
}

// measure adds one round to a VM's history.
func (s *Simulation) measure(v *vm) {
	w, hasMemory := &v.monitor, s.tasks.askMemory
	if usage := v.spec.Usage; usage != nil {
		hasMemory = len(usage.Memory.Values) > 0
	} else {
		w.seeTasks(v, s.kernel.Now())
	}
	w.history.CPU = extend(w.history.CPU, w.cpu, w.nanoseconds)
	if hasMemory {
		w.history.Memory = extend(w.history.Memory, w.memory, w.nanoseconds)
	}
	w.cpu, w.memory, w.nanoseconds = 0, 0, 0
	if hasMemory || s.config.Overcommit.CPUUsed != cluster.Unlimited() {
		s.ledger.Measure(v.index, w.history)
	}
	if n := len(w.history.CPU); n > 0 {
		s.expect(v, int64(float64(w.history.CPU[n-1])*float64(v.cores)*v.speed))
	}
}

// extend appends a mean to a series, or its last value again if nothing new came to light.
func extend(series []float32, sum, nanoseconds float64) []float32 {
	if len(series) == 2*maxHistory {
		series = slices.Delete(series, 0, maxHistory)
	}
	switch {
	case nanoseconds > 0:
		return append(series, float32(sum/nanoseconds))
	case len(series) > 0:
		return append(series, series[len(series)-1])
	}
	return series
}

// expect changes the CPU that a VM's host, or the one it moves to, counts on.
func (s *Simulation) expect(v *vm, cpu int64) {
	h := s.ledger.Target(v.index)
	if h == cluster.NoHost {
		h = s.ledger.Host(v.index)
	}
	s.hosts[h].expected += cpu - v.monitor.expected
	s.jobs.roomChanged(h)
	v.monitor.expected = cpu
}
