package place

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/fault"
)

// greedy takes requests by rising rank, and never goes back on a choice.
type greedy struct {
	rank   func(p *Problem) []float64 // nil means by start
	choose func(p *Problem, f Fleet, request int, load float64) int
}

var (
	fcfs    = greedy{choose: firstHost}
	list    = greedy{choose: leastLoaded}
	lpt     = greedy{rank: largestFirst, choose: leastLoaded}
	bestFit = greedy{choose: fullest}
)

// ErrNotOnline is the error of a policy that cannot solve a [Problem] that is Online.
var ErrNotOnline = fault.Inputf("it puts the requests in an order of its own, so it cannot place them online")

func (g greedy) Place(ctx context.Context, p *Problem, _ Options) (Answer, error) {
	if p.Online && g.rank != nil {
		return Answer{}, ErrNotOnline
	}
	fleet := p.Fleet
	var gpus []cluster.Devices
	if fleet == nil {
		c := newCalendar(p)
		fleet, gpus = c, c.gpusOf
	}
	hosts, loads := slices.Repeat([]int{cluster.NoHost}, len(p.Requests)), p.loads()
	for _, i := range g.order(p) {
		if ctx.Err() != nil {
			break
		}
		if hosts[i] = g.choose(p, fleet, i, loads[i]); hosts[i] != cluster.NoHost {
			fleet.Take(i, hosts[i])
		}
	}
	return Answer{hosts, gpus}, nil
}

func (g greedy) order(p *Problem) []int {
	if p.Online {
		return booking.Order(len(p.Requests), cmp.Compare[int])
	}
	promise := make([]int8, len(p.Requests))
	for i := range p.Requests {
		if r := &p.Requests[i]; r.Host != "" {
			promise[i] = -2
		} else if r.Promised {
			promise[i] = -1
		}
	}
	compare := func(a, b int) int { return cmp.Compare(p.Requests[a].Start, p.Requests[b].Start) }
	if g.rank != nil && len(promise) > 1 {
		rank := g.rank(p)
		compare = func(a, b int) int { return cmp.Compare(rank[a], rank[b]) }
	}
	return booking.Order(len(promise), func(a, b int) int { return cmp.Or(int(promise[a]-promise[b]), compare(a, b)) })
}

func largestFirst(p *Problem) []float64 {
	rank := p.loads()
	for i := range rank {
		rank[i] = -rank[i]
	}
	return rank
}

// least returns the first host with the lowest score among those that fit.
func least(p *Problem, fits func(request, host int) bool, request int, score func(host int) float64) int {
	best, lowest := cluster.NoHost, 0.0
	for h := range p.Hosts {
		if s := score(h); (best == cluster.NoHost || s < lowest) && fits(request, h) {
			best, lowest = h, s
		}
	}
	return best
}

func firstFrom(p *Problem, f Fleet, request, from int) int {
	for n := range p.Hosts {
		if h := (from + n) % len(p.Hosts); f.Fits(request, h) {
			return h
		}
	}
	return cluster.NoHost
}

func firstHost(p *Problem, f Fleet, request int, _ float64) int { return firstFrom(p, f, request, 0) }

func leastLoaded(p *Problem, f Fleet, request int, _ float64) int {
	if c, ok := f.(*calendar); ok {
		return c.leastLoaded(request)
	}
	return least(p, f.Fits, request, f.Load)
}

func fullest(p *Problem, f Fleet, request int, _ float64) int {
	return least(p, f.Fits, request, func(h int) float64 { return -f.Fullness(request, h) })
}

func emptiest(p *Problem, f Fleet, request int, _ float64) int {
	return least(p, f.Fits, request, func(h int) float64 { return f.Fullness(request, h) })
}

// roundRobin keeps its turn from one arrival in a Fleet to the next.
type roundRobin struct{ next int }

func (r *roundRobin) Place(ctx context.Context, p *Problem, options Options) (Answer, error) {
	if p.Fleet == nil {
		r.next = 0
	}
	return greedy{choose: func(p *Problem, f Fleet, request int, _ float64) int {
		h := firstFrom(p, f, request, r.next)
		if h != cluster.NoHost {
			r.next = h + 1
		}
		return h
	}}.Place(ctx, p, options)
}

// random draws evenly among the hosts that fit.
type random struct {
	seed  uint64
	draws *rand.Rand
}

func newRand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0x706c616365)) }

func (r *random) Place(ctx context.Context, p *Problem, options Options) (Answer, error) {
	if p.Fleet == nil || r.draws == nil {
		r.draws = newRand(r.seed)
	}
	return greedy{choose: func(p *Problem, f Fleet, request int, _ float64) int {
		return least(p, f.Fits, request, func(int) float64 { return r.draws.Float64() })
	}}.Place(ctx, p, options)
}
