package sim

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
)

// maxHistory is the least number of rounds that a VM's history reaches back,
// once there are that many: five weeks at the usual interval.
const maxHistory = 5 * 7 * 288

// leastHistory makes twice a short history fill a line of the processor's cache.
const leastHistory = 8

// historyNeeded returns how many rounds the histories must reach back. A policy that keeps its own
// forecasts needs few, unless there may be a repair, which smooths a week, or a VM that
// comes back and is studied afresh, or rounds that are left out.
func (c *Config) historyNeeded() int {
	onlySeries := len(c.Rules)+len(c.Spares)+len(c.Drains)+len(c.Controller.Drain) == 0 &&
		!slices.ContainsFunc(c.VMs, func(v VM) bool { return v.Usage == nil || v.Host != "" })
	if samples := consolidate.Lookback(c.Policy); samples > 0 && onlySeries && !c.Failures.any(c.Hosts) {
		return max(samples, leastHistory)
	}
	return maxHistory
}

// monitor is what monitoring knows of a VM, which is all that a policy gets.
type monitor struct {
	// The shares of the VM's size that were asked for, summed over the
	// nanoseconds that have come to light since the last round.
	cpu, memory, nanoseconds float64
	// A usage series comes to light a whole sample at a time, once it has ended.
	sampleBegan time.Duration
	// expected is the CPU that placement counts on: the last measure, or the size.
	expected int64
	history  cluster.History

	// Tasks come to light at each round, as the change in the VM's sums.
	lastRound           time.Duration
	lastCPU, lastMemory float64
	// hasMemory says that memory is measured too.
	hasMemory bool
}

// see takes in the sample of a usage series that ends now.
func (w *monitor) see(v *vm, now time.Duration) {
	lasted := float64(now - w.sampleBegan)
	w.nanoseconds += lasted
	w.cpu += lasted * min(float64(v.load)/float64(v.cores), 1)
	if v.player.memory != nil && v.memoryPool.asked > 0 {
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

// measure adds one round to a VM's history, and changes nothing beyond the VM. It returns how
// much more CPU its host must count on.
func (s *Simulation) measure(v *vm) (more int64) {
	w := v.monitor
	if v.player == nil {
		w.seeTasks(v, s.kernel.Now())
	} else if w.history.CPU == nil && w.nanoseconds > 0 {
		s.reserveHistory(v)
	}
	w.history.CPU = s.rounds.extend(w.history.CPU, w.cpu, w.nanoseconds)
	if w.hasMemory {
		w.history.Memory = s.rounds.extend(w.history.Memory, w.memory, w.nanoseconds)
	}
	w.cpu, w.memory, w.nanoseconds = 0, 0, 0
	if n := len(w.history.CPU); n > 0 {
		more = int64(float64(w.history.CPU[n-1])*float64(v.cores)*v.speed) - w.expected
		w.expected += more
	}
	return more
}

// reserveHistory makes room for the rounds of a series at once, as growing would leave as much again as rubbish.
func (s *Simulation) reserveHistory(v *vm) {
	left := min(v.spec.Usage.End, s.rounds.knownEnd) - s.kernel.Now()
	w, rounds := v.monitor, min(int64(max(left, 0)/s.config.Interval+1), int64(2*s.rounds.history))
	if w.history.CPU = make([]float32, 0, rounds); w.hasMemory {
		w.history.Memory = make([]float32, 0, rounds)
	}
}

// extend appends a mean to a series, or its last value again if nothing new came to light.
func (r *rounds) extend(series []float32, sum, nanoseconds float64) []float32 {
	if len(series) == 2*r.history {
		series = slices.Delete(series, 0, r.history)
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
	s.expectMore(s.ledger.Destination(v.index), cpu-v.monitor.expected)
	v.monitor.expected = cpu
}

func (s *Simulation) expectMore(host int, cpu int64) {
	s.hosts[host].expected += cpu
	s.jobs.roomChanged(host)
}
