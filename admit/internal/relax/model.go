package relax

import (
	"cmp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// model is the pooled problem. Prices are indexed by point, then scarce resource.
// Products are wrapped in float64() so that no processor fuses them into a sum, which
// would change the result from one machine to another.
type model struct {
	requests  []workload.Request
	buyers    []buyer
	total     float64
	delays    bool
	sampled   bool // some starts are not in spans
	supply    [len(cluster.Resources{})]float64
	resources []int           // those that the pool could run out of
	shares    []float64       // of the pool, by buyer, then scarce resource
	points    []time.Duration // the moments that have a price
	spans     []span          // the starts on offer, by buyer
	// starts and finishes list the buyers in order of time.
	starts, finishes []event
}

// buyer is a request that fits some host.
type buyer struct {
	weight     float64
	request    int32
	first, end int32 // its part of spans
	own        span  // the points it covers if it starts on time
	promised   bool
}

// span is the points from lo to just before hi.
type span struct{ lo, hi int32 }

type event struct {
	at    time.Duration
	buyer int32
}

func (b *buyer) profit(cost float64) float64 {
	if b.promised {
		return b.weight - cost
	}
	return max(0, b.weight-cost)
}

func newModel(hosts []cluster.Host, requests []workload.Request) *model {
	m := &model{requests: requests, buyers: make([]buyer, 0, len(requests))}
	var demand [len(cluster.Resources{})]float64
	for i := range hosts {
		for r, amount := range hosts[i].Capacity() {
			m.supply[r] += float64(amount)
		}
	}
	fits := fitTest(hosts)
	for i := range requests {
		q := &requests[i]
		if !fits(q.Size) {
			continue
		}
		m.buyers = append(m.buyers, buyer{weight: q.Weight, request: int32(i), promised: q.Promised})
		m.total += q.Weight
		m.delays = m.delays || q.MaxDelay > 0
		for r, amount := range q.Size {
			demand[r] += float64(amount)
		}
	}
	for r := range m.supply {
		if demand[r] > m.supply[r] {
			m.resources = append(m.resources, r)
		}
	}
	m.shares = make([]float64, 0, len(m.buyers)*len(m.resources))
	for _, b := range m.buyers {
		for _, r := range m.resources {
			m.shares = append(m.shares, float64(requests[b.request].Size[r])/m.supply[r])
		}
	}
	return m
}

// fitTest returns a test of whether any host holds a size.
func fitTest(hosts []cluster.Host) func(cluster.Resources) bool {
	sizes := make([]cluster.Resources, len(hosts))
	for i := range hosts {
		sizes[i] = hosts[i].Capacity()
	}
	slices.SortFunc(sizes, func(a, b cluster.Resources) int { return slices.Compare(b[:], a[:]) })
	sizes = slices.Compact(sizes)
	return func(size cluster.Resources) bool { return slices.ContainsFunc(sizes, size.Within) }
}

// choosePoints picks the moments to price. Without delays, the peaks are enough: the
// last start before each finish.
func (m *model) choosePoints() {
	m.starts, m.finishes = make([]event, len(m.buyers)), make([]event, len(m.buyers))
	for i, b := range m.buyers {
		q := &m.requests[b.request]
		m.starts[i], m.finishes[i] = event{q.Start, int32(i)}, event{q.Finish, int32(i)}
		if m.delays {
			m.points = append(m.points, q.Start, q.Finish, q.Start+q.MaxDelay, q.Finish+q.MaxDelay)
		}
	}
	for _, events := range [][]event{m.starts, m.finishes} {
		slices.SortFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.at, b.at), int(a.buyer-b.buyer)) })
	}
	if m.delays {
		slices.Sort(m.points)
	} else {
		begun := 0
		for _, finish := range m.finishes {
			for begun < len(m.starts) && m.starts[begun].at < finish.at {
				begun++
			}
			m.points = append(m.points, m.starts[begun-1].at)
		}
	}
	m.points = slices.Compact(m.points)
	var lo, hi int32
	for i, start := range m.starts {
		lo, hi = m.advance(lo, start.at), m.advance(hi, m.finishes[i].at)
		m.buyers[start.buyer].own.lo, m.buyers[m.finishes[i].buyer].own.hi = lo, hi
	}
}

// advance moves on from point k to the first that is not before t.
func (m *model) advance(k int32, t time.Duration) int32 {
	for int(k) < len(m.points) && m.points[k] < t {
		k++
	}
	return k
}

// accumulate fills in the running sums of prices and returns the worth of the pool.
func (m *model) accumulate(prices, sums []float64) (worth float64) {
	width := len(m.resources)
	for k, price := range prices {
		sums[k+width] = sums[k] + price
	}
	for _, sum := range sums[len(prices):] {
		worth += sum
	}
	return worth
}

func (m *model) cost(sums []float64, buyer int, s span) (cost float64) {
	width := len(m.resources)
	lo, hi := int(s.lo)*width, int(s.hi)*width
	for r, share := range m.shares[buyer*width : (buyer+1)*width] {
		cost += float64(share * (sums[hi+r] - sums[lo+r]))
	}
	return cost
}

// estimate is the bound if only the listed starts were allowed.
func (m *model) estimate(prices, sums []float64) float64 {
	bound := m.accumulate(prices, sums)
	for i := range m.buyers {
		b := &m.buyers[i]
		cost := m.cost(sums, i, b.own)
		for _, s := range m.spans[b.first+1 : b.end] {
			cost = min(cost, m.cost(sums, i, s))
		}
		bound += b.profit(cost)
	}
	return bound
}
