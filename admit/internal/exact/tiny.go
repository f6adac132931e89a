package exact

import (
	"math/bits"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
)

const (
	// tinyLimit is the most requests for which every subset is tried.
	tinyLimit = 14
	// tinySteps is what a case that small may take, whatever the effort.
	tinySteps = 10 * stepsPerEffort
)

// subset has a bit for each request of a tiny part.
type subset uint16

func (s subset) first() int { return bits.TrailingZeros16(uint16(s)) }

// solveTiny adds one host at a time, and keeps track of the subsets that those so far
// can hold. It returns the heaviest, or nil if it runs out of steps.
func (p *part) solveTiny(work *budget) []cluster.Slot {
	all := subset(1)<<len(p.requests) - 1
	held := make([]holding, int(all)+1)
	held[0].possible = true
	var timetables []*timetable
	for h := 0; h < len(p.hosts) && !held[all].possible; h++ {
		if twin := slices.IndexFunc(timetables, func(t *timetable) bool { return p.alike(t.host, h) }); twin >= 0 {
			timetables = append(timetables, timetables[twin])
		} else {
			timetables = append(timetables, p.newTimetable(h, work))
		}
		if !extend(held, h, timetables[h].fits, work) {
			return nil
		}
	}
	best, found := p.heaviest(held)
	if !found {
		return nil
	}
	slots := booking.RefuseAll(len(p.requests))
	for ; best != 0; best &^= held[best].share {
		last := held[best]
		starts := timetables[last.host].starts[last.share]
		for s := last.share; s != 0; s &= s - 1 {
			slots[s.first()] = cluster.Slot{Host: last.host, Start: starts[s.first()]}
		}
	}
	return slots
}

// holding says how a subset is held: one host takes a share, and earlier ones the rest.
type holding struct {
	possible bool
	share    subset
	host     int
}

// extend adds a host. Larger subsets go first, so that they rest on earlier hosts only.
func extend(held []holding, host int, fits []bool, work *budget) bool {
	for s := subset(len(held) - 1); s > 0; s-- {
		tried := 0
		for share := s; share != 0 && !held[s].possible; share = (share - 1) & s {
			if tried++; fits[share] && held[s&^share].possible {
				held[s] = holding{true, share, host}
			}
		}
		if !work.spend(1 + tried/16) {
			return false
		}
	}
	return true
}

func (p *part) heaviest(held []holding) (best subset, found bool) {
	most := 0.0
	for s := range held {
		weight, valid := 0.0, held[s].possible
		for i := 0; valid && i < len(p.requests); i++ {
			if s>>i&1 == 1 {
				weight += p.requests[i].Weight
			} else {
				valid = !p.requests[i].Promised
			}
		}
		if valid && (!found || weight >= most) {
			best, most, found = subset(s), weight, true
		}
	}
	return best, found
}
