package schedule

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/schedule/internal/timetable"
)

// OfflineOptions limits the search for a timetable.
type OfflineOptions struct {
	// Effort scales the search, where 1 is the default. The same effort and seed give
	// the same timetable on any number of cores.
	Effort float64
	// Time, if set, searches for up to that long instead.
	Time time.Duration
	Seed uint64
	// Progress, if set, is told now and then how much is done, from 0 to 1.
	Progress func(done float64)
}

// Timetable is a schedule made with every job known beforehand.
type Timetable struct {
	Result
	// Bound is a figure that no schedule's [Problem.Loss] is below.
	Bound float64 `json:"bound"`
	// Optimal says that the bound proves this schedule the best.
	Optimal bool `json:"optimal"`
}

const (
	// offlinePasses is how often the default effort goes over all jobs. Each pass moves
	// the windows, so that no job stays on an edge.
	offlinePasses = 10
	// offlineJobs is the count past which each job gets less work, so that a long log
	// takes about as long as a short one.
	offlineJobs = 1500
	// A pass makes so many annealing moves for each job. Under a time limit passes are
	// shorter, as the last may be cut off before it cools.
	mostMoves, mostTimedMoves, leastMoves = 350, 150, 2
	// The lower bound takes so many subgradient steps for each group of jobs.
	mostBoundSteps, leastBoundSteps = 1000, 60
	// searchShare is the part of a time limit that the search takes, before the lower bound.
	searchShare = 0.85
)

// Offline searches on all cores for the best schedule, knowing every arrival and true
// run time. The result is never worse than that of sjf or edf. If ctx is cancelled it
// returns the best so far. It refuses a problem with a MaxWait. No job spans hosts.
func Offline(ctx context.Context, p *Problem, options OfflineOptions) (Timetable, error) {
	if p.MaxWait > 0 {
		return Timetable{}, fault.Inputf("an offline timetable cannot limit waits: leave out the longest wait, or give the jobs deadlines")
	}
	if err := cmp.Or(booking.Options{Effort: options.Effort, Time: options.Time}.Validate(), p.Validate()); err != nil {
		return Timetable{}, err
	}
	if p.Spans() {
		p = p.onOneHost()
	}
	began := time.Now()
	if options.Time > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, options.Time)
		defer cancel()
	}
	if options.Progress == nil {
		options.Progress = func(float64) {}
	}
	o := newOffline(p)
	// The baselines run to their end whatever happens, so that there is a schedule.
	if err := o.startFromBaselines(context.WithoutCancel(ctx)); err != nil {
		return Timetable{}, err
	}
	o.eachSet(func(s *timetable.Set) { s.Construct(ctx) })
	o.search(ctx, options, began)
	o.eachSet(func(s *timetable.Set) { s.Compact(ctx) })
	defer options.Progress(1)
	return o.timetable(ctx)
}

// offline is a problem in the terms of package timetable.
type offline struct {
	problem *Problem
	sets    []timetable.Set
	// index holds the place in the problem of each job of each set. The rest have
	// their ends from the start, as they can never run.
	index [][]int32
	ends  []End
	// hosts holds the place in the problem of each host in service.
	hosts []int
}

func newOffline(p *Problem) *offline {
	o, empty := &offline{problem: p, ends: make([]End, len(p.Jobs))}, p.emptyRooms()
	var inService []cluster.Host
	for h := range p.Hosts {
		if p.Hosts[h].Usable() {
			o.hosts, inService = append(o.hosts, h), append(inService, p.Hosts[h])
		}
	}
	for _, all := range p.sets() {
		set, index := timetable.Set{Hosts: inService}, []int32(nil)
		for _, i := range all {
			o.ends[i] = End{Outcome: Missed, Host: cluster.NoHost}
			if j := p.offlineJob(i); !fitsAny(empty, &p.Jobs[i]) {
				o.ends[i].Outcome, o.ends[i].Reason = Rejected, p.whyRejected(empty, &p.Jobs[i])
			} else if j.Latest >= j.Release {
				set.Jobs, index = append(set.Jobs, j), append(index, i)
			}
		}
		o.sets, o.index = append(o.sets, set), append(o.index, index)
	}
	return o
}

// offlineJob gives a job the cost by which it adds to the loss.
func (p *Problem) offlineJob(index int32) timetable.Job {
	job := &p.Jobs[index]
	j := timetable.Job{Size: job.Size, Needs: job.Needs, Release: job.Submit, Due: job.Submit, Length: job.Runtime, Latest: horizon}
	switch {
	case p.Goal == Deadlines && job.Deadline > 0:
		j.Optional, j.Latest = true, job.Deadline-job.Runtime
	case p.Goal == Deadlines:
	case p.Bounded && job.Runtime < ShortestRun:
		j.Weight, j.Due = 1/float64(ShortestRun), job.Submit+ShortestRun-job.Runtime
	default:
		j.Weight = 1 / float64(job.Runtime)
	}
	return j
}

func (o *offline) eachSet(do func(*timetable.Set)) {
	_ = parallel.Each(len(o.sets), func(i int) error { do(&o.sets[i]); return nil }) // No job fails.
}

func (o *offline) startFromBaselines(ctx context.Context) error {
	for _, policy := range []rule{sjf, edf} {
		result, err := Run(ctx, o.problem, policy)
		if err != nil {
			return err
		}
		for s, index := range o.index {
			plan := make([]cluster.Slot, len(index))
			for k, i := range index {
				plan[k].Host = cluster.NoHost
				if end := &result.Ends[i]; end.Host != cluster.NoHost && end.Start <= o.sets[s].Jobs[k].Latest {
					plan[k] = cluster.Slot{Host: slices.Index(o.hosts, end.Host), Start: end.Start, GPUs: end.GPUs}
				}
			}
			o.sets[s].Offer(plan)
		}
	}
	return nil
}

// perJob scales the work for each job down to a floor as the problem grows.
func (o *offline) perJob(most, least float64) float64 {
	return max(least, most*offlineJobs/float64(max(len(o.ends), offlineJobs)))
}

func (o *offline) search(ctx context.Context, options OfflineOptions, began time.Time) {
	effort := cmp.Or(options.Effort, 1)
	passes := math.Ceil(offlinePasses * effort)
	moves := o.perJob(mostMoves, leastMoves) * offlinePasses * effort / passes
	done := func(pass float64) float64 { return pass / passes }
	if options.Time > 0 {
		limit := time.Duration(searchShare * float64(options.Time))
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, began.Add(limit))
		defer cancel()
		moves, done = o.perJob(mostTimedMoves, leastMoves), func(float64) float64 { return float64(time.Since(began)) / float64(limit) }
	}
	hasCost := func(s timetable.Set) bool { return s.Cost() > 0 }
	for pass := 0.0; done(pass) < 1 && ctx.Err() == nil && slices.ContainsFunc(o.sets, hasCost); pass++ {
		options.Progress(searchShare * min(done(pass), 1))
		timetable.Improve(ctx, o.sets, moves, options.Seed<<24^options.Seed>>40^uint64(pass))
	}
}

func (o *offline) timetable(ctx context.Context) (Timetable, error) {
	// A reason for a miss must speak of the true run time, which is all that was used.
	p, cost := *o.problem, 0.0
	p.Jobs = slices.Clone(p.Jobs)
	for i := range p.Jobs {
		p.Jobs[i].Expected = 0
	}
	for s, index := range o.index {
		cost += o.sets[s].Cost()
		for k, at := range o.sets[s].Plan {
			if at.Host != cluster.NoHost {
				o.ends[index[k]] = ranAt(&p.Jobs[index[k]], o.hosts[at.Host], at.GPUs, at.Start)
			}
		}
	}
	result, err := p.judge(p.sets(), o.ends)
	if err != nil {
		return Timetable{}, err
	}
	bound, proved := timetable.Bound(ctx, o.sets, int(o.perJob(mostBoundSteps, leastBoundSteps)))
	t := Timetable{Result: result, Bound: p.Loss(&result), Optimal: proved}
	if !proved {
		counted := len(p.Jobs)
		if p.Goal != Deadlines {
			counted -= result.Rejected
		}
		t.Bound = max(0, t.Bound-(cost-bound)/float64(counted))
	}
	return t, nil
}
