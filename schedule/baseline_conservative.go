package schedule

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/timeline"
)

// conservative gives each job, in order of arrival, the first start that delays no other.
// When a job ends off its time, the others move up in the order of their starts.
type conservative struct {
	// depth is the most jobs that hold a reservation. The rest are pending, by Index.
	depth int
	follower
	plan    []booked
	pending []int32
	waits   map[int32]bool
	// profiles holds what the plan and the running jobs leave on each host.
	profiles []profile
	// ends holds when each running job was expected to end.
	ends map[int32]time.Duration
	// chosen is the Index of the job that was last chosen, as planned, or -1.
	chosen int32
}

// booked is on NoHost if the end of no job would make room for it.
type booked struct {
	WaitingJob
	host  int
	start time.Duration
}

// profile is what is free from each of some times until the next.
type profile []profileStep

type profileStep struct {
	at   time.Duration
	free cluster.Resources
}

// cut returns the step that begins at a time, which it makes if need be.
func (p *profile) cut(at time.Duration) int {
	i := sort.Search(len(*p), func(i int) bool { return (*p)[i].at >= at })
	if i == len(*p) || (*p)[i].at > at {
		*p = slices.Insert(*p, i, profileStep{at, (*p)[i-1].free})
	}
	return i
}

// hold takes a job's size for its time, or with a sign of -1 gives it back.
func (p *profile) hold(b *booked, sign int64) {
	from, to := p.cut(b.start), p.cut(b.start+b.Expected)
	for i := from; i < to; i++ {
		free := &(*p)[i].free
		free[0], free[1], free[2], free[3] = free[0]-sign*b.Size[0], free[1]-sign*b.Size[1], free[2]-sign*b.Size[2], free[3]-sign*b.Size[3]
	}
}

// earliest returns the first start of a job, or Forever.
func (p profile) earliest(j *WaitingJob) time.Duration {
	start, size := timeline.Forever, &j.Size
	for i := range p {
		switch step := &p[i]; {
		case start != timeline.Forever && step.at-start >= j.Expected:
			return start
		case (step.free[0]-size[0])|(step.free[1]-size[1])|(step.free[2]-size[2])|(step.free[3]-size[3]) < 0:
			start = timeline.Forever
		case start == timeline.Forever && step.at <= horizon:
			start = step.at
		}
	}
	return start
}

func (*conservative) searches() {}

// catchUp reports whether all has gone to plan.
func (c *conservative) catchUp(s *State) (asPlanned bool) {
	events, anew := c.news(s)
	if asPlanned = !anew; anew {
		*c = conservative{depth: c.depth, follower: c.follower, waits: map[int32]bool{}, ends: map[int32]time.Duration{}, profiles: make([]profile, len(s.Rooms)), chosen: -1}
	}
	for _, e := range events {
		switch e.what {
		case jobQueued:
			c.pending, c.waits[e.job] = append(c.pending, e.job), true
		case jobStarted, jobDropped:
			if at := slices.IndexFunc(c.plan, func(b booked) bool { return b.Index == int(e.job) }); at >= 0 {
				c.plan = slices.Delete(c.plan, at, at+1)
			}
			delete(c.waits, e.job)
			c.ends[e.job], asPlanned, c.chosen = e.at+expected(&s.jobs[e.job]), asPlanned && e.job == c.chosen, -1
		case jobFinished, jobStopped:
			asPlanned = asPlanned && e.at == c.ends[e.job]
			delete(c.ends, e.job)
		}
	}
	if !asPlanned || len(s.Running) > 0 && s.Running[0].End <= s.Now || slices.ContainsFunc(c.plan, func(b booked) bool { return b.start < s.Now }) {
		return false
	}
	return c.advance(s)
}

// advance drops the past from the profiles, and reports whether they agree with the rooms, which VMs may change.
func (c *conservative) advance(s *State) bool {
	due := make(map[int]cluster.Resources)
	for i := range c.plan {
		if b := &c.plan[i]; b.start == s.Now {
			due[b.host] = due[b.host].Add(b.Size)
		}
	}
	for h := range c.profiles {
		p := &c.profiles[h]
		if now := p.cut(s.Now); now > 0 {
			*p = slices.Delete(*p, 0, now)
		}
		if (*p)[0].free.Add(due[h]) != s.Rooms[h].Free {
			return false
		}
	}
	return true
}

// replan delays no job unless one overruns, as each keeps its host until all have a place again.
func (c *conservative) replan(s *State) {
	for h := range c.profiles {
		c.profiles[h] = append(c.profiles[h][:0], profileStep{s.Now, s.Rooms[h].Free})
	}
	for _, r := range s.Running {
		// A job that overruns may end at any moment.
		p := &c.profiles[r.Host]
		last := &(*p)[p.cut(max(r.End, s.Now+1))]
		last.free = last.free.Add(r.Size)
	}
	slices.SortStableFunc(c.plan, func(a, b booked) int { return cmp.Compare(a.start, b.start) })
	for i := range c.plan {
		if b := &c.plan[i]; b.host != cluster.NoHost {
			c.book(s, b, b.host, b.host+1)
		}
	}
	for i := range c.plan {
		if b := &c.plan[i]; b.host == cluster.NoHost || len(c.profiles) > 1 {
			if b.host != cluster.NoHost {
				c.profiles[b.host].hold(b, -1)
			}
			c.book(s, b, 0, len(c.profiles))
		}
	}
}

// book gives a job the first start on a range of hosts, on one that is awake if that is as soon.
func (c *conservative) book(s *State, b *booked, from, to int) {
	b.host, b.start = cluster.NoHost, timeline.Forever
	for h := from; h < to; h++ {
		if !s.suits(&b.WaitingJob, h) {
			continue
		}
		start := c.profiles[h].earliest(&b.WaitingJob)
		if start < b.start || start == b.start && b.host != cluster.NoHost && s.asleep != nil && s.asleep(b.host) && !s.asleep(h) {
			b.host, b.start = h, start
		}
	}
	if b.host != cluster.NoHost {
		c.profiles[b.host].hold(b, +1)
	}
}

func (c *conservative) Choose(s *State) (Action, error) {
	if !c.catchUp(s) {
		c.replan(s)
	}
	for ; len(c.pending) > 0 && len(c.plan) < c.depth; c.pending = c.pending[1:] {
		if index := c.pending[0]; c.waits[index] {
			c.waits[index], c.plan = false, append(c.plan, booked{WaitingJob: waitingJob(s.jobs, int(index))})
			c.book(s, &c.plan[len(c.plan)-1], 0, len(c.profiles))
		}
	}
	for i := range c.plan {
		if b := &c.plan[i]; b.start == s.Now && s.mayStart(&b.WaitingJob, b.host) {
			c.chosen = int32(b.Index)
			return Action{s.position(b.Index), b.host}, nil
		}
	}
	return Wait(), nil
}
