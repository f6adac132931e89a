package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/report/folder"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/trace"
)

// SideBySide is the answers of one or more policies to a problem, in each form of output.
// Where several were asked for, the JSON is a list of runs and each has a folder of its own.
type SideBySide struct {
	JSON  func(io.Writer) error
	Table func() Table
	Files func() Saved
	Page  func() page.Page
}

type answer interface {
	Table() Table
	// stream leaves its last list open.
	stream(*jsonStream)
}

// Admissions sets admissions side by side.
func Admissions(runs []Admission, several bool) SideBySide {
	return sideBySide(runs, several, func(a Admission) string { return a.Policy }, admissionFiles, admissionsTable, admissionsPage)
}

// Placements sets placements side by side.
func Placements(runs []Placement, several bool) SideBySide {
	return sideBySide(runs, several, func(p Placement) string { return p.Policy }, placementFiles, placementsTable, placementsPage)
}

// Schedules sets schedules side by side.
func Schedules(runs []Schedule, several bool) SideBySide {
	return sideBySide(runs, several, func(s Schedule) string { return s.Policy }, scheduleFiles, schedulesTable, schedulesPage)
}

func sideBySide[A answer](runs []A, several bool, policy func(A) string, saved files[A], table func([]A) Table, charts func([]A) page.Page) SideBySide {
	return SideBySide{
		JSON: func(out io.Writer) error { return streamRuns(out, runs, several) },
		Table: func() Table {
			if several {
				return table(runs)
			}
			return runs[0].Table()
		},
		Files: func() Saved { return runsFiles(runs, several, policy, saved) },
		Page:  func() page.Page { return charts(runs) },
	}
}

func streamRuns[R answer](out io.Writer, runs []R, several bool) error {
	s := &jsonStream{out: bufio.NewWriterSize(out, 1<<16)}
	if !several {
		runs[0].stream(s)
		s.close()
	} else {
		s.text(`{"runs": [`)
		for i, a := range runs {
			s.text(strings.Repeat(", ", min(i, 1)))
			a.stream(s)
			s.close()
		}
		s.text("]}")
	}
	s.text("\n")
	return cmp.Or(s.err, s.out.Flush())
}

func runsFiles[R answer](runs []R, several bool, policy func(R) string, each files[R]) (saved Saved) {
	if !several {
		return each.of(runs[0], ".")
	}
	folders := folderNames(runs, policy)
	for i, run := range runs {
		saved = append(saved, each.of(run, folders[i])...)
	}
	return append(saved, folder.File{Name: indexFile, Write: func(w io.Writer) error {
		return writeCSV(w, indexHeader, func(r row) {
			for i, run := range runs {
				r.Text(policy(run), folders[i]).EndRow()
			}
		})
	}})
}

// A jsonStream writes lists an item at a time, each on a line of its own, so that a
// million of them need not be held as text.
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

func (s *jsonStream) nextList(name string) { s.text("\n  ],\n  \"" + name + "\": [") }

func (s *jsonStream) close() { s.text("\n  ]\n}") }

func (s *jsonStream) item(value any) {
	if s.midList {
		s.text(",")
	}
	text, err := json.Marshal(value)
	s.text("\n    " + string(text))
	s.midList, s.err = true, cmp.Or(s.err, err)
}

// jsonTime gives a time as its file did: a date or a number.
func jsonTime(clock trace.Clock, t time.Duration) any {
	if clock.Zone != nil {
		return clock.Format(t)
	}
	return json.Number(clock.Format(t))
}
