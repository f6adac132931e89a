package plan

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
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
	if p.overloads(host, u.demand) {
		return false
	}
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
