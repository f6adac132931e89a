package plan

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/parallel"
)

// heats are the first temperatures of the searches that run side by side, as
// shares of what moving a typical unit changes. Hot ones find the best few moves
// in a small cluster; a cold one keeps a large cluster from being shuffled.
var heats = [...]float64{0.02, 0.3, 0.6, 1}

const (
	// stepsPerUnit lets a chain try each unit on most hosts of a small cluster at every
	// temperature, and maxSteps keeps a chain to about a second.
	stepsPerUnit = 20_000
	maxSteps     = 5_000_000
	// loopShare divides the steps of a round that others follow, and go on from.
	loopShare = 50
	// coldest is the last temperature, in the unit of heats: at it, only gains are taken.
	coldest = 0.002
)

// chain is one search for where the units should end up. It minimises the scatter
// plus the price of the units that are away from their origin, within the budget.
type chain struct {
	// planner is a copy with a ledger and demands of its own.
	planner
	random       *rand.Rand
	units        []*unit
	origin, host []int
	// away lists the units that are not at their origin, and slot their place in it.
	away, slot []int
	moves      int
	price      float64
	hosts      []int
	shares     []load
	moments    moments
	undo       []lifted
}

// step sends a unit to a host.
type step struct{ unit, from, to int }

// anneal returns the relocations of the best search.
func (p *planner) anneal(ctx context.Context, units []*unit) (relocations []relocation) {
	var typical float64
	for _, u := range units {
		typical += u.expected.times(p.inverse[p.home(u)]).square() / float64(len(units))
	}
	steps := int(cmp.Or(p.Effort, 1) * float64(min(stepsPerUnit*len(units), maxSteps)))
	if !p.controller.settles {
		steps /= loopShare
	}
	chains := make([]*chain, len(heats))
	if len(units) > maxSwappers {
		// A hot search has no time to cool among so many.
		chains, steps = chains[:2], steps/2
	}
	_ = parallel.Each(len(chains), func(i int) error { // No search fails.
		chains[i] = p.newChain(units, uint64(i))
		chains[i].run(ctx, steps, typical*heats[i], typical*coldest)
		return nil
	})
	best := slices.MinFunc(chains, func(a, b *chain) int { return cmp.Compare(a.cost(), b.cost()) })
	if best.cost() >= p.moments().scatter() {
		return nil
	}
	for _, i := range best.away {
		relocations = append(relocations, relocation{unit: units[i], to: best.host[i]})
	}
	slices.SortFunc(relocations, func(a, b relocation) int {
		return cmp.Or(cmp.Compare(b.unit.bulk, a.unit.bulk), a.unit.vms[0]-b.unit.vms[0])
	})
	return relocations
}

func (p *planner) newChain(units []*unit, stream uint64) *chain {
	c := &chain{
		planner: *p, random: rand.New(rand.NewPCG(p.Seed, stream)), units: units, slot: make([]int, len(units)),
		moves: len(p.moves), shares: p.sharesByHost(), moments: p.moments(),
	}
	c.ledger, c.demands = cluster.NewLedger(p.basis), slices.Clone(p.demands)
	for _, m := range p.moves {
		c.ledger.Put(m.VM, m.Seat())
	}
	for _, u := range units {
		c.origin = append(c.origin, p.home(u))
	}
	c.host = slices.Clone(c.origin)
	for h := range p.awake {
		if p.open(h) {
			c.hosts = append(c.hosts, h)
		}
	}
	return c
}

func (c *chain) cost() float64 { return c.moments.scatter() + c.price }

func (c *chain) run(ctx context.Context, steps int, hot, cold float64) {
	const stages = 200
	var buffer [3]step
	for stage := 0; stage < stages && ctx.Err() == nil; stage++ {
		temperature := hot * math.Pow(cold/hot, float64(stage)/(stages-1))
		for range steps / stages {
			c.try(c.propose(buffer[:0]), temperature)
		}
	}
}

// propose moves a unit or swaps two. Often one of them is already away, and often
// another goes back, which frees a move of the budget.
func (c *chain) propose(steps []step) []step {
	pick := func(away bool) int {
		if away && len(c.away) > 0 {
			return c.away[c.random.IntN(len(c.away))]
		}
		return c.random.IntN(len(c.units))
	}
	coins := c.random.Uint32()
	a := pick(coins&1 == 0)
	switch b := pick(true); {
	case coins&6 == 0 && c.host[a] != c.host[b]:
		return append(steps, step{a, c.host[a], c.host[b]}, step{b, c.host[b], c.host[a]})
	case coins&6 == 2 && a != b && c.host[b] != c.origin[b]:
		// a takes the place that b had moved to.
		return append(steps, step{b, c.host[b], c.origin[b]}, step{a, c.host[a], c.host[b]})
	case coins&0x38 == 0:
		return append(steps, step{a, c.host[a], c.origin[a]})
	case a != b && c.host[a] == c.origin[a] && (c.moves >= c.MaxMoves || coins&0xc0 == 0):
		steps = append(steps, step{b, c.host[b], c.origin[b]})
	}
	return append(steps, step{a, c.host[a], c.hosts[c.random.IntN(len(c.hosts))]})
}

func (c *chain) try(steps []step, temperature float64) {
	var saved [4]load
	moments, price, moves := c.moments, c.price, c.moves
	for i, s := range steps {
		u := c.units[s.unit]
		saved[2*i] = c.shares[s.from]
		c.shares[s.from] = saved[2*i].minus(u.expected.times(c.inverse[s.from]))
		moments = moments.changed(saved[2*i], c.shares[s.from])
		saved[2*i+1] = c.shares[s.to]
		c.shares[s.to] = saved[2*i+1].plus(u.expected.times(c.inverse[s.to]))
		moments = moments.changed(saved[2*i+1], c.shares[s.to])
		if s.from == c.origin[s.unit] {
			price, moves = price+u.price, moves+len(u.vms)
		}
		if s.to == c.origin[s.unit] {
			price, moves = price-u.price, moves-len(u.vms)
		}
	}
	rise := moments.scatter() + price - c.cost()
	if moves <= c.MaxMoves && (rise <= 0 || rise < 20*temperature && rise < temperature*c.random.ExpFloat64()) && c.commit(steps) {
		c.moments, c.price, c.moves = moments, price, moves
		return
	}
	for i, s := range slices.Backward(steps) {
		c.shares[s.to] = saved[2*i+1]
		c.shares[s.from] = saved[2*i]
	}
}

// commit makes the steps on the ledger, if they all fit in the end.
func (c *chain) commit(steps []step) bool {
	trial := trial{planner: &c.planner, undo: c.undo[:0]}
	defer func() { c.undo = trial.undo }()
	for _, s := range steps {
		trial.lift(c.units[s.unit].vms)
	}
	for _, s := range steps {
		if u := c.units[s.unit]; c.overloads(s.to, u.demand) || !trial.drop(u.vms, s.to) {
			trial.revert()
			return false
		}
	}
	for _, s := range steps {
		if c.host[s.unit] = s.to; s.from == c.origin[s.unit] {
			c.slot[s.unit], c.away = len(c.away), append(c.away, s.unit)
		}
		if s.to == c.origin[s.unit] {
			last := c.away[len(c.away)-1]
			c.away[c.slot[s.unit]], c.slot[last] = last, c.slot[s.unit]
			c.away = c.away[:len(c.away)-1]
		}
	}
	return true
}
