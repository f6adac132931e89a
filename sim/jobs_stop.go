package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/schedule"
)

// workLeft returns the nanoseconds of a job's run time that it has yet to keep.
func (j *job) workLeft() float64 { return max(float64(j.Runtime)-j.kept, 1) }

// lengthOf returns how long some of a job's run time takes with its checkpoints.
func (c Checkpoints) lengthOf(work time.Duration) time.Duration {
	if c.Every == 0 {
		return work
	}
	return time.Duration(min(c.with(float64(work)), float64(horizon/4)))
}

// spent returns the nanoseconds that a part has worked since its job last started.
func (s *Simulation) spent(v *vm) float64 {
	spent := s.config.Checkpoints.with(v.job.workLeft())
	if s.touch(v); len(v.running) > 0 {
		spent -= v.running[0].left(v)
	}
	return max(spent, 0)
}

// progressOf returns what the slowest part of a running job has spent.
func (s *Simulation) progressOf(j *job) float64 {
	least := s.spent(j.parts[0])
	for _, v := range j.parts[1:] {
		least = min(least, s.spent(v))
	}
	return least
}

// requeueJob stops the job that a VM is part of, which loses its work since the last checkpoint.
func (s *Simulation) requeueJob(v *vm) {
	j := v.job
	work, took := s.config.Checkpoints.saved(s.progressOf(j))
	for _, part := range j.parts {
		s.outages.lostWork += max(s.spent(part)-took, 0) / 1e9 * part.speed * float64(part.cores) / float64(cluster.Core)
	}
	s.counts.JobRestarts++
	s.queueAgain(j, work)
	s.kernel.Set(&s.jobs.decides, s.kernel.Now())
}

// suspendJobs stops the jobs that a policy names, which keep all their work. It returns when to ask again.
func (s *Simulation) suspendJobs(policy schedule.Suspender) time.Duration {
	s.measureRoom()
	jobs, recall := policy.Suspend(&s.jobs.queue.State)
	for _, index := range jobs {
		// A job that was stopped as it started could start and stop for ever.
		if j := s.jobs.vms[index].job; j.parts != nil && j.began < s.kernel.Now() {
			spent := s.progressOf(j)
			work, took := s.config.Checkpoints.saved(spent)
			s.queueAgain(j, work+min(max(spent-took, 0), float64(cmp.Or(s.config.Checkpoints.Every, horizon))))
		}
	}
	return recall
}

// queueAgain stops a job that keeps some more nanoseconds of its run time.
func (s *Simulation) queueAgain(j *job, kept float64) {
	s.stopParts(j)
	j.kept, j.Host, j.GPUs, j.seats = j.kept+kept, cluster.NoHost, 0, nil
	// A job that has overrun may end at any moment.
	expected := cmp.Or(j.Expected, j.Runtime)
	left := max(expected-time.Duration(j.kept+0.5), min(expected, time.Second))
	s.jobs.queue.Now = s.kernel.Now()
	s.jobs.queue.Requeue(j.index, j.began, s.config.Checkpoints.lengthOf(left))
}

// displaceJobs places a VM on the host where the fewest jobs must give way, the
// latest started first and then the shortest. It reports whether there was one.
func (s *Simulation) displaceJobs(v *vm) bool {
	byHost := make([][]*vm, len(s.hosts))
	for _, r := range slices.Backward(s.jobs.queue.Running) {
		for _, part := range s.jobs.vms[r.Index].job.parts {
			h := s.ledger.Host(part.index)
			byHost[h] = append(byHost[h], part)
		}
	}
	var home *host
	var fewest []*vm
	var seats []cluster.Seat
	for h, jobs := range byHost {
		slices.SortStableFunc(jobs, func(a, b *vm) int {
			return cmp.Or(cmp.Compare(b.job.began, a.job.began), cmp.Compare(cmp.Or(a.job.Expected, a.job.Runtime), cmp.Or(b.job.Expected, b.job.Runtime)))
		})
		n := 0
		for seats = seats[:0]; n < len(jobs) && !s.ledger.Fits(v.index, h); n++ {
			seats = append(seats, s.ledger.Seat(jobs[n].index))
			s.ledger.Assign(jobs[n].index, cluster.NoHost)
		}
		if s.ledger.Fits(v.index, h) && (home == nil || n < len(fewest)) {
			home, fewest = &s.hosts[h], jobs[:n]
		}
		for i, seat := range seats {
			s.ledger.Put(jobs[i].index, seat)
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
