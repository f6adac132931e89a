// Package branch proves an admission optimal, or finds a better one, by branch and bound. Its
// linear programme has the limits of each host apart, and it suits up to some hundred requests on a
// few hosts, however many of them run at once.
package branch

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/admit/internal/simplex"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/workload"
)

const (
	// mostChoices, of a request and a host, is where a proof is out of reach.
	mostChoices = 400
	// workPerEffort is about a second's.
	workPerEffort = 1.5e9
)

// Suits reports whether a problem is small enough, and has no delays.
func Suits(hosts []cluster.Host, requests []workload.Request) bool {
	return len(hosts)*len(requests) <= mostChoices && !slices.ContainsFunc(requests, func(r workload.Request) bool { return r.MaxDelay > 0 })
}

// search has a column for each request and host, in that order.
type search struct {
	ctx      context.Context
	hosts    []cluster.Host
	requests []workload.Request
	lp       *simplex.Programme
	mostWork int
	// gains are the weights, and for a promise so much more that no answer gives it up.
	gains []float64
	// spans holds the peaks at which each request runs, and free each host's room at each peak.
	spans [][2]int
	free  [][]cluster.Resources
	// chosen is the host of each request that has been given one, and held counts those of each host.
	chosen, held []int
	// barred lists the columns that are held at 0, in order.
	barred  []int
	profits []float64
	// An answer must gain more than target to be better than best.
	best         []cluster.Slot
	target, unit float64
	// losses learns how far the bound falls, for each share by which a request is forced in or out.
	losses [][2]mean
}

type mean struct{ sum, count float64 }

// Improve starts from slots that fit and keep every promise. It returns the best that it finds within
// some effort, and whether none is better. It adds up only the four resources.
func Improve(ctx context.Context, hosts []cluster.Host, requests []workload.Request, slots []cluster.Slot, effort float64) (best []cluster.Slot, proven bool) {
	s := &search{
		ctx: ctx, hosts: hosts, requests: requests, mostWork: int(min(effort, 1e6) * workPerEffort), unit: 1 - 1e-6,
		chosen: slices.Repeat([]int{cluster.NoHost}, len(requests)), held: make([]int, len(hosts)),
		profits: make([]float64, len(requests)*len(hosts)), losses: make([][2]mean, len(requests)),
	}
	s.build()
	s.keep(slots)
	proven = s.visit(s.solve())
	return s.best, proven
}

func (s *search) build() {
	total := 0.0
	for _, r := range s.requests {
		total += r.Weight
	}
	var columns []float64
	for _, r := range s.requests {
		gain := r.Weight
		if gain != math.Floor(gain) {
			s.unit = 1e-9 * total
		}
		if r.Promised {
			gain += math.Ceil(total) + 1
		}
		s.gains, columns = append(s.gains, gain), append(columns, slices.Repeat([]float64{gain}, len(s.hosts))...)
	}
	s.lp = simplex.New(columns)
	peaks := peaksOf(s.requests)
	for i, r := range s.requests {
		from, _ := slices.BinarySearch(peaks, r.Start)
		until, _ := slices.BinarySearch(peaks, r.Finish)
		s.spans = append(s.spans, [2]int{from, until})
		var once []simplex.Term
		for h := range s.hosts {
			if once = append(once, simplex.Term{Column: i*len(s.hosts) + h, Factor: 1}); !booking.Allowed(&r, &s.hosts[h]) {
				s.lp.High[i*len(s.hosts)+h] = 0
			}
		}
		if len(once) > 1 {
			s.lp.AddRow(once)
		}
	}
	for h := range s.hosts {
		capacity := s.hosts[h].Capacity()
		s.free = append(s.free, slices.Repeat([]cluster.Resources{capacity}, len(peaks)))
		for peak := range peaks {
			for r := range capacity {
				s.limit(h, peak, r)
			}
		}
	}
}

// peaksOf returns the last start before each finish. No other instant can overflow first.
func peaksOf(requests []workload.Request) (peaks []time.Duration) {
	for _, ending := range requests {
		last := ending.Start
		for _, r := range requests {
			if r.Start < ending.Finish {
				last = max(last, r.Start)
			}
		}
		peaks = append(peaks, last)
	}
	slices.Sort(peaks)
	return slices.Compact(peaks)
}

// limit adds the row of one resource of a host at a peak, if it could run out.
func (s *search) limit(host, peak, resource int) {
	var terms []simplex.Term
	sum := 0.0
	for i, span := range s.spans {
		if column, size := i*len(s.hosts)+host, s.requests[i].Size[resource]; span[0] <= peak && peak < span[1] && size > 0 && s.lp.High[column] > 0 {
			share := float64(size) / float64(s.free[host][peak][resource]) * (1 - 1e-12)
			terms, sum = append(terms, simplex.Term{Column: column, Factor: share}), sum+share
		}
	}
	if sum > 1 {
		s.lp.AddRow(terms)
	}
}

// keep makes some slots the best so far.
func (s *search) keep(slots []cluster.Slot) {
	s.best, s.target = slots, s.unit
	for i, slot := range slots {
		if slot.Host != cluster.NoHost {
			s.target += s.gains[i]
		}
	}
}

func (s *search) solve() float64 {
	s.lp.Solve(s.target - 1e-6*s.unit)
	return s.lp.Bound(s.profits)
}

// visit searches below a node whose programme has just been solved, and reports whether it got through.
func (s *search) visit(bound float64) bool {
	if bound < s.target {
		return true
	} else if s.lp.Work > s.mostWork || s.ctx.Err() != nil {
		return false
	}
	defer s.unbar(len(s.barred))
	i, shares := s.pick()
	for column, profit := range s.profits {
		if bound+profit < s.target && s.lp.Low[column] == 0 && column/len(s.hosts) != i {
			s.bar(column)
		}
	}
	if i < 0 {
		s.keepChosen()
		return true
	}
	// The last choice is to refuse it, and the programme's favourite goes first.
	for _, host := range booking.Order(len(shares), func(a, b int) int { return cmp.Compare(shares[b], shares[a]) }) {
		refused := host == len(s.hosts)
		if !refused && (s.lp.High[i*len(s.hosts)+host] == 0 || s.mirrored(host)) || bound < s.target {
			continue
		}
		mark := len(s.barred)
		for other := range s.hosts {
			if other != host {
				s.bar(i*len(s.hosts) + other)
			}
		}
		if !refused {
			s.give(i, host)
		}
		below := s.solve()
		s.learn(i, refused, min(bound-below, bound-s.target), 1-shares[host])
		through := s.visit(below)
		if s.unbar(mark); !refused {
			s.takeBack(i, host)
		}
		if !through {
			return false
		}
	}
	return true
}

// mirrored reports whether a host is empty, and so is an earlier one that is like it.
func (s *search) mirrored(host int) bool {
	for other := 0; other < host && s.held[host] == 0; other++ {
		if s.held[other] == 0 && booking.Alike(&s.hosts[other], &s.hosts[host], s.requests) {
			return true
		}
	}
	return false
}

func (s *search) learn(i int, refused bool, loss, share float64) {
	m := &s.losses[i][0]
	if refused {
		m = &s.losses[i][1]
	}
	if share > 1e-3 {
		m.sum, m.count = m.sum+max(loss, 0)/share, m.count+1
	}
}

// pick returns the open request to branch on, or -1, with its share of each host and of refusal.
func (s *search) pick() (best int, shares []float64) {
	best, most := -1, -1.0
	for i := range s.requests {
		columns := s.lp.X[i*len(s.hosts):][:len(s.hosts)]
		if s.chosen[i] != cluster.NoHost || slices.Max(s.lp.High[i*len(s.hosts):][:len(s.hosts)]) == 0 {
			continue
		}
		taken := 0.0
		for _, x := range columns {
			taken += x
		}
		if score := s.score(i, slices.Max(columns), taken); score > most {
			best, most, shares = i, score, append(append(shares[:0], columns...), 1-taken)
		}
	}
	return best, shares
}

// score is the product of what the bound is expected to lose if a request is forced in, and out.
// Until that has been seen, large and heavy requests are expected to lose most.
func (s *search) score(i int, top, taken float64) float64 {
	const firstGuess, least = 0.1, 1e-3
	size := 0.0
	for r, capacity := range s.hosts[0].Capacity() {
		size = max(size, float64(s.requests[i].Size[r])/float64(max(capacity, 1)))
	}
	loss := func(seen mean, share float64) float64 {
		return float64((seen.sum+float64(firstGuess*size*s.gains[i]))/(seen.count+1)*max(share, 0)) + float64(least*size)
	}
	return loss(s.losses[i][0], 1-top) * loss(s.losses[i][1], taken)
}

func (s *search) bar(column int) {
	if s.lp.High[column] > 0 {
		s.lp.High[column], s.barred = 0, append(s.barred, column)
	}
}

func (s *search) unbar(mark int) {
	for _, column := range s.barred[mark:] {
		s.lp.High[column] = 1
	}
	s.barred = s.barred[:mark]
}

// give puts a request on a host, and bars from it those that then cannot fit.
func (s *search) give(i, host int) {
	span, free := s.spans[i], s.free[host]
	s.chosen[i], s.held[host], s.lp.Low[i*len(s.hosts)+host] = host, s.held[host]+1, 1
	for peak := span[0]; peak < span[1]; peak++ {
		free[peak] = free[peak].Sub(s.requests[i].Size)
	}
	for j, other := range s.spans {
		column := j*len(s.hosts) + host
		for peak := max(span[0], other[0]); peak < min(span[1], other[1]) && s.lp.High[column] > s.lp.Low[column]; peak++ {
			if !s.requests[j].Size.Within(free[peak]) {
				s.bar(column)
			}
		}
	}
}

func (s *search) takeBack(i, host int) {
	s.chosen[i], s.held[host], s.lp.Low[i*len(s.hosts)+host] = cluster.NoHost, s.held[host]-1, 0
	for peak := s.spans[i][0]; peak < s.spans[i][1]; peak++ {
		s.free[host][peak] = s.free[host][peak].Add(s.requests[i].Size)
	}
}

// keepChosen ends a branch on which every request is decided.
func (s *search) keepChosen() {
	slots, gain := booking.RefuseAll(len(s.requests)), 0.0
	for i, host := range s.chosen {
		if host != cluster.NoHost {
			slots[i], gain = cluster.Slot{Host: host, Start: s.requests[i].Start}, gain+s.gains[i]
		}
	}
	if gain >= s.target {
		s.keep(slots)
	}
}
