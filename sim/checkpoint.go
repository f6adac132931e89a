package sim

import (
	"math"
	"time"
)

// Checkpoints has work save itself, so that a failure loses only what was done since. The zero value never saves.
type Checkpoints struct {
	// Every is the running time at full speed between two, and Takes what each adds to it.
	Every, Takes time.Duration
}

// with returns the nanoseconds that some work takes with its checkpoints. There is none at its very end.
func (c Checkpoints) with(work float64) float64 {
	if c.Every == 0 {
		return work
	}
	return work + float64(max(math.Ceil(work/float64(c.Every)-1e-9)-1, 0)*float64(c.Takes))
}

// saved returns the work that is safe after some nanoseconds of it and its checkpoints, and the time that this took.
func (c Checkpoints) saved(spent float64) (work, took float64) {
	if c.Every == 0 {
		return 0, 0
	}
	count := math.Floor(spent/float64(c.Every+c.Takes) + 1e-9)
	return count * float64(c.Every), count * float64(c.Every+c.Takes)
}

// lengthLeft returns the millions of instructions for each core of a task that no checkpoint holds.
func (s *Simulation) lengthLeft(index int) float64 {
	if s.tasks.saved == nil {
		return s.config.Tasks[index].Length
	}
	return max(s.config.Tasks[index].Length-s.tasks.saved[index], 0)
}

// fallBack takes a task whose VM has crashed back to its last checkpoint.
func (s *Simulation) fallBack(v *vm, t *runningTask) {
	index := s.tasks.index(t.rank)
	spent := max(s.config.Checkpoints.with(s.lengthLeft(index)*1e9/v.speed)-t.left(v), 0)
	work, took := s.config.Checkpoints.saved(spent)
	if s.outages.lostWork += max(spent-took, 0) * v.speed / 1e9 * float64(t.cores); work > 0 {
		if s.tasks.saved == nil {
			s.tasks.saved = make([]float64, len(s.config.Tasks))
		}
		s.tasks.saved[index] += work * v.speed / 1e9
	}
}
