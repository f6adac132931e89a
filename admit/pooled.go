package admit

import (
	"cmp"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
)

// pooled restates a problem, whose hosts are in service, for the methods that add up only
// four resources. Overcommit becomes size, and the scarcest further resources take the
// places of those that no request asks for. Every answer to p is an answer to it, so its
// bounds hold. If it is loose, it has other answers too.
func (p *Problem) pooled() (pooled *Problem, loose bool) {
	if loose = p.hasNeeds(); !loose && p.Overcommit == (cluster.Overcommit{}) {
		return p, false
	}
	hosts := p.calendars(nil)
	pooled = &Problem{Hosts: slices.Clone(p.Hosts), Requests: slices.Clone(p.Requests)}
	var widest int64
	for k, resource := range p.scarcest(hosts) {
		// A host never needs more than all requests take, which keeps an unlimited ratio finite.
		total, most := int64(0), hosts.Most(resource)
		for i := range p.Requests {
			amount := resource.Asked(&p.Requests[i])
			pooled.Requests[i].Size[k], total = amount, min(total+amount, most)
		}
		for h := range pooled.Hosts {
			// At least 1, since no storage would mean no limit.
			pooled.Hosts[h].Size[k], pooled.Hosts[h].Reserved = max(min(hosts[h].Capacity(resource), total), 1), 0
			widest = max(widest, pooled.Hosts[h].Size[cluster.CPU])
		}
	}
	for i := range p.Requests {
		r := &p.Requests[i]
		if !hosts.Suit(r) {
			pooled.Requests[i].Size[cluster.CPU] = widest + 1
		}
		for h := 0; !loose && h < len(hosts); h++ {
			loose = pooled.Requests[i].Size.Within(pooled.Hosts[h].Size) && !hosts[h].Suits(r)
		}
	}
	return pooled, loose
}

// scarcest returns the resource that takes each place of a size.
func (p *Problem) scarcest(hosts booking.Calendars) []booking.Resource {
	all := booking.Resources(p.Requests)
	load := make(map[booking.Resource]float64, len(all))
	for _, resource := range all {
		work, supply := 0.0, 1.0
		for i := range p.Requests {
			work += float64(float64(resource.Asked(&p.Requests[i])) * float64(p.Requests[i].Duration()))
		}
		for _, host := range hosts {
			supply += float64(host.Capacity(resource))
		}
		load[resource] = work / supply
	}
	places, further := all[:len(cluster.Resources{})], all[len(cluster.Resources{}):]
	slices.SortStableFunc(further, func(a, b booking.Resource) int { return cmp.Compare(load[b], load[a]) })
	for k := cluster.Memory; int(k) < len(places) && len(further) > 0; k++ {
		if load[places[k]] == 0 {
			places[k], further = further[0], further[1:]
		}
	}
	return places
}
