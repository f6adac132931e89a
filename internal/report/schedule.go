package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	calendars "github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

// Schedule is what one policy did with a file of jobs.
type Schedule struct {
	schedule.Result
	Policy  string
	Problem *schedule.Problem
	File    *trace.JobFile
	// Bound, if a search gave one, is a loss that no schedule goes below.
	Bound                *float64
	Optimal, Interrupted bool
}

func (s Schedule) loss() float64 { return s.Problem.Loss(&s.Result) }

// lossInWords names the figure that a problem's goal wants low.
func lossInWords(p *schedule.Problem, loss float64) string {
	switch {
	case p.Goal == schedule.Deadlines:
		return Percent(loss) + " of the jobs missed"
	case p.Bounded:
		return "a mean bounded slowdown of " + slowdown(loss)
	}
	return "a mean slowdown of " + slowdown(loss)
}

// slowdown keeps a digit more than Figure near 1, where policies differ little.
func slowdown(x float64) string {
	if x == 0 { // No job ran.
		return "-"
	} else if x < 10 {
		return fmt.Sprintf("%.3f", x)
	}
	return Figure(x)
}

// realTimes reports whether the file makes clear that its times have a unit.
func (s Schedule) realTimes() bool { return s.File.Log || s.File.Clock != (trace.Clock{}) }

func (s Schedule) span(seconds float64) string {
	if s.realTimes() {
		return Span(seconds)
	}
	return Figure(seconds)
}

func (s Schedule) ran() int { return s.Scheduled + s.Postponed }

func (s Schedule) headline() string {
	text := fmt.Sprintf("%s runs %s of %s jobs", s.Policy, Count(s.ran()), Count(len(s.Ends)))
	if s.ran() == 0 {
		return text + "."
	}
	return text + ", with " + lossInWords(s.Problem, s.loss()) + "."
}

// Table gives the schedule's figures, and the first jobs that did not run.
func (s Schedule) Table() Table {
	t := Table{
		Title:   s.headline(),
		Figures: []int{1},
		Rows: [][]string{
			{"Mean slowdown", slowdown(s.MeanSlowdown)},
			{"Mean bounded slowdown", slowdown(s.MeanBoundedSlowdown)},
			{"Mean completion time", s.span(s.MeanCompletion)},
			{"Mean wait", s.span(s.MeanWait)},
			{"95th percentile wait", s.span(s.Wait95)},
			{"Longest wait", s.span(s.LongestWait)},
			{"CPU utilisation", Percent(s.Utilisation)},
			{"Scheduled on arrival", Count(s.Scheduled)},
			{"Postponed", Count(s.Postponed)},
			{"Ran, but finished late", Count(s.Late)},
			{"Missed and dropped", Count(s.Missed)},
			{"Rejected", Count(s.Rejected)},
		},
	}
	if bound := s.boundInWords(); bound != "" {
		t.Title += "\n" + bound
	}
	for i := 0; i < len(s.Ends) && len(t.Notes) < shownRefusals; i++ {
		if end := &s.Ends[i]; end.Reason != "" {
			t.Notes = append(t.Notes, fmt.Sprintf("%s is %s: %s.", jobInWords(&s.Problem.Jobs[i]), end.Outcome, end.Reason))
		}
	}
	t.noteMore(s.Missed+s.Rejected, "job's start and finish, or its reason")
	t.noteGPUs("At the peak", s.gpuUse())
	return t
}

// gpuUse is nil for several sets of jobs, each of which has the hosts to itself.
func (s Schedule) gpuUse() *cluster.GPUUse {
	jobs := s.Problem.Jobs
	if !slices.ContainsFunc(s.Problem.Hosts, func(h cluster.Host) bool { return h.GPUs > 0 }) || slices.ContainsFunc(jobs, func(j workload.Job) bool { return j.Set != jobs[0].Set }) {
		return nil
	}
	count, partAt := s.parts()
	return calendars.GPUsAtPeak(s.Problem.Hosts, cluster.Overcommit{}, count, func(i int) cluster.Booking {
		job, part := partAt(i)
		end := &s.Ends[job]
		b := cluster.Booking{Size: part.Size, Needs: part.Needs, Slot: cluster.Slot{Host: part.Host, Start: end.Start, GPUs: part.GPUs}, Finish: end.Finish}
		if end.Outcome != schedule.Scheduled && end.Outcome != schedule.Postponed {
			b.Host = cluster.NoHost
		}
		return b
	})
}

func (s Schedule) boundInWords() string {
	switch {
	case s.Bound == nil:
		return ""
	case s.Optimal:
		return "No schedule is better."
	}
	return "No schedule does better than " + lossInWords(s.Problem, *s.Bound) + "."
}

func jobInWords(j *workload.Job) string {
	if j.Set == "" {
		return "Job " + j.ID
	}
	return "Job " + j.ID + " of set " + j.Set
}

func bestSchedule(runs []Schedule) Schedule {
	return slices.MinFunc(runs, func(a, b Schedule) int { return cmp.Compare(a.loss(), b.loss()) })
}

// schedulesTable sets several policies' schedules side by side.
func schedulesTable(runs []Schedule) Table {
	best := bestSchedule(runs)
	t := Table{
		Title:   fmt.Sprintf("%s does best, with %s.", best.Policy, lossInWords(best.Problem, best.loss())),
		Header:  []string{"Policy", "Slowdown", "Bounded", "Completion", "Mean wait", "95% wait", "Longest", "Postponed", "Missed", "CPU"},
		Figures: []int{1, 2, 3, 4, 5, 6, 7, 8, 9},
	}
	for _, s := range runs {
		t.Rows = append(t.Rows, []string{
			s.Policy, slowdown(s.MeanSlowdown), slowdown(s.MeanBoundedSlowdown), s.span(s.MeanCompletion), s.span(s.MeanWait),
			s.span(s.Wait95), s.span(s.LongestWait), Count(s.Postponed), Percent(s.MissedShare), Percent(s.Utilisation),
		})
		if bound := s.boundInWords(); bound != "" {
			t.Notes = append(t.Notes, s.Policy+" knew every job beforehand. "+bound)
		}
	}
	if best.ran() == 0 {
		t.Title = best.headline()
	} else if best.ran() < len(best.Ends) {
		t.Title += fmt.Sprintf(" It runs %s of %s jobs.", Count(best.ran()), Count(len(best.Ends)))
	}
	if slices.ContainsFunc(runs, func(s Schedule) bool { return s.ran() < len(s.Ends) }) {
		t.addFigures("Not run", func(row int) string { return Count(len(runs[row].Ends) - runs[row].ran()) })
	}
	if best.Rejected > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("Rejected by every policy, as no host can run them: %s of the jobs.", Count(best.Rejected)))
	}
	return t
}

// scheduleSummary is a Schedule without its jobs, and with times in the file's unit.
type scheduleSummary struct {
	Version int           `json:"version"`
	Policy  string        `json:"policy"`
	Goal    schedule.Goal `json:"goal"`
	// These hide those of the result, to be null if no job ran.
	MeanSlowdown        *float64 `json:"mean_slowdown"`
	MeanBoundedSlowdown *float64 `json:"mean_bounded_slowdown"`
	schedule.Result
	Bound       *float64 `json:"bound,omitempty"`
	Optimal     *bool    `json:"optimal,omitempty"`
	Interrupted bool     `json:"interrupted,omitempty"`
	gpuSummary
}

func (s Schedule) summary() scheduleSummary {
	sum := scheduleSummary{summaryVersion, s.Policy, cmp.Or(s.Problem.Goal, schedule.Slowdown), nil, nil, s.Result, s.Bound, nil, s.Interrupted, summariseGPUs(s.gpuUse())}
	if s.Scheduled+s.Postponed > 0 {
		sum.MeanSlowdown, sum.MeanBoundedSlowdown = &s.MeanSlowdown, &s.MeanBoundedSlowdown
	}
	if s.Bound != nil {
		sum.Optimal = &s.Optimal
	}
	for _, seconds := range []*float64{&sum.MeanCompletion, &sum.MeanWait, &sum.Wait95, &sum.LongestWait} {
		*seconds /= cmp.Or(s.File.Clock.Unit, time.Second).Seconds()
	}
	return sum
}

func (s Schedule) stream(out *jsonStream) {
	type job struct {
		Set     string           `json:"set"`
		ID      string           `json:"id"`
		Outcome schedule.Outcome `json:"outcome"`
		Start   any              `json:"start"`
		Finish  any              `json:"finish"`
		Host    string           `json:"host,omitempty"`
		GPUs    []int            `json:"gpus,omitempty"`
		Parts   []partJSON       `json:"parts,omitempty"`
		Reason  string           `json:"reason,omitempty"`
	}
	out.open(s.summary(), "jobs")
	for i, end := range s.Ends {
		entry := job{Set: s.Problem.Jobs[i].Set, ID: s.Problem.Jobs[i].ID, Outcome: end.Outcome, GPUs: end.GPUs.Indices(), Parts: s.partsJSON(&end), Reason: end.Reason}
		if end.Host != cluster.NoHost {
			entry.Start, entry.Finish, entry.Host = jsonTime(s.File.Clock, end.Start), jsonTime(s.File.Clock, end.Finish), s.Problem.Hosts[end.Host].ID
		}
		out.item(entry)
	}
}

const scheduledHeader = "set,id,outcome,host,submit,start,finish,deadline,reason"

var scheduleFiles = files[Schedule]{
	{"jobs.csv", scheduledHeader, Schedule.writeJobs},
	{summaryFile, "", func(s Schedule, w io.Writer) error { return JSON(w, s.summary()) }},
}

func (s Schedule) writeJobs(w io.Writer) error {
	gpus := gpusColumnIf(s.Problem.Jobs, func(j workload.Job) bool { return asksGPU(j.Needs) })
	return writeCSV(w, scheduledHeader+string(gpus), func(r row) {
		for i, end := range s.Ends {
			j, seats := &s.Problem.Jobs[i], s.seats(i)
			var start, finish, deadline string
			if end.Host != cluster.NoHost {
				start, finish = s.File.Clock.Format(end.Start), s.File.Clock.Format(end.Finish)
			}
			if j.Deadline > 0 {
				deadline = s.File.Clock.Format(j.Deadline)
			}
			gpus.endJobRow(r.Text(j.Set, j.ID, string(end.Outcome), hostsCell(seats), s.File.Clock.Format(j.Submit), start, finish, deadline, end.Reason), seats)
		}
	})
}
