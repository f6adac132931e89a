package exact

import (
	"math"
	"math/bits"
	"slices"

	"github.com/tonnage/tonnage/admit/internal/relax"
	"github.com/tonnage/tonnage/cluster"
)

// guide judges states by the prices of the relaxation.
type guide struct {
	prices relax.Relaxation
	ahead  []float64 // the most that requests from each one on can add to empty hosts
	known  float64   // a weight that some answer reaches, less a margin for rounding
}

func (p *part) newGuide(work *budget) *guide {
	g := &guide{prices: relax.Solve(work.ctx, p.hosts, p.requests, 1), ahead: make([]float64, len(p.requests)), known: math.Inf(-1)}
	profits := 0.0
	for i, q := range slices.Backward(p.requests) {
		profits += max(0, q.Weight-g.prices.Cost[i])
		g.ahead[i] = profits
		for h := range p.hosts {
			g.ahead[i] += g.prices.Worth(p.hosts[h].Capacity(), q.Start, math.MaxInt64)
		}
	}
	return g
}

// sweep makes a quick pass, which is enough if it drops no state. Otherwise its answer
// lets a wider pass rule out the states that cannot match it.
func (p *part) sweep(work *budget) (slots []cluster.Slot, proven bool) {
	quick := p.newSweeper(work, nil, max(32, min(1000, work.left/work.waiting/32)))
	slots = quick.run()
	if quick.narrowed {
		if slots != nil {
			weight := quick.states[0].weight
			quick.guide.known = weight - float64(1e-9*(weight+quick.guide.ahead[0]))
		}
		work.waiting += quick.decided
		wide := p.newSweeper(work, quick.guide, widestBeam)
		if better := wide.run(); better != nil && (slots == nil || wide.states[0].weight >= quick.states[0].weight) {
			return better, !wide.narrowed
		}
	}
	return slots, !quick.narrowed
}

// narrow scores the states before request i by what they have earned, less the price
// of the room that they still hold. It keeps as many as the steps allow.
func (s *sweeper) narrow(i int) {
	width := s.work.left / (s.work.waiting + 8) / 3
	if !s.narrowed {
		// While a proof is possible, a peak may take more than its share of the steps.
		width = min(8*width, s.work.left/16)
	}
	width = max(1, min(width, s.width))
	if s.guide == nil {
		if len(s.states) <= width {
			return
		}
		s.guide = s.newGuide(s.work)
	}
	var owed [64]float64
	for rest := s.alive; rest != 0; rest &= rest - 1 {
		lane := bits.TrailingZeros64(rest)
		q := &s.requests[s.occupant[lane]]
		owed[lane] = s.guide.prices.Worth(q.Size, s.requests[i].Start, q.Finish)
	}
	s.work.spend(len(s.states) / 2)
	kept := s.states[:0]
	s.scores = s.scores[:0]
	for _, st := range s.states {
		score := st.weight
		for rest := s.used(st.layout); rest != 0; rest &= rest - 1 {
			score -= owed[bits.TrailingZeros64(rest)&63]
		}
		if score+s.guide.ahead[i] >= s.guide.known {
			kept, s.scores = append(kept, st), append(s.scores, score)
		}
	}
	if s.states = kept; len(kept) > width {
		s.narrowed = true
		s.keepBest(width)
	}
}

// keepBest keeps about width states, judging the cut from a sample of their scores.
func (s *sweeper) keepBest(width int) {
	var sample []float64
	for k := 0; k < len(s.scores); k += len(s.scores)/64 + 1 {
		sample = append(sample, s.scores[k])
	}
	slices.Sort(sample)
	cut := sample[len(sample)-1-len(sample)*width/len(s.scores)]
	kept := s.states[:0]
	for k, st := range s.states {
		if s.scores[k] > cut || s.scores[k] == cut && len(kept) < width {
			kept = append(kept, st)
		}
	}
	s.states = kept
}
