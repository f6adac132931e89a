package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/source"
	"github.com/tonnage/tonnage/internal/table"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/trace"
)

// Placement is one policy's hosts for a file of requests.
type Placement struct {
	place.Result
	Policy      string
	Problem     *place.Problem
	Clock       trace.Clock
	Interrupted bool
}

// tenths writes a load in full, since answers differ in the last digits.
func tenths(x float64) string {
	if x < 100 {
		return Figure(x)
	}
	return humanize.Commaf(math.Round(x*10) / 10)
}

// peak ranks capacity makespans, with all that are within 0.1 % of the bound alike.
func (p Placement) peak() float64 { return max(p.CapacityMakespan, p.Bound*1.001) }

func (p Placement) broken() (count int) {
	for _, u := range p.Unplaced {
		if p.Problem.Requests[u.Request].Promised {
			count++
		}
	}
	return count
}

// BrokenPromises returns a warning for each policy that left a promised request out.
func BrokenPromises(runs []Placement) (warnings []string) {
	for _, p := range runs {
		if count := p.broken(); count > 0 {
			warnings = append(warnings, fmt.Sprintf("%s found no host for %s", p.Policy, numberOf(count, "promised request")))
		}
	}
	return warnings
}

func leadPlacement(runs []Placement) Placement {
	return slices.MinFunc(runs, func(a, b Placement) int {
		return cmp.Or(a.broken()-b.broken(), len(a.Unplaced)-len(b.Unplaced), cmp.Compare(a.peak(), b.peak()), cmp.Compare(a.Imbalance, b.Imbalance))
	})
}

// Table shows the placement as the one row of [PlacementsTable].
func (p Placement) Table() Table { return PlacementsTable([]Placement{p}) }

// PlacementsTable gives a row for each policy, led by the one that places the most
// with the lowest peak, and that one's first unplaced requests.
func PlacementsTable(runs []Placement) Table {
	t := Table{
		Header:  []string{"Policy", "Unplaced", "Capacity makespan", "Gap", "Imbalance", "Makespan", "Usability", "Hosts used"},
		Figures: []int{1, 2, 3, 4, 5, 6, 7},
	}
	lead := leadPlacement(runs)
	for _, p := range runs {
		t.Rows = append(t.Rows, []string{
			p.Policy, Count(len(p.Unplaced)), tenths(p.CapacityMakespan), Percent(p.Gap()),
			strconv.FormatFloat(p.Imbalance, 'g', 3, 64), tenths(p.Makespan), Percent(p.Usability), Count(p.HostsUsed),
		})
	}
	t.Title = fmt.Sprintf("%s places %s of %s requests, with a capacity makespan of %s.\nNo placement of those requests gets below %s.",
		lead.Policy, Count(len(lead.Hosts)-len(lead.Unplaced)), Count(len(lead.Hosts)), tenths(lead.CapacityMakespan), tenths(lead.Bound))
	for _, u := range lead.Unplaced[:min(len(lead.Unplaced), shownRefusals)] {
		t.Notes = append(t.Notes, fmt.Sprintf("Unplaced %q: %s.", lead.Problem.Requests[u.Request].ID, u.Reason(lead.Clock.Format)))
	}
	if more := len(lead.Unplaced) - shownRefusals; more > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("Not shown: %s more.", Count(more)))
	}
	t.Notes = append(t.Notes, "--out FOLDER or --json gives each request's host or reason, and the measures of satisfaction.")
	return t
}

func (p Placement) summary() any {
	return struct {
		Version int    `json:"version"`
		Policy  string `json:"policy"`
		place.Metrics
		Gap         float64 `json:"gap"`
		Interrupted bool    `json:"interrupted,omitempty"`
	}{summaryVersion, p.Policy, p.Metrics, p.Gap(), p.Interrupted}
}

// placed yields the id of each placed request, and its host's.
func (p Placement) placed(yield func(id, host string) bool) {
	for i, h := range p.Hosts {
		if h != cluster.NoHost && !yield(p.Problem.Requests[i].ID, p.Problem.Hosts[h].ID) {
			return
		}
	}
}

func (p Placement) unplaced(yield func(id, reason string) bool) {
	for _, u := range p.Unplaced {
		if !yield(p.Problem.Requests[u.Request].ID, u.Reason(p.Clock.Format)) {
			return
		}
	}
}

func (p Placement) stream(s *jsonStream) {
	type entry struct {
		ID     string `json:"id"`
		Host   string `json:"host,omitempty"`
		Reason string `json:"reason,omitempty"`
	}
	s.open(p.summary(), "placed")
	for id, host := range p.placed {
		s.item(entry{ID: id, Host: host})
	}
	s.text("\n  ],\n  \"unplaced\": [")
	for id, reason := range p.unplaced {
		s.item(entry{ID: id, Reason: reason})
	}
	s.text("\n  ]\n}")
}

func (p Placement) save(folder string) error {
	write := func(name, column string, rows func(func(id, cell string) bool)) error {
		return source.WriteFile(filepath.Join(folder, name), func(out io.Writer) error {
			w := table.NewWriter(out, "id", column)
			for id, cell := range rows {
				w.Text(id)
				w.Text(cell)
				w.EndRow()
			}
			return w.Flush()
		})
	}
	if err := cmp.Or(write("placed.csv", "host", p.placed), write("unplaced.csv", "reason", p.unplaced)); err != nil {
		return err
	}
	return source.WriteFile(filepath.Join(folder, "summary.json"), func(w io.Writer) error { return JSON(w, p.summary()) })
}
