package report

import (
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/live/audit"
)

// AuditTable shows a page of the audit log in a state folder, with the newest entry last.
func AuditTable(p audit.Page, folder string) Table {
	if len(p.Entries) == 0 {
		return Table{Title: "No such entry is in the audit log of " + folder + "."}
	}
	t := Table{Header: []string{"When", "Who", "What", "Outcome", "Why"}}
	for _, e := range slices.Backward(p.Entries) {
		when := e.Time.Local().Format("2006-01-02 15:04:05 MST")
		if e.Time.IsZero() {
			when = "-"
		}
		t.Rows = append(t.Rows, []string{when, strings.TrimSuffix(e.Who+", "+e.Via, ", "), e.What, e.Outcome, strings.Trim(e.Why+"; "+e.Cause, "; ")})
	}
	if p.Older > 0 {
		t.Notes = []string{"There are older entries: --last shows more, and --out writes all."}
	}
	return t
}
