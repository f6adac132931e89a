package admit

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/fault"
)

// wis is weighted interval scheduling by dynamic programming.
type wis struct{}

func (wis) Admit(_ context.Context, p *Problem, _ Options) (Answer, error) {
	if err := p.checkOneAtATime(); err != nil {
		return Answer{}, err
	}
	slots, err := p.promisedSlots()
	if err != nil {
		return Answer{}, err
	}
	lines := p.calendars(slots)
	open := booking.Which(len(slots), func(i int) bool { return !p.Requests[i].Promised && lines[0].Fits(&p.Requests[i], p.Requests[i].Start) })
	slices.SortStableFunc(open, func(a, b int) int { return cmp.Compare(p.Requests[a].Finish, p.Requests[b].Finish) })
	// most[n] is the most that the first n earn; before[n] of them end in time for the next.
	most, before := make([]float64, len(open)+1), make([]int, len(open))
	for n, i := range open {
		before[n] = sort.Search(n, func(m int) bool { return p.Requests[open[m]].Finish > p.Requests[i].Start })
		most[n+1] = max(most[n], most[before[n]]+p.Requests[i].Weight)
	}
	for n := len(open) - 1; n >= 0; n-- {
		if r := &p.Requests[open[n]]; most[before[n]]+r.Weight >= most[n] {
			slots[open[n]] = lines.Book(r, 0, r.Start)
			n = before[n]
		}
	}
	return Answer{Slots: slots, Optimal: true}, nil
}

// checkOneAtATime returns an error unless there is one host, starts are fixed, and
// there is a resource of which no two requests can both have their share.
func (p *Problem) checkOneAtATime() error {
	if len(p.Hosts) != 1 {
		return fault.Inputf("wis is for one machine, and there are %d; use best", len(p.Hosts))
	}
	host, resources := p.calendars(nil)[0], booking.Resources(p.Requests)
	shared := make([]bool, len(resources))
	for i := range p.Requests {
		r := &p.Requests[i]
		if !host.Suits(r) {
			continue
		}
		if r.MaxDelay > 0 {
			return fault.Inputf("wis is for fixed starts, and request %q may be delayed; use best", r.ID)
		}
		for k, resource := range resources {
			shared[k] = shared[k] || resource.Asked(r) <= host.Capacity(resource)/2
		}
		if !slices.Contains(shared, false) {
			return fault.Inputf("wis is for requests that take the whole machine, and %q leaves room for another; use best", r.ID)
		}
	}
	return nil
}
