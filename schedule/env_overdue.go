package schedule

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// gracePerLimit is the limit on waits over the grace that an overdue job gives.
const gracePerLimit = 1000

// grace is a moment for which an overdue job lets brief ones go first. Without it, a
// job of seconds could wait for days behind overdue ones that each fill the cluster.
type grace struct {
	job   int
	until time.Duration
}

// startOverdue starts the jobs that have waited too long, and holds a reservation
// for the oldest that cannot start yet.
func (e *Env) startOverdue() {
	s := &e.state
	for len(s.Waiting) > 0 {
		if due := s.Waiting[0].Submit + e.problem.MaxWait; due > s.Now {
			e.kernel.Set(&e.overdue, due)
			return
		}
		host := s.Beside(0, &e.reserved)
		if host != cluster.NoHost {
			e.startBrief()
			host = s.Beside(0, &e.reserved)
		}
		if host == cluster.NoHost {
			e.reserved = s.Reserve(0)
			return
		}
		e.start(Action{0, host})
	}
	e.kernel.Cancel(&e.overdue)
}

// startBrief starts the jobs that are expected to end within the oldest one's grace,
// which begins when that first fits.
func (e *Env) startBrief() {
	s := &e.state
	if oldest := s.Waiting[0].Index; e.grace.job != oldest {
		e.grace = grace{oldest, s.Now + e.problem.MaxWait/gracePerLimit}
	}
	for i := 1; i < len(s.Waiting); i++ {
		if s.Now+s.Waiting[i].Expected > e.grace.until {
			continue
		}
		if host := s.Beside(i, &e.reserved); host != cluster.NoHost {
			e.start(Action{i, host})
			i--
		}
	}
}
