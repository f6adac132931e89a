package relax

import (
	"context"
	"math"
	"slices"
)

// descent is the primal-dual hybrid gradient method with diagonal step sizes,
// reflected and anchored as in Lu and Yang's restarted Halpern iteration.
type descent struct {
	*model
	taken, price iterate   // how much of each span is accepted, and the prices
	balance      float64   // lengthens the steps of prices and shortens the others
	change       []float64 // of the load, at each point
	leading      []float64 // the prices, reflected
	sums         []float64
}

// iterate is one side's variables.
type iterate struct {
	now, anchor, step []float64
	feasible          []float64 // the latest projection
}

func newIterate(start []float64) iterate {
	return iterate{start, slices.Clone(start), make([]float64, len(start)), slices.Clone(start)}
}

// restart anchors at the latest projection and returns how far that is from the last.
func (v *iterate) restart() (distance float64) {
	for i, x := range v.feasible {
		if v.step[i] > 0 {
			distance += (x - v.anchor[i]) * (x - v.anchor[i]) / v.step[i]
		}
		v.now[i], v.anchor[i] = x, x
	}
	return math.Sqrt(distance)
}

// descend improves on prices and returns the best that it saw.
func (m *model) descend(ctx context.Context, prices []float64, work int) []float64 {
	const checkEvery = 16
	size := len(m.spans) + len(prices)
	steps := min(2000, max(128, work/size))
	best := slices.Clone(prices)
	if ctx.Err() != nil {
		return best
	}
	d := m.newDescent(prices)
	least, age := m.estimate(best, d.sums), 0
	for step := 1; step <= steps && ctx.Err() == nil; step++ {
		age++
		pull := 1 / float64(age+1)
		d.movePrices(pull)
		d.moveBuyers(pull)
		if step%checkEvery != 0 {
			continue
		}
		if bound := m.estimate(d.price.feasible, d.sums); bound < least {
			least = bound
			copy(best, d.price.feasible)
		}
		if 3*age >= step {
			age = 0
			d.restart()
		}
	}
	return best
}

// newDescent scales the steps by the level of prices near each point, so that cheap
// and dear stretches, and short and long requests, settle at a like pace.
func (m *model) newDescent(prices []float64) *descent {
	width := len(m.resources)
	d := &descent{
		model: m, balance: 1,
		taken: newIterate(make([]float64, len(m.spans))), price: newIterate(prices),
		change: make([]float64, len(prices)+width), sums: make([]float64, len(prices)+width),
		leading: make([]float64, len(prices)),
	}
	offered := make([]float64, len(d.change))
	for i, b := range m.buyers {
		for _, s := range m.spans[b.first:b.end] {
			m.occupy(d.change, i, s, 1)
			offered[int(s.lo)*width] += b.weight / float64(max(1, s.hi-s.lo))
			offered[int(s.hi)*width] -= b.weight / float64(max(1, s.hi-s.lo))
		}
	}
	scale, floor := d.leading, m.total/float64(len(prices))*1e-9
	for k := range prices {
		d.change[k+width] += d.change[k]
		offered[k+width] += offered[k]
		demand := max(1, d.change[k])
		scale[k] = max(floor, offered[k-k%width]/demand/float64(width))
		d.price.step[k] = scale[k] / demand
	}
	m.accumulate(scale, d.sums)
	clear(d.change)
	for i, b := range m.buyers {
		dearest := floor
		for _, s := range m.spans[b.first:b.end] {
			dearest = max(dearest, m.cost(d.sums, i, s))
		}
		for j := b.first; j < b.end; j++ {
			d.taken.step[j] = 1 / dearest
		}
	}
	d.acceptProfitable()
	return d
}

// acceptProfitable starts the buyers at their answer to the first prices.
func (d *descent) acceptProfitable() {
	d.accumulate(d.price.now, d.sums)
	for i, b := range d.buyers {
		if b.promised || b.weight > d.cost(d.sums, i, b.own) {
			d.taken.now[b.first], d.taken.anchor[b.first] = 1, 1
			d.occupy(d.change, i, b.own, 1)
		}
	}
}

func (m *model) occupy(change []float64, buyer int, s span, amount float64) {
	width := len(m.resources)
	lo, hi := int(s.lo)*width, int(s.hi)*width
	for r, share := range m.shares[buyer*width : (buyer+1)*width] {
		load := float64(share * amount)
		change[lo+r] += load
		change[hi+r] -= load
	}
}

func (d *descent) movePrices(pull float64) {
	width, p := len(d.resources), &d.price
	for k, now := range p.now {
		d.change[k+width] += d.change[k]
		next := max(0, now+float64(d.balance*p.step[k]*(d.change[k]-1)))
		leading := next + next - now
		p.feasible[k], d.leading[k] = next, leading
		p.now[k] = leading + float64(pull*(p.anchor[k]-leading))
	}
	clear(d.change)
	d.accumulate(d.leading, d.sums)
}

func (d *descent) moveBuyers(pull float64) {
	x, pace := &d.taken, 1/d.balance
	for i := range d.buyers {
		b := &d.buyers[i]
		if b.end-b.first == 1 && !b.promised {
			d.movePlainBuyer(i, b, pace, pull)
			continue
		}
		for j := b.first; j < b.end; j++ {
			x.feasible[j] = x.now[j] + float64(pace*x.step[j]*(b.weight-d.cost(d.sums, i, d.spans[j])))
		}
		project(x.feasible[b.first:b.end], b.promised)
		for j := b.first; j < b.end; j++ {
			leading := x.feasible[j] + x.feasible[j] - x.now[j]
			x.now[j] = leading + float64(pull*(x.anchor[j]-leading))
			d.occupy(d.change, i, d.spans[j], x.now[j])
		}
	}
}

// movePlainBuyer is the step of a buyer with one start and no promise, as most are.
func (d *descent) movePlainBuyer(i int, b *buyer, pace, pull float64) {
	x, j := &d.taken, b.first
	now := x.now[j]
	next := now + float64(pace*x.step[j]*(b.weight-d.cost(d.sums, i, b.own)))
	// Numbers that are not negative order as their bits do, which needs no branch.
	next = math.Float64frombits(uint64(min(max(int64(math.Float64bits(next)), 0), int64(math.Float64bits(1)))))
	leading := next + next - now
	now = leading + float64(pull*(x.anchor[j]-leading))
	x.feasible[j], x.now[j] = next, now
	d.occupy(d.change, i, b.own, now)
}

// project moves parts to the nearest that are not negative and add up to at most 1,
// or to exactly 1 if full is set.
func project(parts []float64, full bool) {
	cut := 0.0
	if full {
		cut = slices.Max(parts) - 1
	}
	for range parts {
		sum, count := 0.0, 0.0
		for _, part := range parts {
			if part > cut {
				sum, count = sum+part, count+1
			}
		}
		if count == 0 || (sum-1)/count <= cut {
			break
		}
		cut = (sum - 1) / count
	}
	for j := range parts {
		parts[j] = max(0, parts[j]-cut)
	}
}

// restart shifts the balance towards the side that had further to go.
func (d *descent) restart() {
	if taken, price := d.taken.restart(), d.price.restart(); taken > 0 && price > 0 {
		d.balance = min(1e3, max(1e-3, math.Sqrt(d.balance*price/taken)))
	}
	clear(d.change)
	for i, b := range d.buyers {
		for j := b.first; j < b.end; j++ {
			d.occupy(d.change, i, d.spans[j], d.taken.now[j])
		}
	}
}
