package schedule

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// gracePerLimit is [Problem.MaxWait] over the grace of an overdue job, which is then
// too short for that job to notice.
const gracePerLimit = 1000

// overdue is what [Problem.MaxWait] holds for the oldest job.
type overdue struct {
	// The reservation is on NoHost until the job has waited too long, which it will at next.
	Reservation
	next time.Duration
	// Until graceEnds, job lets brief ones go first. Without that, a job of seconds could
	// wait for days behind overdue ones that each fill the cluster.
	job       int
	graceEnds time.Duration
}

// startOverdue starts the jobs that have waited too long, and holds a reservation
// for the oldest that cannot start yet.
func (q *Queue) startOverdue() {
	o := &q.overdue
	for o.Host, o.next = cluster.NoHost, 0; len(q.Waiting) > 0; {
		if due := q.Waiting[0].Submit + q.problem.MaxWait; due > q.Now {
			o.next = due
			return
		}
		q.scanned = 0
		host := q.Beside(0, nil)
		if host != cluster.NoHost {
			q.startBrief()
			host = q.Beside(0, nil)
		}
		if host == cluster.NoHost {
			o.Reservation = q.Reserve(0)
			return
		}
		q.start(Action{0, host})
	}
}

// startBrief starts the jobs that are expected to end within the oldest one's grace,
// which begins when that first fits.
func (q *Queue) startBrief() {
	o := &q.overdue
	if oldest := q.Waiting[0].Index; o.job != oldest {
		o.job, o.graceEnds = oldest, q.Now+q.problem.MaxWait/gracePerLimit
	}
	brief := search{rank: func(least, most *WaitingJob, _ int) float64 {
		if q.Now+least.Expected > o.graceEnds || least == most && least.Index == o.job {
			return never
		}
		return 0
	}}
	for {
		if q.index == nil {
			q.listStartable()
			q.scanned = 0
		}
		a := q.find(brief)
		if a.Job < 0 {
			return
		}
		q.start(a)
	}
}
