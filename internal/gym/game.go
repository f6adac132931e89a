package gym

import (
	"context"
	"time"

	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/workload"
)

// A Game is a source of episodes, any number of which may be played at once.
type Game struct {
	// Rows is the number of actions, and Columns names what is shown of each.
	Rows    int
	Columns []string
	// slow says that a step takes long enough to repay another core.
	slow bool
	play func(ctx context.Context, e *episode) error
}

// An episode is what a game and its player share.
type episode struct {
	seed   uint64
	choose chooser
	// cost is what has counted against the agent so far. At the end it is the figure that tonnage reports.
	cost float64
	// about says what was drawn, and figures how it ended.
	about   map[string]any
	figures any
}

// slowdownMeter follows the jobs' mean slowdown while they wait, so that an agent feels each
// second as it passes. What it cannot see, such as a restart, is left to the episode's last step.
type slowdownMeter struct {
	jobs    []workload.Job
	bounded bool
	// counted holds the slowdown of each job so far.
	counted []float64
}

func newSlowdownMeter(jobs []workload.Job, bounded bool) *slowdownMeter {
	return &slowdownMeter{jobs, bounded, make([]float64, len(jobs))}
}

// read returns what has been added since it was last read.
func (m *slowdownMeter) read(s *schedule.State) (added float64) {
	shortest := time.Duration(0)
	if m.bounded {
		shortest = schedule.ShortestRun
	}
	for i := range s.Waiting {
		j := &s.Waiting[i]
		runtime := m.jobs[j.Index].Runtime
		slowdown := max(float64(s.Now-j.Submit+runtime)/float64(max(runtime, shortest)), 1)
		added, m.counted[j.Index] = added+slowdown-m.counted[j.Index], slowdown
	}
	return added / float64(len(m.jobs))
}
