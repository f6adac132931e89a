package schedule

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/shift"
)

// cheapen goes over the jobs twice, since each that moves leaves room. Those with the least slack choose first.
func (p *shifter) cheapen(s *State) {
	slices.SortStableFunc(p.plan, func(a, b booked) int { return cmp.Compare(a.latestStart(), b.latestStart()) })
	for range 2 {
		p.pressed = false
		for i := range p.plan {
			b := &p.plan[i]
			if b.host != cluster.NoHost {
				p.profiles[b.host].hold(b, -1)
			}
			p.bookCheapest(s, b)
			p.pressed = p.pressed || !p.inTime(b) || !mayWait(s, b)
		}
	}
}

// swapPairs lets each job choose before each other, where that costs the two less.
func (p *shifter) swapPairs(s *State) {
	for i := range p.plan {
		for j := range p.plan {
			a, b := &p.plan[i], &p.plan[j]
			if i == j || !p.inTime(a) || !p.inTime(b) {
				continue
			}
			p.profiles[a.host].hold(a, -1)
			p.profiles[b.host].hold(b, -1)
			first, second := *a, *b
			second.host = cluster.NoHost
			p.bookCheapest(s, &first)
			if p.bookCheapest(s, &second); p.inTime(&second) && shift.Less(p.cost(&first)+p.cost(&second), p.cost(a)+p.cost(b)) {
				*a, *b = first, second
				continue
			}
			if p.profiles[first.host].hold(&first, -1); second.host != cluster.NoHost {
				p.profiles[second.host].hold(&second, -1)
			}
			p.profiles[a.host].hold(a, +1)
			p.profiles[b.host].hold(b, +1)
		}
	}
}

func (p *shifter) cost(b *booked) float64 {
	return float64(b.Size[cluster.CPU]) * p.weights[b.host] * p.rates[b.host].Sum(b.start, b.start+b.Expected)
}

// bookCheapest gives a job the start that costs least of those that are in time, or else the earliest. It never
// makes one later than it was, if that is too late.
func (p *shifter) bookCheapest(s *State, b *booked) {
	was := *b
	if p.findEarliest(s, b, s.Now); was.host != cluster.NoHost && was.start < b.start {
		*b = was
	} else if b.host == cluster.NoHost {
		return
	}
	latest := b.start
	if mayWait(s, b) {
		latest = max(latest, b.latestStart())
	}
	least := p.cost(b) / float64(b.Size[cluster.CPU])
	var site *shift.Curve
	var floor float64
	for h, rate := range p.rates {
		if rate != site {
			site = rate
			_, floor = rate.Cheapest(s.Now, latest, b.Expected)
		}
		if !shift.Less(p.weights[h]*floor, least) || !p.suits(s, b, h) {
			continue
		}
		for from, to := range p.profiles[h].starts(b, s.Now, latest) {
			if start, sum := rate.Cheapest(from, to, b.Expected); shift.Less(p.weights[h]*sum, least) {
				b.host, b.start, least = h, start, p.weights[h]*sum
			}
		}
	}
	p.profiles[b.host].hold(b, +1)
}

func (*shifter) suits(s *State, b *booked, host int) bool {
	return s.suits(&WaitingJob{Size: s.jobs[b.Index].Size, Index: b.Index}, host)
}

// findEarliest gives a job its first start from a time on, on a host that is awake if that is as soon.
func (p *shifter) findEarliest(s *State, b *booked, from time.Duration) bool {
	b.host, b.start = cluster.NoHost, horizon
	asleep := func(h int) bool { return s.asleep != nil && s.first == nil && s.asleep(h) }
	for h := 0; h < len(p.profiles) && (b.start > from || asleep(b.host)); h++ {
		if !p.suits(s, b, h) {
			continue
		}
		for start := range p.profiles[h].starts(b, from, b.start) {
			if start < b.start || b.host != cluster.NoHost && asleep(b.host) && !asleep(h) {
				b.host, b.start = h, start
			}
			break
		}
	}
	return b.host != cluster.NoHost
}

// starts yields the spans of time, between two times, in which a job could start.
func (p profile) starts(b *booked, earliest, latest time.Duration) iter.Seq2[time.Duration, time.Duration] {
	return func(yield func(from, to time.Duration) bool) {
		from := earliest
		for i := 0; i < len(p) && from <= latest; i++ {
			end := horizon + 1
			if i+1 < len(p) {
				end = p[i+1].at
			}
			if end <= from || b.Size.Within(p[i].free) {
				continue
			}
			if last := p[i].at - b.Expected; last >= from && !yield(from, min(last, latest)) {
				return
			}
			from = end
		}
		if from <= latest {
			yield(from, latest)
		}
	}
}
