package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/source"
	"github.com/tonnage/tonnage/internal/table"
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

// AdmissionsJSON prints one answer as an object, or several as its list "runs". It
// writes a request at a time, since a million held as text would treble the memory.
func AdmissionsJSON(out io.Writer, runs []Admission, several bool) error {
	return streamRuns(out, runs, several)
}

func streamRuns[R interface{ stream(*jsonStream) }](out io.Writer, runs []R, several bool) error {
	s := &jsonStream{out: bufio.NewWriterSize(out, 1<<16)}
	if !several {
		runs[0].stream(s)
	} else {
		s.text(`{"runs": [`)
		for i, a := range runs {
			s.text(strings.Repeat(", ", min(i, 1)))
			a.stream(s)
		}
		s.text("]}")
	}
	s.text("\n")
	return cmp.Or(s.err, s.out.Flush())
}

type jsonStream struct {
	out     *bufio.Writer
	midList bool
	err     error
}

func (s *jsonStream) text(text string) {
	_, _ = s.out.WriteString(text) // The buffer keeps the error for Flush.
	s.midList = false
}

// open writes the fields of a summary, and starts a list after them.
func (s *jsonStream) open(summary any, list string) {
	head, err := json.MarshalIndent(summary, "", "  ")
	s.err = cmp.Or(s.err, err)
	s.text(strings.TrimSuffix(string(head), "\n}") + ",\n  \"" + list + "\": [")
}

func (s *jsonStream) item(value any) {
	if s.midList {
		s.text(",")
	}
	text, err := json.Marshal(value)
	s.text("\n    " + string(text))
	s.midList, s.err = true, cmp.Or(s.err, err)
}

func (a Admission) jsonTime(t time.Duration) any {
	if a.File.Clock.Zone != nil {
		return a.File.Clock.Format(t)
	}
	return json.Number(a.File.Clock.Format(t))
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
			s.item(accepted{a.Problem.Requests[i].ID, a.Problem.Hosts[slot.Host].ID, a.jsonTime(slot.Start)})
		}
	}
	s.text("\n  ],\n  \"rejected\": [")
	for _, f := range a.Refusals {
		entry := rejected{ID: a.Problem.Requests[f.Request].ID, Cause: f.Cause.String(), Reason: a.reason(f)}
		if f.EarliestHost != cluster.NoHost {
			entry.Earliest = a.jsonTime(f.Earliest)
		}
		s.item(entry)
	}
	s.text("\n  ]\n}")
}

// SaveAdmissions writes accepted.csv, rejected.csv and summary.json in a folder or,
// for several answers, in a folder below it for each policy.
func SaveAdmissions(folder string, runs []Admission, several bool) error {
	return saveRuns(folder, runs, several, func(a Admission) string { return a.Policy })
}

func saveRuns[R interface{ save(folder string) error }](folder string, runs []R, several bool, policy func(R) string) error {
	taken := map[string]bool{}
	for _, run := range runs {
		own := folder
		if several {
			own = filepath.Join(folder, folderName(policy(run), taken))
		}
		if err := os.MkdirAll(own, 0o777); err != nil {
			return err
		}
		if err := run.save(own); err != nil {
			return err
		}
	}
	return nil
}

func (a Admission) save(folder string) error {
	if err := source.WriteFile(filepath.Join(folder, "accepted.csv"), a.writeAccepted); err != nil {
		return err
	}
	if err := source.WriteFile(filepath.Join(folder, "rejected.csv"), a.writeRejected); err != nil {
		return err
	}
	return source.WriteFile(filepath.Join(folder, "summary.json"), func(w io.Writer) error { return JSON(w, a.summary()) })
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
