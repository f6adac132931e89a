package admit

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/workload"
)

// packingSlack keeps rounding in a sum of shares from raising a bound.
const packingSlack = 1e-6

// compulsoryPart is one end of the time for which a request runs whatever its delay.
type compulsoryPart struct {
	at      time.Duration
	sign    int
	request *workload.Request
	amount  int64 // of the resource being bounded
}

// leastMachines bounds the fleet that takes every request. All of them fit some host.
func (p *Problem) leastMachines() int {
	least, named := min(1, len(p.Requests)), booking.HostsByID(p.Hosts)
	var loads []compulsoryPart
	for i := range p.Requests {
		r := &p.Requests[i]
		if r.Host != "" {
			least = max(least, named[r.Host]+1)
		}
		if r.MaxDelay < r.Duration() {
			loads = append(loads, compulsoryPart{r.Start + r.MaxDelay, 1, r, 0}, compulsoryPart{r.Finish, -1, r, 0})
		}
	}
	slices.SortFunc(loads, func(a, b compulsoryPart) int { return cmp.Or(cmp.Compare(a.at, b.at), a.sign-b.sign) })
	hosts := p.calendars(nil)
	for _, r := range booking.Resources(p.Requests) {
		mean, most := p.meanLoad(r), hosts.Most(r)
		if mean == 0 {
			continue
		}
		for i := range loads {
			loads[i].amount = r.Asked(loads[i].request)
		}
		need := max(mean, peakLoad(loads, func(amount int64) float64 { return float64(amount) }))
		n := 0
		for ; need > packingSlack*float64(most); n++ {
			need -= float64(hosts[n%len(hosts)].Capacity(r))
		}
		least = patternBound(loads, most, max(least, n, packingBound(loads, most)))
	}
	return least
}

// meanLoad spreads all the work evenly from the first start to the last possible finish.
func (p *Problem) meanLoad(resource booking.Resource) float64 {
	work, first, last := 0.0, booking.TimeLimit, -booking.TimeLimit
	for i := range p.Requests {
		r := &p.Requests[i]
		work += float64(resource.Asked(r)) * float64(r.Duration())
		first, last = min(first, r.Start), max(last, r.Finish+r.MaxDelay)
	}
	return work / (float64(last) - float64(first))
}

func peakLoad(loads []compulsoryPart, count func(amount int64) float64) float64 {
	load, peak := 0.0, 0.0
	for _, l := range loads {
		load += float64(l.sign) * count(l.amount)
		peak = max(peak, load)
	}
	return peak
}

// packingBound recounts sizes by dual feasible functions, under which what fits one
// machine still adds up to at most 1 (Fekete and Schepers, 2001), and takes the peak.
func packingBound(loads []compulsoryPart, capacity int64) int {
	const maxParts, maxCutoffs = 10, 50
	peak := 0.0
	for k := range uint64(maxParts) {
		peak = max(peak, peakLoad(loads, func(amount int64) float64 {
			high, low := bits.Mul64(uint64(amount), k+2)
			parts, rest := bits.Div64(high, low, uint64(capacity))
			if rest == 0 {
				return float64(parts) / float64(k+2)
			}
			return float64(parts) / float64(k+1)
		}))
	}
	var cutoffs []int64
	for _, l := range loads {
		if amount := l.amount; l.sign > 0 && amount <= capacity/2 {
			cutoffs = append(cutoffs, amount)
		}
	}
	slices.Sort(cutoffs)
	cutoffs = slices.Compact(cutoffs)
	for i := 0; i < len(cutoffs); i += 1 + (len(cutoffs)-1)/maxCutoffs {
		peak = max(peak, peakLoad(loads, func(amount int64) float64 {
			switch {
			case amount < cutoffs[i]:
				return 0
			case amount > capacity-cutoffs[i]:
				return 1
			}
			return float64(amount) / float64(capacity)
		}))
	}
	return int(math.Ceil(peak - packingSlack))
}
