package place

import (
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
)

// maxKinds limits how many kinds of host the bound tells apart, one bit each.
const maxKinds = 64

// hostKind is what the bound knows of a host. What it leaves out only loosens it.
type hostKind struct {
	largest cluster.Resources
	gpus    int
}

// bound returns a capacity makespan that no placement of the placed requests gets
// below. For each set of hosts that some request is confined to, it spreads all the
// requests that are confined to that set over it.
func (p *Problem) bound(hosts []int) float64 {
	var kinds []hostKind
	var counts [maxKinds]int
	for h := range p.Hosts {
		if !p.Hosts[h].Usable() {
			continue
		}
		own := hostKind{booking.Largest(&p.Hosts[h], p.Overcommit), p.Hosts[h].GPUs}
		kind := slices.Index(kinds, own)
		if kind < 0 && len(kinds) < maxKinds {
			kind, kinds = len(kinds), append(kinds, own)
		} else if kind < 0 { // The last kind grows to cover the rest, which only loosens the bound.
			kind = maxKinds - 1
			for r, amount := range own.largest {
				kinds[kind].largest[r] = max(kinds[kind].largest[r], amount)
			}
			kinds[kind].gpus = max(kinds[kind].gpus, own.gpus)
		}
		counts[kind]++
	}
	groups, pinned, loads := map[uint64][]float64{}, make([]float64, len(p.Hosts)), p.loads()
	sets := []uint64{^uint64(0)}
	for i, h := range hosts {
		if h == cluster.NoHost {
			continue
		}
		var set uint64
		gpus, _ := p.Requests[i].Needs.Devices()
		for kind := range kinds {
			if p.Requests[i].Size.Within(kinds[kind].largest) && gpus <= kinds[kind].gpus {
				set |= 1 << kind
			}
		}
		if groups[set] == nil && len(sets) < maxKinds {
			sets = append(sets, set)
		}
		groups[set] = append(groups[set], loads[i])
		if p.Requests[i].Host != "" {
			pinned[h] += loads[i]
		}
	}
	bound := slices.Max(pinned)
	for _, set := range sets {
		bound = max(bound, spreadOver(set, groups, counts[:]))
	}
	return bound
}

// spreadOver bounds the loads that must share a set of m hosts: by their mean, and
// because some host takes k+1 of the largest km+1.
func spreadOver(set uint64, groups map[uint64][]float64, counts []int) float64 {
	var loads []float64
	for other, group := range groups {
		if other&^set == 0 {
			loads = append(loads, group...)
		}
	}
	m := 0
	for kind, count := range counts {
		m += count * int(set>>kind&1)
	}
	if m == 0 {
		return 0
	}
	slices.Sort(loads)
	slices.Reverse(loads)
	sums := make([]float64, len(loads)+1)
	for i, load := range loads {
		sums[i+1] = sums[i] + load
	}
	bound := sums[len(loads)] / float64(m)
	for k := 0; k*m < len(loads); k++ {
		bound = max(bound, sums[k*m+1]-sums[k*m-k])
	}
	return bound
}
