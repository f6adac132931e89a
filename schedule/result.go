package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

// Outcome is how a job ended.
type Outcome string

// The outcomes.
const (
	// Scheduled jobs started on arrival, and Postponed ones later.
	Scheduled Outcome = "scheduled"
	Postponed Outcome = "postponed"
	// Missed jobs were dropped, as they could no longer meet their deadline.
	Missed Outcome = "missed"
	// Rejected jobs could run on no host, even an empty one.
	Rejected Outcome = "rejected"
)

// End is the fate of one job. Host is NoHost for one that never ran, which has a Reason.
type End struct {
	Outcome       Outcome
	Host          int
	GPUs          cluster.Devices
	Start, Finish time.Duration
	Reason        string
	// Parts is nil unless the problem [Problem.Spans]. Host and GPUs are then those of the first.
	Parts []Part
}

func ranAt(j *workload.Job, host int, gpus cluster.Devices, start time.Duration) End {
	if start == j.Submit {
		return End{Scheduled, host, gpus, start, start + j.Runtime, "", nil}
	}
	return End{Postponed, host, gpus, start, start + j.Runtime, "", nil}
}

// Result is a schedule that has passed the checker. Times are in seconds, and the
// means are over the jobs that ran.
type Result struct {
	MeanSlowdown        float64 `json:"mean_slowdown"`
	MeanBoundedSlowdown float64 `json:"mean_bounded_slowdown"`
	// MeanCompletion is the mean of finish minus submit.
	MeanCompletion float64 `json:"mean_completion"`
	MeanWait       float64 `json:"mean_wait"`
	Wait95         float64 `json:"wait_p95"`
	LongestWait    float64 `json:"longest_wait"`
	// MissedShare is the share of all jobs that were dropped or finished late.
	MissedShare float64 `json:"missed_share"`
	// Utilisation is the share in use of the CPU in service, from each set's first submit to its last finish.
	Utilisation float64 `json:"utilisation"`
	Scheduled   int     `json:"scheduled"`
	Postponed   int     `json:"postponed"`
	Missed      int     `json:"missed"`
	Rejected    int     `json:"rejected"`
	// Late counts the jobs that ran and finished after their deadline.
	Late int `json:"late"`
	// Ends has an entry for each of the problem's jobs.
	Ends []End `json:"-"`
}

// Loss returns the figure that a problem's goal wants low.
func (p *Problem) Loss(r *Result) float64 {
	switch {
	case p.Goal == Deadlines:
		return r.MissedShare
	case p.Bounded:
		return r.MeanBoundedSlowdown
	}
	return r.MeanSlowdown
}

// tally holds the sums that a loss follows from.
type tally struct {
	longestWait                  time.Duration
	jobs, ran, missed, postponed int
	slowdown, bounded            float64
}

func (t *tally) add(j *workload.Job, end *End) {
	if t.jobs++; end.Outcome == Postponed {
		t.postponed++
	}
	if end.Outcome == Missed || j.Deadline > 0 && end.Finish > j.Deadline {
		t.missed++
	}
	if end.Host != cluster.NoHost {
		flow := float64(end.Finish - j.Submit)
		t.ran++
		t.longestWait = max(t.longestWait, end.Start-j.Submit)
		t.slowdown += flow / float64(j.Runtime)
		t.bounded += max(flow/float64(max(j.Runtime, ShortestRun)), 1)
	}
}

func (t *tally) result() Result {
	ran := float64(max(t.ran, 1))
	return Result{MeanSlowdown: t.slowdown / ran, MeanBoundedSlowdown: t.bounded / ran, MissedShare: float64(t.missed) / float64(max(t.jobs, 1))}
}

// judge checks the ends of the jobs and sums them up. It skips a set that is not over.
func (p *Problem) judge(sets [][]int32, ends []End) (Result, error) {
	var t tally
	waits := make([]time.Duration, 0, len(ends))
	var bookings []cluster.Booking
	var flow, used, span, cpu float64
	counts := make(map[Outcome]int)
	for _, jobs := range sets {
		if slices.ContainsFunc(jobs, func(i int32) bool { return ends[i].Outcome == "" }) {
			continue
		}
		first := p.Jobs[jobs[0]].Submit
		last := first
		bookings = slices.Grow(bookings[:0], len(jobs))
		for _, i := range jobs {
			j, end := &p.Jobs[i], &ends[i]
			t.add(j, end)
			if counts[end.Outcome]++; end.Outcome == Missed {
				end.Reason = whyMissed(j)
			}
			if end.Host == cluster.NoHost {
				continue
			}
			if end.Start < j.Submit || end.Finish != end.Start+j.Runtime {
				return Result{}, fmt.Errorf("the schedule fails its check: %s starts before it arrives, or does not run for its time", j.ID)
			}
			if err := p.checkParts(j, end.Parts); err != nil {
				return Result{}, fmt.Errorf("the schedule fails its check: %s %w", j.ID, err)
			}
			for _, part := range end.Held(j) {
				bookings = append(bookings, cluster.Booking{ID: j.ID, Size: part.Size, Needs: part.Needs, Slot: cluster.Slot{Host: part.Host, Start: end.Start, GPUs: part.GPUs}, Finish: end.Finish})
			}
			waits, last = append(waits, end.Start-j.Submit), max(last, end.Finish)
			flow += (end.Finish - j.Submit).Seconds()
			used += float64(j.Size[cluster.CPU]) * j.Runtime.Seconds()
		}
		if err := cluster.CheckBookings(p.Hosts, cluster.Overcommit{}, bookings); err != nil {
			return Result{}, fmt.Errorf("the schedule fails its check: %w", err)
		}
		span += (last - first).Seconds()
	}
	r := t.result()
	r.Ends, r.Scheduled, r.Postponed, r.Missed, r.Rejected = ends, counts[Scheduled], counts[Postponed], counts[Missed], counts[Rejected]
	r.Late = t.missed - r.Missed
	if len(waits) == 0 {
		return r, nil
	}
	slices.Sort(waits)
	for _, wait := range waits {
		r.MeanWait += wait.Seconds()
	}
	for i := range p.Hosts {
		if p.Hosts[i].Usable() {
			cpu += float64(p.Hosts[i].Size[cluster.CPU])
		}
	}
	r.MeanWait, r.MeanCompletion, r.Utilisation = r.MeanWait/float64(t.ran), flow/float64(t.ran), used/(cpu*span)
	r.Wait95, r.LongestWait = waits[(95*len(waits)+99)/100-1].Seconds(), waits[len(waits)-1].Seconds()
	return r, nil
}

func whyMissed(j *workload.Job) string {
	if latest := j.Deadline - expected(j); latest >= j.Submit {
		return fmt.Sprintf("to meet its deadline it had to start within %s s of arriving, and it did not", units.Seconds(latest-j.Submit))
	}
	return "it could not meet its deadline even by starting on arrival"
}
