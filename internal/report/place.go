package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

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

// Table shows the placement as the one row of placementsTable.
func (p Placement) Table() Table { return placementsTable([]Placement{p}) }

// placementsTable gives a row for each policy, led by the one that places the most
// with the lowest peak, and that one's first unplaced requests.
func placementsTable(runs []Placement) Table {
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
