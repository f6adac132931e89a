package shift

import (
	"math"
	"slices"
	"time"
)

// Site is where work may run: up to some MIPS, each of which costs at least Weight times the Rate.
type Site struct {
	Rate         *Curve
	MIPS, Weight float64
}

// Job needs some MIPS for a Length, between two times that leave room for that.
type Job struct {
	MIPS                float64
	From, Until, Length time.Duration
}

// The search for tolls takes up to mostRounds, and fewer where they would look at over mostWork steps.
const mostRounds, mostWork = 60, 2e7

// Bound returns a cost that no schedule goes below, given that of one. Each job takes its cheapest site and
// time, in pieces if it may be interrupted, and pays a toll where they crowd a site: a Lagrangian relaxation.
func Bound(sites []Site, jobs []Job, interrupted bool, known float64) float64 {
	var end time.Duration
	for i := range jobs {
		end = max(end, jobs[i].Until)
	}
	tolled, excess := make([]*Curve, len(sites)), make([][]float64, len(sites))
	for i, site := range sites {
		tolled[i], excess[i] = &Curve{site.Rate.times, slices.Clone(site.Rate.values), slices.Clone(site.Rate.sums)}, make([]float64, len(site.Rate.times))
		for step := range excess[i] {
			tolled[i].values[step] *= site.Weight
		}
	}
	best, pace := math.Inf(-1), 1.0
	for round, work := 0, 0; round < mostRounds && work < mostWork; round++ {
		var bound, norm float64
		for i, site := range sites {
			tolled[i].addUp()
			clear(excess[i])
			for step, lasts := range site.Rate.steps(0, end) {
				excess[i][step] = -site.MIPS * lasts.Hours()
				bound += float64(excess[i][step] * (tolled[i].values[step] - float64(site.Weight*site.Rate.values[step])))
			}
		}
		for i := range jobs {
			j := &jobs[i]
			site, pieces, cost := j.cheapest(tolled, interrupted)
			for _, p := range pieces {
				excess[site][p.step] += float64(j.MIPS * p.lasts.Hours())
			}
			bound, work = bound+float64(j.MIPS*cost), work+len(sites)*(1+tolled[site].stepAt(j.Until)-tolled[site].stepAt(j.From))
		}
		if bound <= best {
			pace *= 0.8
		}
		for i, site := range sites {
			for step, over := range excess[i] {
				if over > 0 || tolled[i].values[step] > site.Weight*site.Rate.values[step] {
					norm += float64(over * over)
				}
			}
		}
		if best = max(best, bound); norm == 0 || !Less(best, known) {
			break
		}
		for i, site := range sites {
			for step, over := range excess[i] {
				tolled[i].values[step] = max(tolled[i].values[step]+pace*(known-bound)*over/norm, site.Weight*site.Rate.values[step])
			}
		}
	}
	return best
}

func (j *Job) cheapest(rates []*Curve, interrupted bool) (site int, pieces []piece, cost float64) {
	cost = math.Inf(1)
	for i, rate := range rates {
		from, until := j.From, j.Until
		if !interrupted {
			from, _ = rate.Cheapest(from, until-j.Length, j.Length)
			until = from + j.Length
		}
		sum, here := 0.0, rate.cheapestPieces(from, until, j.Length)
		for _, p := range here {
			sum += float64(rate.values[p.step] * p.lasts.Hours())
		}
		if sum < cost {
			site, pieces, cost = i, here, sum
		}
	}
	return site, pieces, cost
}
