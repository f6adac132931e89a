package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/workload"
)

// Batch is jobs that run on what the VMs leave. A job holds its size on one host,
// never moves, and starts again if a VM needs its room or its host fails. Its run
// time is that on cores of its own.
type Batch struct {
	Jobs   []workload.Job
	Goal   schedule.Goal
	Policy schedule.Policy
}

func (b *Batch) validate(hosts []cluster.Host) error {
	switch {
	case len(b.Jobs) == 0:
		return nil
	case b.Policy == nil:
		return errors.New("there are jobs, but no policy to schedule them")
	case slices.ContainsFunc(b.Jobs, func(j workload.Job) bool { return j.Size[cluster.CPU] == 0 || !onClock(j.Submit) }):
		return errors.New("each job needs some CPU, and must be submitted within 100 years of time 0")
	}
	return (&schedule.Problem{Hosts: hosts, Jobs: b.Jobs, Goal: b.Goal}).Validate()
}

// withJobVMs returns the VMs and then one for each job, which no host is too slow for.
func (c *Config) withJobVMs() []VM {
	vms := slices.Clip(c.VMs)
	if len(c.Batch.Jobs) == 0 {
		return vms
	}
	slowest := slices.MinFunc(c.Hosts, func(a, b cluster.Host) int { return cmp.Compare(a.CoreSpeed(), b.CoreSpeed()) })
	for i := range c.Batch.Jobs {
		vms = append(vms, VM{ID: fmt.Sprintf("job %s (%d)", c.Batch.Jobs[i].ID, i+1), Size: c.Batch.Jobs[i].Size, Speed: slowest.CoreSpeed(), Fixed: "it is a job"})
	}
	return vms
}

type job struct {
	*workload.Job
	schedule.End
	index int
}

// jobFeed hands out the jobs, and keeps the state that their policy sees.
type jobFeed struct {
	vms, order       []*vm
	next, ended      int
	state            schedule.State
	arrives, decides kernel.Timer
	// held is what the running jobs take.
	held cluster.Resources
	// stale lists the hosts whose room may have changed since it was measured.
	stale   []int
	isStale []bool
}

func (s *Simulation) feedJobs() {
	feed, jobs := &s.jobs, s.config.Batch.Jobs
	if len(jobs) == 0 {
		return
	}
	s.tracksMemory = true
	for i := range jobs {
		v := &s.vms[len(s.vms)-len(jobs)+i]
		feed.vms = append(feed.vms, v)
		v.job, v.life = &job{Job: &jobs[i], End: schedule.End{Host: cluster.NoHost}, index: i}, parked
		v.finishes = kernel.Timer{Priority: atFinish, Fire: func() { s.finishJob(v) }}
	}
	feed.order = slices.SortedStableFunc(slices.Values(feed.vms), func(a, b *vm) int { return cmp.Compare(a.job.Submit, b.job.Submit) })
	feed.state = schedule.State{Goal: cmp.Or(s.config.Batch.Goal, schedule.Slowdown), FreeOn: make([]cluster.Resources, len(s.hosts))}
	feed.isStale = make([]bool, len(s.hosts))
	for h := range s.hosts {
		feed.roomChanged(h)
	}
	feed.arrives, feed.decides = kernel.Timer{Priority: atTaskArrival, Fire: s.submitJob}, kernel.Timer{Priority: atScale, Fire: s.decideJobs}
	s.kernel.Set(&feed.arrives, feed.order[0].job.Submit)
}

func (s *Simulation) submitJob() {
	feed := &s.jobs
	v := feed.order[feed.next]
	if feed.next++; feed.next < len(feed.order) {
		s.kernel.Set(&feed.arrives, feed.order[feed.next].job.Submit)
	}
	v.arrived = s.kernel.Now()
	if !slices.ContainsFunc(s.config.Hosts, func(h cluster.Host) bool { return h.Usable() && v.job.Size.Within(h.Capacity()) }) {
		s.endJob(v, schedule.Rejected, "it is larger than any host")
		return
	}
	s.measureRoom()
	feed.state.Arrive(v.job.waiting())
	s.kernel.Set(&feed.decides, s.kernel.Now())
}

func (j *job) waiting() schedule.WaitingJob {
	return schedule.WaitingJob{Size: j.Size, Submit: j.Submit, Expected: cmp.Or(j.Expected, j.Runtime), Deadline: j.Deadline, Index: j.index}
}

func (s *Simulation) decideJobs() {
	feed, now := &s.jobs, s.kernel.Now()
	state := &feed.state
	state.Waiting = slices.DeleteFunc(state.Waiting, func(j schedule.WaitingJob) bool {
		late := state.Goal == schedule.Deadlines && j.Deadline > 0 && now+j.Expected > j.Deadline
		if late {
			s.endJob(feed.vms[j.Index], schedule.Missed, "it could no longer meet its deadline")
		}
		return late
	})
	for len(state.Waiting) > 0 && s.startOneJob() {
	}
	if len(state.Waiting) > 0 {
		// Room also comes free when the VMs' demand falls.
		s.kernel.Set(&feed.decides, now+s.config.Interval)
	}
}

func (s *Simulation) startOneJob() bool {
	feed := &s.jobs
	state := &feed.state
	s.measureRoom()
	state.Startable = state.Startable[:0]
	for i, j := range state.Waiting {
		if h := s.hostForJob(j.Size); h != cluster.NoHost {
			state.Startable = append(state.Startable, schedule.Action{Job: i, Host: h})
		}
	}
	if len(state.Startable) == 0 {
		return false
	}
	a, err := s.config.Batch.Policy.Choose(state)
	if err == nil && a.Job < 0 {
		return false
	}
	if err == nil && (a.Job >= len(state.Waiting) || a.Host < 0 || a.Host >= len(s.hosts) || !state.Waiting[a.Job].Size.Within(state.FreeOn[a.Host])) {
		err = errors.New("it started a job where it does not fit")
	}
	if err != nil {
		return s.fail(fmt.Errorf("the policy for jobs failed at %v: %w", state.Now, err))
	}
	j := state.Waiting[a.Job]
	v, running := feed.vms[j.Index], schedule.RunningJob{Size: j.Size, End: state.Now + j.Expected, Host: a.Host, Index: j.Index}
	at, _ := slices.BinarySearchFunc(state.Running, running, func(a, b schedule.RunningJob) int { return cmp.Compare(a.End, b.End) })
	state.Waiting, state.Running = slices.Delete(state.Waiting, a.Job, a.Job+1), slices.Insert(state.Running, at, running)
	feed.held = feed.held.Add(j.Size)
	s.touch(v)
	v.job.Host, v.job.Start, v.load = a.Host, state.Now, v.cores
	v.running.push(runningTask{finish: v.clock + float64(v.job.Runtime)})
	v.memoryPool.asked = v.job.Size[cluster.Memory]
	s.place(v, &s.hosts[a.Host])
	return true
}

func (s *Simulation) stopJob(v *vm) {
	state := &s.jobs.state
	end := v.job.Start + v.job.waiting().Expected
	at := sort.Search(len(state.Running), func(i int) bool { return state.Running[i].End >= end })
	for state.Running[at].Index != v.job.index {
		at++
	}
	state.Running, s.jobs.held = slices.Delete(state.Running, at, at+1), s.jobs.held.Sub(v.job.Size)
	s.unplace(v)
	v.running, v.load, v.memoryPool.asked, v.life = v.running[:0], 0, 0, parked
}

func (s *Simulation) finishJob(v *vm) {
	v.finishAt = Never
	s.stopJob(v)
	v.job.Finish = s.kernel.Now()
	if v.job.Start == v.job.Submit {
		s.endJob(v, schedule.Scheduled, "")
	} else {
		s.endJob(v, schedule.Postponed, "")
	}
}

func (s *Simulation) endJob(v *vm, outcome schedule.Outcome, reason string) {
	v.job.Outcome, v.job.Reason, v.life, v.monitor.history = outcome, reason, gone, cluster.History{}
	s.jobs.ended++
}

// requeueJob stops a running job, whose work so far is lost.
func (s *Simulation) requeueJob(v *vm) {
	s.touch(v)
	s.outages.lostWork += (float64(v.job.Runtime) - v.running[0].left(v)) / 1e9 * v.speed * float64(v.cores) / float64(cluster.Core)
	s.stopJob(v)
	s.counts.JobRestarts++
	state, j := &s.jobs.state, v.job.waiting()
	at, _ := slices.BinarySearchFunc(state.Waiting, j, func(a, b schedule.WaitingJob) int { return cmp.Compare(a.Submit, b.Submit) })
	v.job.Host, state.Waiting = cluster.NoHost, slices.Insert(state.Waiting, at, j)
	s.kernel.Set(&s.jobs.decides, s.kernel.Now())
}

// displaceJobs places a VM on the host where the fewest jobs must give way, the
// latest started first. It reports whether there was one.
func (s *Simulation) displaceJobs(v *vm) bool {
	byHost := make([][]*vm, len(s.hosts))
	for _, r := range s.jobs.state.Running {
		byHost[r.Host] = append(byHost[r.Host], s.jobs.vms[r.Index])
	}
	var home *host
	var fewest []*vm
	for h, jobs := range byHost {
		slices.SortStableFunc(jobs, func(a, b *vm) int { return cmp.Compare(b.job.Start, a.job.Start) })
		n := 0
		for ; n < len(jobs) && !s.ledger.Fits(v.index, h); n++ {
			s.ledger.Assign(jobs[n].index, cluster.NoHost)
		}
		if s.ledger.Fits(v.index, h) && (home == nil || n < len(fewest)) {
			home, fewest = &s.hosts[h], jobs[:n]
		}
		for _, j := range jobs[:n] {
			s.ledger.Assign(j.index, h)
		}
	}
	if home == nil {
		return false
	}
	// The plan's moves must not take the room first.
	s.dropWaiting()
	home.sleepWhenEmpty = false
	for _, j := range fewest {
		s.requeueJob(j)
	}
	s.place(v, home)
	return true
}

func (s *Simulation) sumJobs(result *Result, now time.Duration) {
	var slowdown float64
	for _, v := range s.jobs.vms {
		j := v.job
		switch j.Outcome {
		case schedule.Rejected:
			result.JobsRejected++
		case schedule.Scheduled, schedule.Postponed:
			result.JobsFinished, slowdown = result.JobsFinished+1, slowdown+float64(j.Finish-j.Submit)/float64(j.Runtime)
		case "":
			result.JobsUnfinished++
		}
		if j.Outcome == schedule.Missed || j.Deadline > 0 && (j.Finish > j.Deadline || j.Outcome == "" && now > j.Deadline) {
			result.DeadlinesMissed++
		}
		if r := result.Records; r != nil {
			record := JobRecord{ID: j.ID, Outcome: cmp.Or(string(j.Outcome), string(Unfinished)), Reason: j.Reason, Submit: j.Submit, Start: Never, Finish: Never}
			if j.Host != cluster.NoHost {
				record.Host, record.Start = s.hosts[j.Host].spec.ID, j.Start
			}
			if j.Outcome == "" {
				record.Reason = "the run ended first"
			} else if j.Host != cluster.NoHost {
				record.Finish = j.Finish
			}
			r.Jobs = append(r.Jobs, record)
		}
	}
	result.MeanSlowdown, result.MissedShare = share(slowdown, float64(result.JobsFinished)), share(float64(result.DeadlinesMissed), float64(len(s.jobs.vms)))
}
