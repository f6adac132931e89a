package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/workload"
)

// Batch is jobs that run on what the VMs leave. A job holds its size on its hosts, never
// moves, and goes back to its last checkpoint if a VM needs its room or one of them fails.
// Its run time is that on cores of its own.
type Batch struct {
	Jobs   []workload.Job
	Goal   schedule.Goal
	Policy schedule.Policy
	// Log says that the jobs are from an HPC log, as [schedule.Problem.Bounded] does.
	Log bool
}

func (b *Batch) validate(hosts []cluster.Host) error {
	switch {
	case len(b.Jobs) == 0:
		return nil
	case b.Policy == nil:
		return errors.New("there are jobs, but no policy to schedule them")
	case slices.ContainsFunc(b.Jobs, func(j workload.Job) bool { return j.Size[cluster.CPU] < int64(j.Pieces()) || !onClock(j.Submit) }):
		return errors.New("each job needs some CPU, and must be submitted within 100 years of time 0")
	}
	return b.problem(hosts, new(grid)).Validate()
}

func (b *Batch) problem(hosts []cluster.Host, grid cluster.Grid) *schedule.Problem {
	return &schedule.Problem{Hosts: hosts, Jobs: b.Jobs, Goal: b.Goal, Bounded: b.Log, Grid: grid}
}

// withJobVMs returns the VMs, the slots for parts, and then one for each job, which no host is too slow for.
func (c *Config) withJobVMs() []VM {
	vms := slices.Clip(c.VMs)
	if len(c.Batch.Jobs) == 0 {
		return vms
	}
	slowest := cluster.SlowestCore(c.Hosts)
	vms = append(vms, c.partSlots(slowest)...)
	for i, j := range c.Batch.Jobs {
		vms = append(vms, VM{ID: fmt.Sprintf("job %s (%d)", j.ID, i+1), Size: j.Size, Needs: j.Needs, Speed: slowest, Fixed: "it is a job"})
	}
	return vms
}

type job struct {
	*workload.Job
	// End has no Outcome until the job is over. If it finishes, that will be started.
	schedule.End
	started schedule.Outcome
	index   int
	// began is its latest start, and kept the nanoseconds of its run time that were safe by then.
	began time.Duration
	kept  float64
	// parts holds its VMs while it runs, of which busy have work left. Seats is for its record.
	parts []*vm
	busy  int
	seats []JobPart
}

// jobFeed drives the job engine, and runs each job that it starts as a VM.
type jobFeed struct {
	// queue is nil if there are no jobs.
	queue                     *schedule.Queue
	vms, order                []*vm
	next, ended               int
	arrives, decides, recalls kernel.Timer
	// stale lists the hosts whose room may have changed since it was measured.
	stale   []int
	isStale []bool
	spanning
}

func (f *jobFeed) waiting() bool { return f.queue != nil && len(f.queue.Waiting) > 0 }

func (f *jobFeed) running() bool { return f.queue != nil && len(f.queue.Running) > 0 }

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
	problem := s.config.Batch.problem(s.config.Hosts, s.Grid())
	if problem.Surplus = s.surplusHosts(); problem.Spans() {
		s.feedSlots()
	}
	// The queue is told what the jobs take with their checkpoints, and later what is left of that.
	problem.Jobs = slices.Clone(jobs)
	for i := range problem.Jobs {
		j := &problem.Jobs[i]
		j.Runtime, j.Expected = s.config.Checkpoints.lengthOf(j.Runtime), s.config.Checkpoints.lengthOf(j.Expected)
	}
	feed.order = slices.SortedStableFunc(slices.Values(feed.vms), func(a, b *vm) int { return cmp.Compare(a.job.Submit, b.job.Submit) })
	feed.queue = schedule.NewQueue(problem, s.settleJob, func(h int) bool { return !s.hosts[h].awake() || s.hosts[h].sleepWhenEmpty })
	feed.isStale = make([]bool, len(s.hosts))
	for h := range s.hosts {
		feed.roomChanged(h)
	}
	feed.arrives, feed.decides = kernel.Timer{Priority: atTaskArrival, Fire: s.submitJob}, kernel.Timer{Priority: atScale, Fire: s.decideJobs}
	feed.recalls = kernel.Timer{Priority: atTaskArrival, Fire: func() { s.kernel.Set(&feed.decides, s.kernel.Now()) }}
	s.kernel.Set(&feed.arrives, feed.order[0].job.Submit)
}

func (s *Simulation) submitJob() {
	feed := &s.jobs
	v := feed.order[feed.next]
	if feed.next++; feed.next < len(feed.order) {
		s.kernel.Set(&feed.arrives, feed.order[feed.next].job.Submit)
	}
	v.arrived = s.kernel.Now()
	s.measureRoom()
	feed.queue.Submit(v.job.index)
	s.kernel.Set(&feed.decides, s.kernel.Now())
}

func (s *Simulation) decideJobs() {
	feed, now := &s.jobs, s.kernel.Now()
	suspender, suspends := s.config.Batch.Policy.(schedule.Suspender)
	var due time.Duration
	if suspends {
		if due = s.suspendJobs(suspender); due > now {
			s.kernel.Set(&feed.recalls, due)
		}
	}
	starts := 0
	for ; feed.waiting(); starts++ {
		s.measureRoom()
		started, recall, err := feed.queue.Decide(s.config.Batch.Policy)
		if err != nil {
			s.fail(fmt.Errorf("the policy for jobs failed at %v: %w", now, err))
		} else if recall > 0 && (due <= now || recall < due) {
			s.kernel.Set(&feed.recalls, recall)
		}
		if !started {
			break
		}
	}
	switch {
	case suspends && starts > 0:
		// It has yet to say when it would stop the jobs that have just started.
		s.kernel.Set(&feed.decides, now)
	case feed.waiting():
		// Room also comes free when the VMs' demand falls.
		s.kernel.Set(&feed.decides, now+s.config.Interval)
	}
}

// settleJob carries out what the queue has decided for a job.
func (s *Simulation) settleJob(index int, end schedule.End) {
	v := s.jobs.vms[index]
	if end.Host == cluster.NoHost {
		s.endJob(v, end.Outcome, cmp.Or(end.Reason, "it could no longer meet its deadline"))
		return
	}
	if v.job.began = end.Start; v.job.kept == 0 {
		v.job.Start, v.job.started = end.Start, end.Outcome
	}
	s.startParts(v.job, &end)
}

// finishJob ends a part's work. The part holds its room until the slowest has ended too.
func (s *Simulation) finishJob(v *vm) {
	j := v.job
	s.touch(v)
	v.finishAt, v.running, v.load = Never, v.running[:0], 0
	if j.busy--; j.busy > 0 {
		return
	}
	s.jobs.queue.Now, j.Finish = s.kernel.Now(), s.kernel.Now()
	s.jobs.queue.Release(j.index, j.began)
	s.stopParts(j)
	s.endJob(s.jobs.vms[j.index], j.started, "")
}

func (s *Simulation) endJob(v *vm, outcome schedule.Outcome, reason string) {
	v.job.Outcome, v.job.Reason, v.life, v.monitor.history = outcome, reason, gone, cluster.History{}
	s.jobs.ended++
}

func (s *Simulation) sumJobs(result *Result, now time.Duration) {
	result.Storage.add(balanceOf(cluster.Storage, s.jobs.held[cluster.Storage]/1e9, 0))
	var slowdown float64
	for _, v := range s.jobs.vms {
		j := v.job
		switch j.Outcome {
		case schedule.Rejected:
			result.JobsRejected++
		case schedule.Scheduled, schedule.Postponed:
			result.JobsFinished, slowdown = result.JobsFinished+1, slowdown+float64(j.Finish-j.Submit)/float64(j.Runtime)
		case schedule.Missed:
			result.JobsDropped++
		case "":
			result.JobsUnfinished++
		}
		if j.Outcome == schedule.Missed || j.Deadline > 0 && (j.Finish > j.Deadline || j.Outcome == "" && now > j.Deadline) {
			result.DeadlinesMissed++
		}
		if r := result.Records; r != nil {
			record := JobRecord{ID: j.ID, Outcome: cmp.Or(string(j.Outcome), string(Unfinished)), Reason: j.Reason, Submit: j.Submit, Start: Never, Finish: Never}
			if j.Host != cluster.NoHost {
				record.Host, record.GPUs, record.Parts = s.hosts[j.Host].spec.ID, j.GPUs, j.seats
			}
			if j.Host != cluster.NoHost || j.kept > 0 {
				record.Start = j.Start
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
