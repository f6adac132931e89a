package consolidate

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/large"
	"github.com/tonnage/tonnage/internal/parallel"
)

// tracker keeps something for each VM from round to round, such as its forecasts,
// and feeds it only the samples that are new. It is no more than a cache: a fresh
// one that is handed the whole history comes to the same state.
type tracker[T any] struct {
	// create makes the state of a VM that has not been seen.
	create func(s *cluster.Snapshot) T
	// observe takes one sample of each resource, as shares; NaN marks a gap.
	observe func(state T, cpu, memory float64)

	// states follows the order of the latest snapshot's VMs.
	states []T
	ids    []string
	time   time.Duration
	step   time.Duration
}

// update brings the states up to a snapshot. It calls visit, if that is not nil, once for each
// VM while its state is still in the processor's cache, and may do so from several goroutines.
func (t *tracker[T]) update(s *cluster.Snapshot, visit func(vm int, state T)) {
	if s.Step != t.step || s.Step <= 0 || s.Time < t.time {
		t.states, t.ids, t.step = nil, nil, s.Step
	}
	fresh := 0
	if s.Step > 0 {
		fresh = int(min(s.Time/s.Step-t.time/s.Step, math.MaxInt32))
	}
	t.time = s.Time
	feed := func(vm, samples int) {
		history, state := &s.VMs[vm].History, t.states[vm]
		for age := samples; age > 0; age-- {
			t.observe(state, sampleAt(history.CPU, age), sampleAt(history.Memory, age))
		}
		if visit != nil {
			visit(vm, state)
		}
	}
	// Most VMs are where they were in the list, and have all the samples since.
	var others []int
	var lock sync.Mutex
	parallel.Stretches(len(s.VMs), func(from, to int) {
		var skipped []int
		for i := from; i < to; i++ {
			s.Preload(i)
			if vm := &s.VMs[i]; i < len(t.ids) && t.ids[i] == vm.ID && fresh <= samplesOf(vm) {
				feed(i, fresh)
			} else {
				skipped = append(skipped, i)
			}
		}
		lock.Lock()
		defer lock.Unlock()
		others = append(others, skipped...)
	})
	slices.Sort(others)
	known, same := t.realign(s, others)
	for n, i := range others {
		samples := samplesOf(&s.VMs[i])
		if same || known[n] && fresh <= samples {
			samples = min(samples, fresh)
		} else {
			t.states[i] = t.create(s)
		}
		feed(i, samples)
	}
}

func samplesOf(vm *cluster.VM) int { return max(len(vm.History.CPU), len(vm.History.Memory)) }

// realign finds the states of some VMs, when the rest are in place. It says which of them it
// had, or that the snapshot's VMs are the same as in the last round.
func (t *tracker[T]) realign(s *cluster.Snapshot, vms []int) (known []bool, same bool) {
	if len(t.ids) == len(s.VMs) && !slices.ContainsFunc(vms, func(i int) bool { return t.ids[i] != s.VMs[i].ID }) {
		return nil, true
	}
	earlier := make(map[string]T, min(len(vms), len(t.ids)))
	for _, i := range vms {
		if i < len(t.ids) {
			earlier[t.ids[i]] = t.states[i]
		}
	}
	for i := len(s.VMs); i < len(t.ids); i++ {
		earlier[t.ids[i]] = t.states[i]
	}
	t.states, t.ids, known = large.Resized(t.states, len(s.VMs)), large.Resized(t.ids, len(s.VMs)), make([]bool, len(vms))
	for n, i := range vms {
		t.ids[i] = s.VMs[i].ID
		t.states[i], known[n] = earlier[t.ids[i]]
	}
	return known, false
}

// sampleAt counts back from the newest sample, which has age 1.
func sampleAt(series []float32, age int) float64 {
	if age > len(series) || !measured(series[len(series)-age]) {
		return math.NaN()
	}
	return float64(series[len(series)-age])
}
