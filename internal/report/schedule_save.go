package report

import (
	"cmp"
	"io"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/schedule"
)

// scheduleSummary is a Schedule without its jobs, and with times in the file's unit.
type scheduleSummary struct {
	Version int           `json:"version"`
	Policy  string        `json:"policy"`
	Goal    schedule.Goal `json:"goal"`
	schedule.Result
	Bound       *float64 `json:"bound,omitempty"`
	Optimal     *bool    `json:"optimal,omitempty"`
	Interrupted bool     `json:"interrupted,omitempty"`
}

func (s Schedule) summary() scheduleSummary {
	sum := scheduleSummary{summaryVersion, s.Policy, cmp.Or(s.Problem.Goal, schedule.Slowdown), s.Result, s.Bound, nil, s.Interrupted}
	if s.Bound != nil {
		sum.Optimal = &s.Optimal
	}
	for _, seconds := range []*float64{&sum.MeanCompletion, &sum.MeanWait, &sum.Wait95, &sum.LongestWait} {
		*seconds = s.inUnit(*seconds)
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
		Reason  string           `json:"reason,omitempty"`
	}
	out.open(s.summary(), "jobs")
	for i, end := range s.Ends {
		entry := job{Set: s.Problem.Jobs[i].Set, ID: s.Problem.Jobs[i].ID, Outcome: end.Outcome, Reason: end.Reason}
		if end.Host != cluster.NoHost {
			entry.Start, entry.Finish, entry.Host = jsonTime(s.File.Clock, end.Start), jsonTime(s.File.Clock, end.Finish), s.Problem.Hosts[end.Host].ID
		}
		out.item(entry)
	}
	out.text("\n  ]\n}")
}

var scheduleFiles = files[Schedule]{
	{"jobs.csv", Schedule.writeJobs},
	{summaryFile, func(s Schedule, w io.Writer) error { return JSON(w, s.summary()) }},
}

func (s Schedule) writeJobs(out io.Writer) error {
	w := table.NewWriter(out, "set", "id", "outcome", "host", "submit", "start", "finish", "deadline", "reason")
	for i, end := range s.Ends {
		j := &s.Problem.Jobs[i]
		var host, start, finish, deadline string
		if end.Host != cluster.NoHost {
			host, start, finish = s.Problem.Hosts[end.Host].ID, s.File.Clock.Format(end.Start), s.File.Clock.Format(end.Finish)
		}
		if j.Deadline > 0 {
			deadline = s.File.Clock.Format(j.Deadline)
		}
		for _, cell := range [...]string{j.Set, j.ID, string(end.Outcome), host, s.File.Clock.Format(j.Submit), start, finish, deadline, end.Reason} {
			w.Text(cell)
		}
		w.EndRow()
	}
	return w.Flush()
}
