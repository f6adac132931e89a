package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// easyPlus is EASY++: easy with predicted run times, which backfills the shortest job first.
type easyPlus struct {
	follower
	// recent holds each user's two finished jobs that were submitted last, the later first.
	recent map[string][2]pastJob
	// predicted and starts are by a job's Index.
	predicted, starts []time.Duration
	// waiting holds the jobs that wait, with predictions for their expected times.
	waiting index
	running []RunningJob
}

type pastJob struct {
	arrival int32
	ran     time.Duration
}

func (*easyPlus) searches() {}

func (p *easyPlus) asPredicted(s *State, index int32) WaitingJob {
	j := waitingJob(s.jobs, int(index))
	j.Expected = p.predicted[index]
	return j
}

func (p *easyPlus) catchUp(s *State) {
	events, anew := p.news(s)
	if anew {
		if p.recent, p.waiting = map[string][2]pastJob{}, (index{}); len(p.starts) != len(s.jobs) {
			p.predicted, p.starts = make([]time.Duration, len(s.jobs)), make([]time.Duration, len(s.jobs))
		}
	}
	for _, e := range events {
		switch user := s.User(int(e.job)); e.what {
		case jobQueued:
			p.predicted[e.job] = expected(&s.jobs[e.job])
			if last := p.recent[user]; user != "" && last[1].ran > 0 {
				p.predicted[e.job] = min(p.predicted[e.job], (last[0].ran+last[1].ran)/2)
			}
			p.waiting.add(s, p.asPredicted(s, e.job))
		case jobStarted, jobDropped:
			p.waiting.remove(s, new(p.asPredicted(s, e.job)))
			p.starts[e.job] = e.at
		case jobFinished:
			last, done := p.recent[user], pastJob{s.arrivals[e.job], e.at - p.starts[e.job]}
			if last[0].ran == 0 || done.arrival > last[0].arrival {
				p.recent[user] = [2]pastJob{done, last[0]}
			} else if last[1].ran == 0 || done.arrival > last[1].arrival {
				p.recent[user] = [2]pastJob{last[0], done}
			}
		}
	}
}

func (p *easyPlus) Choose(s *State) (Action, error) {
	if a := s.Startable[0]; a.Job == 0 {
		return a, nil
	}
	// An overdue job's reservation goes by requests, and stands in for the predicted one.
	if s.overdue.Host != cluster.NoHost {
		return sjf(s), nil
	}
	p.catchUp(s)
	p.running = append(p.running[:0], s.Running...)
	for i := range p.running {
		// A job that outlives its prediction is given its request.
		if r := &p.running[i]; p.starts[r.Index]+p.predicted[r.Index] > s.Now {
			r.End = p.starts[r.Index] + p.predicted[r.Index]
		}
	}
	slices.SortFunc(p.running, func(a, b RunningJob) int { return cmp.Or(cmp.Compare(a.End, b.End), a.Index-b.Index) })
	reserved := s.reserve(&s.Waiting[0], p.running)
	return s.findIn(&p.waiting, search{rank: byLength, beside: &reserved}), nil
}
