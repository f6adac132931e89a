package schedule

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// change is what can happen to a job.
type change uint8

const (
	// A job is queued when it arrives, and again after it was released before its end.
	jobQueued change = iota
	jobStarted
	jobDropped
	// A job has finished once it has run to its end, and is stopped if it was released before.
	jobFinished
	jobStopped
)

type event struct {
	at   time.Duration
	job  int32
	what change
	// crowded says that there was then less free than the job needs.
	crowded bool
}

// history is what has happened in one set so far. It is how a policy learns true run times.
type history struct{ events []event }

func (s *State) record(job int, what change) {
	s.history.events = append(s.history.events, event{s.Now, int32(job), what, what == jobQueued && !s.fitsFree(&s.jobs[job].Size)})
}

func (s *State) fitsFree(size *cluster.Resources) bool {
	for r, capacity := range &s.Capacity {
		if capacity > 0 && size[r] > s.Free[r] {
			return false
		}
	}
	return true
}

// follower lets a policy keep up with the history.
type follower struct {
	history *history
	seen    int
}

// news returns the events since the last call, and whether they begin a new set.
func (f *follower) news(s *State) (events []event, anew bool) {
	if anew = f.history != s.history; anew {
		f.history, f.seen = s.history, 0
	}
	events, f.seen = s.history.events[f.seen:], len(s.history.events)
	return events, anew
}
