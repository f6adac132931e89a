package place

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

const (
	// tolerance is how far above the bound the peak load may be, to lower the imbalance.
	tolerance = 0.0005
	// A round takes this many steps for each request, within limits.
	stepsPerRequest, mostSteps = 3000, 6_000_000
	// Rounds are repeated until this many steps are spent, or mostRounds.
	usualSteps, mostRounds = 6_000_000, 24
	// shakes is how many shifts are made, whatever they cost, at the start of a round.
	shakes = 32
)

// best starts from the best of several greedy answers, and improves it in rounds.
type best struct {
	seed uint64
	// packing places what comes without warning on hosts with GPUs.
	packing Policy
}

func (b best) Place(ctx context.Context, p *Problem, options Options) (Answer, error) {
	if p.Online {
		return byFleet{b.packing, greedy{choose: emptiest}}.Place(ctx, p, options)
	} else if p.Fleet != nil { // What a Fleet has taken cannot be moved.
		return byFleet{b.packing, greedy{rank: largestFirst, choose: emptiest}}.Place(ctx, p, options)
	}
	began, limited, last := time.Now(), ctx, ctx
	if options.Time > 0 {
		var cancel context.CancelFunc
		last, cancel = context.WithTimeout(ctx, options.Time)
		defer cancel()
		limited, cancel = context.WithTimeout(ctx, options.Time-options.Time/10) // The rest is for level.
		defer cancel()
	}
	winner, err := b.start(ctx, limited, p)
	if err != nil || len(p.Requests) == 0 {
		return winner.Answer, err
	}
	steps := min(stepsPerRequest*len(p.Requests), mostSteps)
	budget := cmp.Or(options.Effort, 1) * float64(min(usualSteps, mostRounds*steps))
	steps = int(min(float64(steps), budget))
	draws := newRand(b.seed)
	if winner.broken > 0 {
		winner = keepPromises(limited, p, winner, draws, steps/squeezeCost*4)
	}
	first := winner
	for round := 0; limited.Err() == nil; round++ {
		done := float64(round*max(steps, 1)) / budget
		if options.Time > 0 {
			done = min(float64(time.Since(began))/float64(options.Time), 0.999)
		}
		if done >= 1 {
			break
		}
		if options.Progress != nil {
			options.Progress(done)
		}
		winner = improve(limited, p, winner, draws, steps, round)
	}
	return level(last, p, winner, first, draws, steps/4), nil
}

// level gives back up to a tenth of the imbalance gained since the first answer, to
// bring the peak from within the tolerance closer to the bound.
func level(ctx context.Context, p *Problem, winner, first candidate, draws *rand.Rand, steps int) Answer {
	s := newSearch(calendarOf(p, winner.Answer), draws)
	allowed := max(first.imbalance-winner.imbalance, 0) / 10
	const stages = 16
	for stage := 1.0; stage <= stages; stage++ {
		s.run(ctx, steps/stages, func(m shift) bool { return m.levels() && s.drift+s.imbalanceChange(m) <= allowed*stage/stages })
	}
	s.fill(ctx)
	if c := rate(p, s.answer()); c.unplaced < winner.unplaced || c.peak < winner.peak {
		return c.Answer
	}
	return winner.Answer
}

// candidate is an answer with what ranks it.
type candidate struct {
	Answer
	broken, unplaced int // promised requests with no host, and all such requests
	peak, bound      float64
	imbalance        float64
}

func rate(p *Problem, answer Answer) candidate {
	c := candidate{Answer: answer, bound: p.bound(answer.Hosts), imbalance: newUsage(p, answer.Hosts).imbalance()}
	loads, load := p.loads(), make([]float64, len(p.Hosts))
	for i, h := range answer.Hosts {
		if h != cluster.NoHost {
			load[h] += loads[i]
			c.peak = max(c.peak, load[h])
		} else if c.unplaced++; p.Requests[i].Promised {
			c.broken++
		}
	}
	return c
}

// ceiling is the peak load, where all peaks within the tolerance count alike.
func (c candidate) ceiling() float64 { return max(c.peak, c.bound*(1+tolerance)) }

func better(a, b candidate) candidate {
	if cmp.Or(b.broken-a.broken, b.unplaced-a.unplaced, cmp.Compare(b.ceiling(), a.ceiling()),
		cmp.Compare(b.imbalance, a.imbalance), cmp.Compare(b.peak, a.peak)) < 0 {
		return b
	}
	return a
}

// start tries packing orders only while requests are left out. The first answer is
// completed even when the time is up.
func (b best) start(ctx, limited context.Context, p *Problem) (candidate, error) {
	answer, err := lpt.Place(ctx, p, Options{})
	if err != nil || len(p.Requests) == 0 {
		return candidate{Answer: answer}, err
	}
	winner := rate(p, answer)
	for _, g := range []Policy{list, fcfs, greedy{rank: (*Problem).loads, choose: firstHost}, greedy{rank: byFinish, choose: firstHost}, byFleet{b.packing, bestFit}} {
		if winner.unplaced == 0 || limited.Err() != nil {
			break
		}
		if answer, err = g.Place(limited, p, Options{}); err != nil {
			return winner, err
		}
		winner = better(winner, rate(p, answer))
	}
	return winner, nil
}

func byFinish(p *Problem) []float64 {
	rank := make([]float64, len(p.Requests))
	for i := range rank {
		rank[i] = float64(p.Requests[i].Finish)
	}
	return rank
}

// improve runs one round. Rounds after the first shake the answer, to leave a dead end.
func improve(ctx context.Context, p *Problem, winner candidate, draws *rand.Rand, steps, round int) candidate {
	c := calendarOf(p, winner.Answer)
	if winner.unplaced > 0 {
		c.squeeze(ctx, draws, steps/squeezeCost)
		winner = better(winner, rate(p, c.answer()))
	}
	s := newSearch(c, draws)
	if round > 0 {
		s.run(ctx, min(len(p.Requests), shakes), func(shift) bool { return true })
	}
	if round%2 == 0 {
		s.trade(ctx, steps/2, winner.bound)
	}
	s.run(ctx, steps/4, shift.levels)
	ceiling := rate(p, c.answer()).ceiling() * (1 - rounding)
	s.run(ctx, steps/4, func(m shift) bool { return max(m.from-m.load, m.to+m.load) <= ceiling && s.imbalanceChange(m) < 0 })
	c.fill(ctx)
	return better(winner, rate(p, c.answer()))
}
