package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/report/page"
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

// packs reports whether the aim is to allocate GPUs, and not to spread the load.
func (p Placement) packs() bool { return p.Problem.Online && p.GPUUse != nil }

func (p Placement) packed() float64 {
	if !p.packs() {
		return 0
	}
	return p.GPUUse.Allocated
}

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
			warnings = append(warnings, fmt.Sprintf("%s found no host for %s", p.Policy, NumberOf(count, "promised request")))
		}
	}
	return warnings
}

func leadPlacement(runs []Placement) Placement {
	return slices.MinFunc(runs, func(a, b Placement) int {
		return cmp.Or(a.broken()-b.broken(), cmp.Compare(b.packed(), a.packed()), len(a.Unplaced)-len(b.Unplaced), cmp.Compare(a.peak(), b.peak()), cmp.Compare(a.Imbalance, b.Imbalance))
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
	broken := ""
	if count := lead.broken(); count > 0 {
		broken = " It finds no host for " + NumberOf(count, "promised request") + "."
	}
	t.Title = fmt.Sprintf("%s places %s of %s requests, with a capacity makespan of %s.%s\nNo placement of those requests gets below %s.",
		lead.Policy, Count(len(lead.Hosts)-len(lead.Unplaced)), Count(len(lead.Hosts)), tenths(lead.CapacityMakespan), broken, tenths(lead.Bound))
	if lead.packs() {
		t = packingTable(runs)
		t.Title = fmt.Sprintf("%s places %s of %s requests, and allocates %s of the GPUs.%s",
			lead.Policy, Count(len(lead.Hosts)-len(lead.Unplaced)), Count(len(lead.Hosts)), Percent(lead.GPUUse.Allocated/lead.GPUUse.Devices), broken)
	}
	t.noteGPUs("At the peak", lead.GPUUse)
	for _, u := range lead.Unplaced[:min(len(lead.Unplaced), shownRefusals)] {
		t.Notes = append(t.Notes, fmt.Sprintf("Unplaced %q: %s.", lead.Problem.Requests[u.Request].ID, u.Reason(lead.Clock.Format)))
	}
	t.noteMore(len(lead.Unplaced), "request's host or reason, and the measures of satisfaction")
	return t
}

func packingTable(runs []Placement) Table {
	t := Table{Header: []string{"Policy", "Unplaced", "GPUs allocated", "Idle", "Stranded", "Hosts used"}, Figures: []int{1, 2, 3, 4, 5}}
	for _, p := range runs {
		share := func(gpus float64) string { return fmt.Sprintf("%.2f%%", 100*gpus/p.GPUUse.Devices) }
		t.Rows = append(t.Rows, []string{p.Policy, Count(len(p.Unplaced)), share(p.GPUUse.Allocated), share(p.GPUUse.Idle), share(stranded(p.GPUUse)), Count(p.HostsUsed)})
	}
	return t
}

// placementsPage shows the hosts of the policy that leads placementsTable.
func placementsPage(runs []Placement) page.Page {
	lead := leadPlacement(runs)
	peaks := barsOf("Largest load on a host", "Capacity makespan (GiB × time)", runs, func(p Placement) (string, float64) {
		if len(p.Unplaced) > 0 {
			return p.Policy + " (" + Count(len(p.Unplaced)) + " unplaced)", p.CapacityMakespan
		}
		return p.Policy, p.CapacityMakespan
	})
	t := page.Timeline{Title: "VMs under " + lead.Policy, Things: "VMs", Lanes: hostNames(lead.Problem.Hosts), Kinds: []string{"placed"}}
	t = withBookings(t, lead.Clock, false, len(lead.Hosts), func(i int) (booking, bool) {
		r := &lead.Problem.Requests[i]
		return booking{r.ID, lead.Hosts[i], 0, r.Start, r.Finish}, lead.Hosts[i] != cluster.NoHost
	})
	policies := placementsTable(runs)
	policies.Notes = nil
	charts := []page.Chart{peaks, t}
	if lead.packs() {
		charts = []page.Chart{barsOf("GPUs allocated at the peak", "Devices", runs, func(p Placement) (string, float64) { return p.Policy, p.GPUUse.Allocated })}
	}
	p := policies.Page("Policies", append(charts, gpuBars("GPUs left at the peak under "+lead.Policy, lead.GPUUse)...)...)
	unplaced := page.Table{Title: "Unplaced by " + lead.Policy, Header: []string{"Request", "Reason"}}
	addRows(&unplaced, lead.Unplaced, func(i int) []string {
		return []string{lead.Problem.Requests[lead.Unplaced[i].Request].ID, lead.Unplaced[i].Reason(lead.Clock.Format)}
	})
	p.Tables = append(p.Tables, unplaced)
	return noteInterruption(p, runs[len(runs)-1].Interrupted)
}

func (p Placement) summary() any {
	return struct {
		Version int    `json:"version"`
		Policy  string `json:"policy"`
		place.Metrics
		gpuSummary
		Gap         float64 `json:"gap"`
		Interrupted bool    `json:"interrupted,omitempty"`
	}{summaryVersion, p.Policy, p.Metrics, summariseGPUs(p.GPUUse), p.Gap(), p.Interrupted}
}

func (p Placement) stream(s *jsonStream) {
	type entry struct {
		ID     string `json:"id"`
		Host   string `json:"host,omitempty"`
		GPUs   []int  `json:"gpus,omitempty"`
		Reason string `json:"reason,omitempty"`
	}
	s.open(p.summary(), "placed")
	for i, host := range p.Hosts {
		if host != cluster.NoHost {
			s.item(entry{ID: p.Problem.Requests[i].ID, Host: p.Problem.Hosts[host].ID, GPUs: p.GPUs[i].Indices()})
		}
	}
	s.nextList("unplaced")
	for _, u := range p.Unplaced {
		s.item(entry{ID: p.Problem.Requests[u.Request].ID, Reason: u.Reason(p.Clock.Format)})
	}
}

const placedHeader = "id,host"

var placementFiles = files[Placement]{
	{"placed.csv", placedHeader, Placement.writePlaced},
	csvFile("unplaced.csv", "id,reason", func(p Placement, r row) {
		for _, u := range p.Unplaced {
			r.Text(p.Problem.Requests[u.Request].ID, u.Reason(p.Clock.Format)).EndRow()
		}
	}),
	{summaryFile, "", func(p Placement, w io.Writer) error { return JSON(w, p.summary()) }},
}

func (p Placement) writePlaced(w io.Writer) error {
	gpus := gpusColumnFor(p.Problem.Requests)
	return writeCSV(w, placedHeader+string(gpus), func(r row) {
		for i, host := range p.Hosts {
			if host != cluster.NoHost {
				gpus.endRow(r.Text(p.Problem.Requests[i].ID, p.Problem.Hosts[host].ID), p.GPUs[i])
			}
		}
	})
}
