package consolidate

import (
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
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

// update brings the states up to a snapshot.
func (t *tracker[T]) update(s *cluster.Snapshot) {
	if s.Step != t.step || s.Step <= 0 || s.Time < t.time {
		t.states, t.ids, t.step = nil, nil, s.Step
	}
	known := t.realign(s)
	fresh := 0
	if s.Step > 0 {
		fresh = int(min(s.Time/s.Step-t.time/s.Step, math.MaxInt32))
	}
	t.time = s.Time
	for i := range s.VMs {
		history := &s.VMs[i].History
		samples := max(len(history.CPU), len(history.Memory))
		if known == nil || known[i] && fresh <= samples {
			samples = min(samples, fresh)
		} else {
			t.states[i] = t.create(s)
		}
		for age := samples; age > 0; age-- {
			t.observe(t.states[i], sampleAt(history.CPU, age), sampleAt(history.Memory, age))
		}
	}
}

// realign puts the states in the order of the snapshot's VMs and says which of
// them it had. It returns nil if the VMs are those of the last round.
func (t *tracker[T]) realign(s *cluster.Snapshot) (known []bool) {
	same := len(t.ids) == len(s.VMs)
	for i := 0; same && i < len(s.VMs); i++ {
		same = t.ids[i] == s.VMs[i].ID
	}
	if same {
		return nil
	}
	earlier := make(map[string]T, len(t.ids))
	for i, id := range t.ids {
		earlier[id] = t.states[i]
	}
	t.states, t.ids, known = make([]T, len(s.VMs)), make([]string, len(s.VMs)), make([]bool, len(s.VMs))
	for i := range s.VMs {
		t.ids[i] = s.VMs[i].ID
		t.states[i], known[i] = earlier[t.ids[i]]
	}
	return known
}

// sampleAt counts back from the newest sample, which has age 1.
func sampleAt(series []float32, age int) float64 {
	if age > len(series) || !measured(series[len(series)-age]) {
		return math.NaN()
	}
	return float64(series[len(series)-age])
}
