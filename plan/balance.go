package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/reassign"
)

// maxSwappers is the most units among which every swap is tried.
const maxSwappers = 1500

// balance searches for the best set of moves, and then makes any one move or swap
// that is still worth its price. It starts only if there is such a step, so it
// leaves its own result alone.
func (p *planner) balance(ctx context.Context) {
	var units []*unit
	for _, u := range p.units {
		if p.movable(u) && p.open(p.home(u)) && p.suits(u, p.home(u)) && !slices.ContainsFunc(u.vms, p.coolingDown) {
			units = append(units, u)
		}
	}
	mark, before := len(p.moves), p.sharesByHost()
	if !p.improve(units, true) {
		return
	}
	p.rollBack(mark)
	p.run(p.anneal(ctx, units))
	for p.improve(units, false) && ctx.Err() == nil {
	}
	for i := mark; i < len(p.moves); i++ {
		if m := &p.moves[i]; m.Reason == "" {
			m.Reason = p.evensOut(m, before)
		}
	}
}

// heats are the first and last temperatures of the searches for balance, as shares of what moving
// a typical unit changes. Hot ones find the best few moves in a small cluster; a cold one keeps a
// large cluster, in which a hot one has no time to cool, from being shuffled.
var (
	heats       = [][2]float64{{0.2, 0.005}, {0.4, 0.005}, {0.3, 0.015}, {0.6, 0.015}}
	heatsOfMany = [][2]float64{{0.02, 0.002}, {0.3, 0.002}}
)

// balanceWork is the work of a search for each unit, and mostBalanceWork for all.
const balanceWork, mostBalanceWork = 30_000, 10_000_000

// anneal returns the relocations of the search that leaves the least scatter, with the moves' prices.
func (p *planner) anneal(ctx context.Context, units []*unit) []relocation {
	q, start := p.newProblem(units), p.sharesByHost()
	var typical float64
	for i, u := range units {
		typical += u.expected.times(p.inverse[p.home(u)]).square() / float64(len(units))
		q.Need[i] = append(q.Need[i], math.Round(1e3*u.expected.cpu), math.Round(u.expected.memory))
	}
	// The last two columns are the load, and each host's shares are those with no unit on it plus these.
	cpu, perUnit, rest := len(q.Limit[0]), make([]load, len(start)), slices.Clone(start)
	for host := range q.Limit {
		q.Limit[host], perUnit[host] = append(q.Limit[host], math.Inf(1), math.Inf(1)), p.inverse[host].times(load{1e-3, 1})
	}
	for i, host := range q.Home {
		rest[host] = rest[host].minus(load{q.Need[i][cpu], q.Need[i][cpu+1]}.times(perUnit[host]))
	}
	shares := func(host int, held []float64) load {
		return rest[host].plus(load{held[cpu], held[cpu+1]}.times(perUnit[host]))
	}
	type outcome struct {
		list []relocation
		cost float64
	}
	budget := p.budgetOf(min(balanceWork*len(units), mostBalanceWork), 0.4)
	heats := heats
	if len(units) > maxSwappers {
		heats = heatsOfMany
	}
	best := slices.MinFunc(searchAll(len(heats), func(stream int) outcome {
		// The scatter is the sum of squares about the mean, which is held still through a stage.
		var mean load
		own := *q
		own.Cost = func(host int, held []float64) float64 { return shares(host, held).minus(mean).square() }
		m := p.newModel(ctx, &own, budget, stream, p.open)
		for i, u := range units {
			m.prices[i] = u.price
		}
		now := func() (all moments) {
			for host := range p.awake {
				if p.open(host) {
					all = all.with(shares(host, m.Load(host)))
				}
			}
			return all
		}
		m.Anneal(reassign.Schedule{
			Hot: typical * heats[stream][0], Cold: typical * heats[stream][1], Until: 1, MostMoved: min(p.MaxMoves-len(p.moves), math.MaxInt/2),
			Stage: func() bool {
				all := now()
				mean = all.sum.times(load{1 / all.hosts, 1 / all.hosts})
				m.Reprice()
				return true
			},
		})
		o := outcome{m.relocations(m.At(), func(*unit, int) string { return "" }), now().scatter()}
		for _, r := range o.list {
			o.cost += r.unit.price
		}
		return o
	}), func(a, b outcome) int { return cmp.Compare(a.cost, b.cost) })
	if best.cost >= p.moments().scatter() {
		return nil
	}
	return best.list
}

func (p *planner) sharesByHost() []load {
	shares := make([]load, len(p.awake))
	for h := range shares {
		shares[h] = p.shares(h)
	}
	return shares
}

func (p *planner) evensOut(m *cluster.Move, before []load) string {
	from, to := before[m.From], before[m.To]
	gains := from.minus(to).times(p.vms[m.VM].expected).times(p.inverse[m.From])
	switch {
	case gains.cpu > 0 && gains.cpu >= gains.memory:
		return fmt.Sprintf("evens out CPU, which is at %.0f%% on %s", 100*from.cpu, p.basis.Hosts[m.From].ID)
	case gains.memory > 0:
		return fmt.Sprintf("evens out memory, which is at %.0f%% on %s", 100*from.memory, p.basis.Hosts[m.From].ID)
	}
	return "trades places with VMs that come to " + p.basis.Hosts[m.From].ID
}

// gain returns how far the scatter falls if a load goes from one host to another.
func (p *planner) gain(s *moments, l load, from, to int) float64 {
	source, target := p.shares(from), p.shares(to)
	after := s.changed(source, source.minus(l.times(p.inverse[from]))).changed(target, target.plus(l.times(p.inverse[to])))
	return s.scatter() - after.scatter()
}

// improve goes once over the units and makes the moves that pay, or else the
// swaps. With justOne it stops at the first. It reports whether it made any.
func (p *planner) improve(units []*unit, justOne bool) bool {
	mark, s := len(p.moves), p.moments()
	var open []int
	for h := range p.awake {
		if p.open(h) {
			open = append(open, h)
		}
	}
	floor := p.floorOf(&s, open)
	for _, u := range units {
		best := p.bestTarget(&s, floor, u, open)
		if best == cluster.NoHost {
			continue
		}
		if !p.move(u, best, "") && len(p.moves) == p.MaxMoves {
			break
		}
		if s = p.moments(); justOne && len(p.moves) > mark {
			break
		}
		floor = p.floorOf(&s, open)
	}
	if len(p.moves) > mark || len(units) > maxSwappers || p.outOfMoves && len(p.moves) == p.MaxMoves {
		return len(p.moves) > mark
	}
	for i, a := range units {
		for _, b := range units[:i] {
			if p.swap(&s, a, b) {
				if s = p.moments(); justOne {
					return true
				}
			}
		}
	}
	return len(p.moves) > mark
}

// floor bounds how little a load can add to the scatter on any host, which spares
// most units a look at every one.
type floor struct{ linear, quadratic load }

func (f floor) under(l load) float64 {
	sum := f.linear.plus(f.quadratic.times(l)).times(l)
	return sum.cpu + sum.memory
}

func (p *planner) floorOf(s *moments, hosts []int) floor {
	mean, part := s.sum.times(load{1 / s.hosts, 1 / s.hosts}), 1-1/s.hosts
	lean, inverse := load{math.MaxFloat32, math.MaxFloat32}, load{math.MaxFloat32, math.MaxFloat32}
	for _, h := range hosts {
		lean, inverse = lean.least(p.shares(h).minus(mean).times(p.inverse[h])), inverse.least(p.inverse[h])
	}
	return floor{lean.plus(lean), inverse.times(inverse).times(load{part, part})}
}

// bestTarget returns the host where a unit gains most, or NoHost if none pays its
// price. It is [planner.gain] with all that depends on the source taken out of the loop.
func (p *planner) bestTarget(s *moments, floor floor, u *unit, open []int) int {
	from, best, most := p.home(u), cluster.NoHost, u.price
	source, before := p.shares(from), s.scatter()
	lifted := s.changed(source, source.minus(u.expected.times(p.inverse[from])))
	if before-lifted.scatter()-floor.under(u.expected) < most-1e-9 {
		return cluster.NoHost
	}
	for _, to := range open {
		target := p.shares(to)
		gain := before - lifted.changed(target, target.plus(u.expected.times(p.inverse[to]))).scatter()
		if gain > most && to != from && p.canTake(u, to) {
			best, most = to, gain
		}
	}
	return best
}

func (p *planner) canTake(u *unit, host int) bool {
	return !p.overloads(host, u.demand) && p.takes(u, host)
}

func (p *planner) takes(u *unit, host int) bool {
	if len(u.vms) == 1 {
		return p.fits(u.vms[0], host)
	}
	s := trial{planner: p}
	defer s.revert()
	s.lift(u.vms)
	return s.drop(u.vms, host)
}

// swap exchanges the hosts of two units, if that pays for every move it takes.
func (p *planner) swap(s *moments, a, b *unit) bool {
	from, to := p.ledger.Host(a.vms[0]), p.ledger.Host(b.vms[0])
	gain := p.gain(s, a.expected.minus(b.expected), from, to)
	if from == to || gain <= a.price+b.price || p.overloads(to, a.minus(b.demand)) || p.overloads(from, b.minus(a.demand)) {
		return false
	}
	mark, price := len(p.moves), 0.0
	done := p.run([]relocation{{a, to, ""}, {b, from, ""}})
	for _, m := range p.moves[mark:] {
		price += p.unitOf[m.VM].price / float64(len(p.unitOf[m.VM].vms))
	}
	if !done || gain <= price {
		p.rollBack(mark)
	}
	return len(p.moves) > mark
}
