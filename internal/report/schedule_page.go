package report

import (
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/schedule"
)

// schedulesPage sets the policies side by side, and shows the jobs of the best.
func schedulesPage(runs []Schedule) page.Page {
	best := bestSchedule(runs)
	interrupted := slices.ContainsFunc(runs, func(s Schedule) bool { return s.Interrupted })
	if len(runs) == 1 {
		return noteInterruption(best.Table().Page("Figures", best.timeline()), interrupted)
	}
	return noteInterruption(schedulesTable(runs).Page("Policies", lossBars("Policies side by side", runs), best.timeline()), interrupted)
}

// lossAxis names the figure that a problem's goal wants low, and gives the factor to show it by.
func lossAxis(p *schedule.Problem) (label string, factor float64) {
	switch {
	case p.Goal == schedule.Deadlines:
		return "Jobs missed (%)", 100
	case p.Bounded:
		return "Mean bounded slowdown (×)", 1
	}
	return "Mean slowdown (×)", 1
}

func lossBars(title string, runs []Schedule) page.Bars {
	label, factor := lossAxis(runs[0].Problem)
	bars := barsOf(title, label, runs, func(s Schedule) (string, float64) { return s.Policy, factor * s.loss() })
	bars.Note = "Lower is better."
	return bars
}

// timeline shows the first set alone, since each set has the hosts to itself.
func (s Schedule) timeline() page.Timeline {
	t := page.Timeline{
		Title: "Jobs under " + s.Policy, Things: "Jobs", Lanes: hostNames(s.Problem.Hosts),
		Kinds: append(slices.Clone(jobKinds), "finished late"), Note: "Only jobs that ran are drawn.",
	}
	jobs, set := s.Problem.Jobs, ""
	if len(jobs) > 0 && jobs[0].Set != "" {
		set = jobs[0].Set
		t.Note = "Only the jobs of set " + set + " that ran are drawn."
	}
	count, partAt := s.parts()
	return withBookings(t, s.File.Clock, s.realTimes(), count, func(i int) (booking, bool) {
		job, part := partAt(i)
		j, end := &jobs[job], &s.Ends[job]
		kind := waited(end.Start > j.Submit)
		if j.Deadline > 0 && end.Finish > j.Deadline {
			kind = len(jobKinds)
		}
		return booking{j.ID, part.Host, kind, end.Start, end.Finish}, end.Host != cluster.NoHost && j.Set == set
	})
}

// Page shows the learning curve, and the model beside the baselines. It follows [Training.Compare].
func (t *Training) Page() page.Page {
	label, factor := lossAxis(t.HeldBack)
	curve := page.Lines{Title: "Learning curve", X: "Episodes", Y: label, Note: "Measured on the held-back jobs. Lower is better."}
	var level page.Series
	baseline := bestSchedule(t.runs[1:])
	for i, point := range t.Curve {
		if i == 0 || point.Phase != t.Curve[i-1].Phase {
			curve.Series = append(curve.Series, page.Series{Name: point.Phase})
		}
		phase := &curve.Series[len(curve.Series)-1]
		phase.Points = append(phase.Points, page.Point{X: float64(point.Episodes), Y: factor * point.Loss})
		if i == 0 || i == len(t.Curve)-1 {
			level.Points = append(level.Points, page.Point{X: float64(point.Episodes), Y: factor * baseline.loss()})
		}
	}
	level.Name = baseline.Policy + ", the best baseline"
	curve.Series = append(curve.Series, level)
	p := t.Table().Page("Policies", curve, lossBars("The model beside the baselines", t.runs))
	// The table starts with where the model was saved; a page starts with how it did.
	p.Answer, p.Notes[0] = p.Notes[0], p.Answer
	return noteInterruption(p, t.Interrupted)
}
