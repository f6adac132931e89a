package report

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/report/page"
)

// Applied is what became of a plan's steps.
type Applied struct {
	Version int `json:"version"`
	// Acted is false for a run that only read the cluster.
	Acted bool         `json:"acted"`
	Steps []apply.Step `json:"steps"`
	Error string       `json:"error,omitempty"`
}

// Table leads with the count of each outcome, and lists every step.
func (a Applied) Table() Table {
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
		return Table{Title: "The plan has nothing to do."}
	}
	var parts []string
	for _, status := range order {
		parts = append(parts, Count(counts[status])+" "+string(status))
	}
	table.Title = "Steps: " + strings.Join(parts, ", ") + "."
	if !a.Acted && counts[apply.DoneBefore] < len(a.Steps) {
		table.Title += " Nothing was changed; add --yes to carry the plan out."
	}
	return table
}

// Page is the table as a report.
func (a Applied) Page() page.Page { return a.Table().Page("Steps") }

// Paused says whether changes to a cluster are paused.
type Paused struct {
	Version int    `json:"version"`
	Paused  bool   `json:"paused"`
	State   string `json:"state"`
}

// Table is one sentence.
func (p Paused) Table() Table {
	if p.Paused {
		return Table{Title: "Changes are paused. Steps under way go on, and no command that uses " + p.State + " begins another."}
	}
	return Table{Title: "Changes may be made again."}
}

// Cordons is the hosts that tonnage keeps VMs off.
type Cordons struct {
	Version int                     `json:"version"`
	Hosts   map[string]state.Cordon `json:"hosts"`
}

// Table has a row for each host.
func (c Cordons) Table() Table {
	if len(c.Hosts) == 0 {
		return Table{Title: "No host is cordoned."}
	}
	t := Table{Title: "tonnage keeps VMs off " + NumberOf(len(c.Hosts), "host") + ".", Header: []string{"Host", "Since", "Its VMs"}}
	for _, host := range slices.Sorted(maps.Keys(c.Hosts)) {
		fate := "may stay"
		if c.Hosts[host].Drain {
			fate = "should leave"
		}
		t.Rows = append(t.Rows, []string{host, c.Hosts[host].Since.Format(time.RFC3339), fate})
	}
	return t
}
