package report

import (
	"io"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/table"
)

// admissionSummary is an Admission without its lists.
type admissionSummary struct {
	Version     int     `json:"version"`
	Policy      string  `json:"policy"`
	Weight      float64 `json:"weight"`
	Bound       float64 `json:"bound"`
	Gap         float64 `json:"gap"`
	Optimal     bool    `json:"optimal"`
	Opened      int     `json:"opened,omitempty"`
	Interrupted bool    `json:"interrupted,omitempty"`
}

func (a Admission) summary() admissionSummary {
	return admissionSummary{summaryVersion, a.Policy, a.Weight, a.Bound, a.Gap(), a.Optimal, a.Opened, a.Interrupted}
}

func (a Admission) stream(s *jsonStream) {
	type accepted struct {
		ID    string `json:"id"`
		Host  string `json:"host"`
		Start any    `json:"start"`
	}
	type rejected struct {
		ID       string `json:"id"`
		Cause    string `json:"cause"`
		Reason   string `json:"reason"`
		Earliest any    `json:"earliest_start,omitempty"`
	}
	s.open(a.summary(), "accepted")
	for i, slot := range a.Slots {
		if slot.Host != cluster.NoHost {
			s.item(accepted{a.Problem.Requests[i].ID, a.Problem.Hosts[slot.Host].ID, jsonTime(a.File.Clock, slot.Start)})
		}
	}
	s.text("\n  ],\n  \"rejected\": [")
	for _, f := range a.Refusals {
		entry := rejected{ID: a.Problem.Requests[f.Request].ID, Cause: f.Cause.String(), Reason: a.reason(f)}
		if f.EarliestHost != cluster.NoHost {
			entry.Earliest = jsonTime(a.File.Clock, f.Earliest)
		}
		s.item(entry)
	}
	s.text("\n  ]\n}")
}

var admissionFiles = files[Admission]{
	{"accepted.csv", Admission.writeAccepted},
	{"rejected.csv", Admission.writeRejected},
	{summaryFile, func(a Admission, w io.Writer) error { return JSON(w, a.summary()) }},
}

func (a Admission) writeAccepted(out io.Writer) error {
	w := table.NewWriter(out, "id", "host", "start", "finish", "weight")
	for i, slot := range a.Slots {
		if request := &a.Problem.Requests[i]; slot.Host != cluster.NoHost {
			w.Text(request.ID)
			w.Text(a.Problem.Hosts[slot.Host].ID)
			w.Text(a.File.Clock.Format(slot.Start))
			w.Text(a.File.Clock.Format(slot.Start + request.Duration()))
			w.Number(request.Weight)
			w.EndRow()
		}
	}
	return w.Flush()
}

func (a Admission) writeRejected(out io.Writer) error {
	w := table.NewWriter(out, "id", "weight", "cause", "earliest_start", "reason")
	for _, f := range a.Refusals {
		request, earliest := &a.Problem.Requests[f.Request], ""
		if f.EarliestHost != cluster.NoHost {
			earliest = a.File.Clock.Format(f.Earliest)
		}
		w.Text(request.ID)
		w.Number(request.Weight)
		w.Text(f.Cause.String())
		w.Text(earliest)
		w.Text(a.reason(f))
		w.EndRow()
	}
	return w.Flush()
}
