package report

import (
	"bufio"
	"cmp"
	"io"
	"path/filepath"
	"strings"

	"github.com/tonnage/tonnage/internal/report/page"
)

// SideBySide is the answers of one or more policies to a problem, in each form of output.
// Where several were asked for, the JSON is a list of runs and each has a folder of its own.
type SideBySide struct {
	JSON  func(io.Writer) error
	Table func() Table
	Save  func(folder string) error
	Page  func() page.Page
}

type answer interface {
	Table() Table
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
		Save: func(folder string) error { return saveRuns(folder, runs, several, policy, saved) },
		Page: func() page.Page { return charts(runs) },
	}
}

func streamRuns[R answer](out io.Writer, runs []R, several bool) error {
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

func saveRuns[R answer](folder string, runs []R, several bool, policy func(R) string, saved files[R]) error {
	taken := map[string]bool{}
	for _, run := range runs {
		own := folder
		if several {
			own = filepath.Join(folder, folderName(policy(run), taken))
		}
		if err := saved.save(own, run); err != nil {
			return err
		}
	}
	return nil
}
