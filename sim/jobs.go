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

// Batch is jobs that run on what the VMs leave. A job holds its size on one host,
// never moves, and starts again if a VM needs its room or its host fails. Its run
// time is that on cores of its own.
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
	case slices.ContainsFunc(b.Jobs, func(j workload.Job) bool { return j.Size[cluster.CPU] == 0 || !onClock(j.Submit) }):
		return errors.New("each job needs some CPU, and must be submitted within 100 years of time 0")
	}
	return b.problem(hosts, new(grid)).Validate()
}

func (b *Batch) problem(hosts []cluster.Host, grid cluster.Grid) *schedule.Problem {
	return &schedule.Problem{Hosts: hosts, Jobs: b.Jobs, Goal: b.Goal, Bounded: b.Log, Grid: grid}
}

// withJobVMs returns the VMs and then one for each job, which no host is too slow for.
func (c *Config) withJobVMs() []VM {
	vms := slices.Clip(c.VMs)
	if len(c.Batch.Jobs) == 0 {
		return vms
	}
	slowest := slices.MinFunc(c.Hosts, func(a, b cluster.Host) int { return cmp.Compare(a.CoreSpeed(), b.CoreSpeed()) })
	for i, j := range c.Batch.Jobs {
		vms = append(vms, VM{ID: fmt.Sprintf("job %s (%d)", j.ID, i+1), Size: j.Size, Needs: j.Needs, Speed: slowest.CoreSpeed(), Fixed: "it is a job"})
	}
	return vms
}

type job struct {
	*workload.Job
	// End has no Outcome until the job is over. If it finishes, that will be started.
	schedule.End
	started schedule.Outcome
	index   int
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
	feed.order = slices.SortedStableFunc(slices.Values(feed.vms), func(a, b *vm) int { return cmp.Compare(a.job.Submit, b.job.Submit) })
	feed.queue = schedule.NewQueue(s.config.Batch.problem(s.config.Hosts, s.Grid()), s.settleJob, func(h int) bool { return !s.hosts[h].awake() || s.hosts[h].sleepWhenEmpty })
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
	feed := &s.jobs
	for feed.waiting() {
		s.measureRoom()
		started, recall, err := feed.queue.Decide(s.config.Batch.Policy)
		if err != nil {
			s.fail(fmt.Errorf("the policy for jobs failed at %v: %w", s.kernel.Now(), err))
		} else if recall > 0 {
			s.kernel.Set(&feed.recalls, recall)
		}
		if !started {
			break
		}
	}
	if feed.waiting() {
		// Room also comes free when the VMs' demand falls.
		s.kernel.Set(&feed.decides, s.kernel.Now()+s.config.Interval)
	}
}

// settleJob carries out what the queue has decided for a job.
func (s *Simulation) settleJob(index int, end schedule.End) {
	v := s.jobs.vms[index]
	if end.Host == cluster.NoHost {
		s.endJob(v, end.Outcome, cmp.Or(end.Reason, "it could no longer meet its deadline"))
		return
	}
	s.touch(v)
	v.running.push(runningTask{finish: v.clock + float64(v.job.Runtime)})
	v.load, v.memoryPool.asked = v.cores, v.job.Size[cluster.Memory]
	s.place(v, &s.hosts[end.Host])
	v.job.Host, v.job.GPUs, v.job.Start, v.job.started = end.Host, s.ledger.Seat(v.index).GPUs, end.Start, end.Outcome
}

func (s *Simulation) stopJob(v *vm) {
	s.chargeJob(v.job.index, v.job.Host, v.cores, v.placedAt)
	s.unplace(v)
	v.running, v.load, v.memoryPool.asked, v.life = v.running[:0], 0, 0, parked
}

func (s *Simulation) finishJob(v *vm) {
	v.finishAt, s.jobs.queue.Now = Never, s.kernel.Now()
	s.jobs.queue.Release(v.job.index, v.job.Start)
	s.stopJob(v)
	v.job.Finish = s.kernel.Now()
	s.endJob(v, v.job.started, "")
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
	s.jobs.queue.Now = s.kernel.Now()
	s.jobs.queue.Requeue(v.job.index, v.job.Start)
	v.job.Host, v.job.GPUs = cluster.NoHost, 0
	s.kernel.Set(&s.jobs.decides, s.kernel.Now())
}

// displaceJobs places a VM on the host where the fewest jobs must give way, the
// latest started first and then the shortest. It reports whether there was one.
func (s *Simulation) displaceJobs(v *vm) bool {
	byHost := make([][]*vm, len(s.hosts))
	for _, r := range slices.Backward(s.jobs.queue.Running) {
		byHost[r.Host] = append(byHost[r.Host], s.jobs.vms[r.Index])
	}
	var home *host
	var fewest []*vm
	for h, jobs := range byHost {
		slices.SortStableFunc(jobs, func(a, b *vm) int {
			return cmp.Or(cmp.Compare(b.job.Start, a.job.Start), cmp.Compare(cmp.Or(a.job.Expected, a.job.Runtime), cmp.Or(b.job.Expected, b.job.Runtime)))
		})
		n := 0
		for ; n < len(jobs) && !s.ledger.Fits(v.index, h); n++ {
			s.ledger.Assign(jobs[n].index, cluster.NoHost)
		}
		if s.ledger.Fits(v.index, h) && (home == nil || n < len(fewest)) {
			home, fewest = &s.hosts[h], jobs[:n]
		}
		for _, j := range jobs[:n] {
			s.ledger.Put(j.index, cluster.Seat{Host: h, GPUs: j.job.GPUs})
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
				record.Host, record.GPUs, record.Start = s.hosts[j.Host].spec.ID, j.GPUs, j.Start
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
