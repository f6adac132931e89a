package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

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
	if x < 10 {
		return fmt.Sprintf("%.3f", x)
	}
	return Figure(x)
}

// inUnit turns seconds into the file's own unit.
func (s Schedule) inUnit(seconds float64) float64 {
	return seconds / cmp.Or(s.File.Clock.Unit, time.Second).Seconds()
}

// span names a unit only if the file makes clear that its times are real ones.
func (s Schedule) span(seconds float64) string {
	if s.File.Log || s.File.Clock != (trace.Clock{}) {
		return Span(seconds)
	}
	return Figure(seconds)
}

// Table gives the schedule's figures, and the first jobs that did not run.
func (s Schedule) Table() Table {
	t := Table{
		Title: fmt.Sprintf("%s runs %s of %s jobs, with %s.",
			s.Policy, Count(s.Scheduled+s.Postponed), Count(len(s.Ends)), lossInWords(s.Problem, s.loss())),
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
	if more := s.Missed + s.Rejected - len(t.Notes); more > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("Not shown: %s more.", Count(more)))
	}
	t.Notes = append(t.Notes, "--out FOLDER or --json gives each job's start and finish, or its reason.")
	return t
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
	if best.Rejected > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("Rejected by every policy, as larger than any host: %s of the jobs.", Count(best.Rejected)))
	}
	return t
}
