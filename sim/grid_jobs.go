package sim

import (
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/shift"
	"github.com/tonnage/tonnage/schedule"
)

// ShiftFigures is what the jobs that finished are charged, in kg of CO2 or in money, by the goal.
type ShiftFigures struct {
	Goal schedule.Goal `json:"goal"`
	// Jobs is their charge, and OnArrival what it would have been had each started at once, on the host where it ended.
	Jobs      float64 `json:"jobs"`
	OnArrival float64 `json:"on_arrival"`
	// Bound is a charge that no schedule goes below, though it knew every job and the future, unless more is late.
	Bound float64 `json:"bound"`
}

// A stay is some of a job's cores on a host, for a time.
type stay struct {
	host     int
	cores    float64
	from, to time.Duration
}

// chargeJob notes that some cores of a job, in millionths, have run on a host from a time until now.
func (s *Simulation) chargeJob(index, host int, cores int64, from time.Duration) {
	if g := &s.grid; s.config.Batch.Goal.Shifts() {
		if g.stays == nil {
			g.stays = make([][]stay, len(s.config.Batch.Jobs))
		}
		g.stays[index] = append(g.stays[index], stay{host, float64(cores) / float64(cluster.Core), from, s.kernel.Now()})
	}
}

// jobsDeferred reports whether a job may be waiting for a better time.
func (s *Simulation) jobsDeferred() bool {
	return s.config.Batch.Goal.Shifts() && s.jobs.waiting() &&
		slices.ContainsFunc(s.jobs.queue.Waiting, func(j schedule.WaitingJob) bool { return j.Deadline > s.kernel.Now() })
}

func (s *Simulation) sumShifting() *ShiftFigures {
	batch := &s.config.Batch
	if !batch.Goal.Shifts() {
		return nil
	}
	f := &ShiftFigures{Goal: batch.Goal}
	speed := cluster.SlowestCore(s.config.Hosts)
	var jobs []shift.Job
	var charged [][]stay
	var runtimes []time.Duration
	var end time.Duration
	_, suspends := batch.Policy.(schedule.Suspender)
	for i, stays := range s.grid.stays {
		j := s.jobs.vms[i].job
		if j.Outcome == schedule.Scheduled || j.Outcome == schedule.Postponed {
			cores, length := float64(j.Size[cluster.CPU])/float64(cluster.Core), s.config.Checkpoints.lengthOf(j.Runtime)
			job := shift.Job{MIPS: cores * speed, From: j.Submit, Until: max(j.Deadline, j.Finish, j.Submit+length), Length: length}
			jobs, charged, runtimes, end = append(jobs, job), append(charged, stays), append(runtimes, j.Runtime), max(end, job.Until)
		}
	}
	sites, siteOf := s.shiftSites(end)
	for i, stays := range charged {
		var host int
		for _, stay := range stays {
			host = stay.host
			f.Jobs += float64(stay.cores * speed * shift.WattsPerMIPS(s.hosts[host].spec) * sites[siteOf[host]].Rate.Sum(stay.from, stay.to))
		}
		j := &jobs[i]
		f.OnArrival += float64(j.MIPS * shift.WattsPerMIPS(s.hosts[host].spec) * sites[siteOf[host]].Rate.Sum(j.From, j.From+j.Length))
		if suspends {
			// A job that is suspended often enough takes no checkpoint.
			j.Length = runtimes[i]
		}
	}
	// A job that is slowed while the price is negative earns more than its run time allows for.
	f.Bound = min(shift.Bound(sites, jobs, suspends || s.counts.JobRestarts > 0, f.Jobs), f.Jobs)
	return f
}

// shiftSites returns the true charge of a watt-hour at each site up to a time, and each host's site.
func (s *Simulation) shiftSites(end time.Duration) (sites []shift.Site, siteOf []int) {
	goal, scale, known := s.config.Batch.Goal, 1e-3, map[int]int{}
	if goal == schedule.Carbon {
		scale = 1e-6
	}
	// Far deadlines and short steps must not fill the memory.
	end = min(end, 2*s.Now()+30*24*time.Hour)
	for i := range s.hosts {
		at, seen := known[s.siteOf(i)]
		if t := s.tariffOf(i); !seen {
			at, known[s.siteOf(i)] = len(sites), len(sites)
			signal := t.signal(goal.Tariff())
			sites = append(sites, shift.Site{Weight: math.Inf(1), Rate: shift.NewCurve(0, end+1, func(at time.Duration) (float64, time.Duration) {
				value, until := signal.At(at)
				pue, pueUntil := t.PUE.At(at)
				return value * max(pue, 1) * scale, min(until, pueUntil)
			})})
		}
		h := s.hosts[i].spec
		siteOf, sites[at].MIPS, sites[at].Weight = append(siteOf, at), sites[at].MIPS+h.MIPS(), min(sites[at].Weight, shift.WattsPerMIPS(h))
	}
	return sites, siteOf
}
