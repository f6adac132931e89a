package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/report/page"
)

// admissionsPage shows the bookings and refusals of the policy that earns the most.
func admissionsPage(runs []Admission) page.Page {
	best := slices.MaxFunc(runs, func(a, b Admission) int { return cmp.Compare(a.Weight, b.Weight) })
	weights := barsOf("Weight by policy", "Weight accepted", runs, func(a Admission) (string, float64) { return a.Policy, a.Weight })
	weights.Mark = page.Mark{Name: "no answer exceeds", Value: math.Inf(1)}
	for _, a := range runs {
		weights.Mark.Value = min(weights.Mark.Value, a.Bound)
	}
	t := admissionsTable(runs)
	if len(runs) == 1 {
		t.Title = best.Table().Title
	}
	p := t.Page("Policies", weights, best.timeline())
	refused := page.Table{Title: "Refused by " + best.Policy, Header: []string{"Request", "Weight", "Reason"}, Figures: []int{1}}
	addRows(&refused, best.Refusals, func(i int) []string {
		request := &best.Problem.Requests[best.Refusals[i].Request]
		return []string{request.ID, weight(request.Weight), best.reason(best.Refusals[i])}
	})
	p.Tables = append(p.Tables, refused)
	return noteInterruption(p, runs[len(runs)-1].Interrupted)
}

// timeline has a lane for refusals where they are few enough not to drown the hosts.
func (a Admission) timeline() page.Timeline {
	const mostRefusals = 100
	t := page.Timeline{Title: "Bookings under " + a.Policy, Things: "Bookings", Lanes: hostNames(a.Problem.Hosts), Kinds: []string{"on time", "delayed"}}
	refused := len(a.Refusals) > 0 && len(a.Refusals) <= mostRefusals
	if refused {
		t.Lanes, t.Kinds = append(t.Lanes, "no host"), append(t.Kinds, "refused")
	}
	return withBookings(t, a.File.Clock, false, func(yield func(booking) bool) {
		for i, slot := range a.Slots {
			r := &a.Problem.Requests[i]
			b := booking{r.ID, len(t.Lanes) - 1, len(t.Kinds) - 1, r.Start, r.Finish}
			if slot.Host != cluster.NoHost {
				b = booking{r.ID, slot.Host, waited(slot.Start > r.Start), slot.Start, slot.Start + r.Duration()}
			} else if !refused {
				continue
			}
			if !yield(b) {
				return
			}
		}
	})
}

// Page shows what each size of fleet earns.
func (s Sizing) Page() page.Page {
	earned, bound := page.Series{Name: s.Policy}, page.Series{Name: "no answer exceeds"}
	for _, size := range s.Sizes {
		if !size.BreaksPromises {
			earned.Points = append(earned.Points, page.Point{X: float64(size.Machines), Y: size.Weight})
			bound.Points = append(bound.Points, page.Point{X: float64(size.Machines), Y: size.Bound})
		}
	}
	chart := page.Lines{Title: "Weight by fleet size", X: "Machines", Y: "Weight accepted", FromZero: true, Series: []page.Series{earned, bound}}
	return noteInterruption(s.Table().Page("Fleet sizes", chart), s.Interrupted)
}
