package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/tonnage/tonnage/apply"
)

// Applied is what became of a plan's steps.
type Applied struct {
	Version int `json:"version"`
	// Acted is false for a run that only read the cluster.
	Acted bool         `json:"acted"`
	Steps []apply.Step `json:"steps"`
	Error string       `json:"error,omitempty"`
}

// Text prints the count of each outcome, and then every step.
func (a Applied) Text(w io.Writer) error {
	table := Table{Header: []string{"Step", "Status", "Cause"}}
	counts := make(map[apply.Status]int)
	var order []apply.Status
	for _, step := range a.Steps {
		if counts[step.Status]++; counts[step.Status] == 1 {
			order = append(order, step.Status)
		}
		table.Rows = append(table.Rows, []string{step.String(), string(step.Status), step.Cause})
	}
	if len(order) == 0 {
		_, err := fmt.Fprintln(w, "The plan has nothing to do.")
		return err
	}
	var parts []string
	for _, status := range order {
		parts = append(parts, Count(counts[status])+" "+string(status))
	}
	answer := "Steps: " + strings.Join(parts, ", ") + "."
	if !a.Acted && counts[apply.DoneBefore] < len(a.Steps) {
		answer += " Nothing was changed; add --yes to carry the plan out."
	}
	if _, err := fmt.Fprint(w, answer, "\n\n"); err != nil {
		return err
	}
	return table.Write(w)
}
