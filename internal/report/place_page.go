package report

import (
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/report/page"
)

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
	t = withBookings(t, lead.Clock, false, func(yield func(booking) bool) {
		for i, host := range lead.Hosts {
			if r := &lead.Problem.Requests[i]; host != cluster.NoHost && !yield(booking{r.ID, host, 0, r.Start, r.Finish}) {
				return
			}
		}
	})
	policies := placementsTable(runs)
	policies.Notes = nil
	p := policies.Page("Policies", peaks, t)
	unplaced := page.Table{Title: "Unplaced by " + lead.Policy, Header: []string{"Request", "Reason"}}
	addRows(&unplaced, lead.Unplaced, func(i int) []string {
		return []string{lead.Problem.Requests[lead.Unplaced[i].Request].ID, lead.Unplaced[i].Reason(lead.Clock.Format)}
	})
	p.Tables = append(p.Tables, unplaced)
	return noteInterruption(p, runs[len(runs)-1].Interrupted)
}
