package reassign

import (
	"math"
	"slices"
)

// Schedule says how to anneal.
type Schedule struct {
	// The temperature falls from Hot to Cold until the search's progress reaches Until.
	Hot, Cold, Until float64
	// MostMoved limits [Search.Moved].
	MostMoved int
	// Kicks is the share of the work that goes to ejection, each of up to KickSteps steps. With
	// Homeward a kick sends an item home, and otherwise a large one to any bin.
	Kicks     float64
	KickSteps int
	Homeward  bool
	// Rebuilds is the share of the kicks that place a few moved items afresh instead.
	Rebuilds float64
	// Detour is how far above its end a kick's cost may rise on the way.
	Detour float64
	// Toll, if set, lets bins be overfull on the way, at this first cost for each mean item too many. That
	// frees large items, for which no bin has room until many small ones have left it.
	Toll float64
	// Stage, if set, is called before each fall in temperature, and ends the search by returning false.
	Stage func() bool
}

const (
	stages = 200
	// batch is how many proposals are made between two looks at the progress.
	batch = 256
	// Over a whole annealing, the logarithm of a toll rises by tollRise if its bin is always overfull,
	// and falls by tollFall. A bin is thus overfull for about a twentieth of the time.
	tollRise, tollFall = 300, 15
	// mostToll, in first tolls, is as good as a wall, and soon falls from there.
	mostToll = 1e6
)

// Anneal lowers the cost of an assignment that has no excess. It ends at the best that it
// met between two batches of proposals.
func (s *Search) Anneal(plan Schedule) {
	from, best, kicked, began := s.Progress(), s.Total, int64(0), s.work
	s.journal, s.toll = s.journal[:0], nil
	if plan.Toll > 0 {
		s.toll = slices.Repeat([]float64{plan.Toll}, len(s.load))
	}
	// The way back to the best is the journal or, once that is too long, a copy.
	var kept []int
	for stage := 0; stage < stages && len(s.at) > 0 && len(s.open.members) > 0; stage++ {
		before := s.Total
		if plan.Stage != nil && !plan.Stage() {
			break
		}
		best += s.Total - before
		temperature := plan.Hot * math.Pow(plan.Cold/plan.Hot, float64(stage)/(stages-1))
		for now := s.Progress(); now < from+(plan.Until-from)*float64(stage+1)/stages; {
			if start := s.work; float64(kicked) < plan.Kicks*float64(s.work-began) {
				s.proposeKick(&plan, temperature)
				kicked += s.work - start
			} else {
				for range batch {
					s.weigh(s.propose(s.proposal[:0], plan.MostMoved), temperature, plan.MostMoved)
				}
			}
			if s.Total <= best && len(s.overfull.members) == 0 {
				best, s.journal, kept = s.Total, s.journal[:0], nil
			} else if len(s.journal) > 1<<16 {
				if kept == nil {
					kept = s.atStart()
				}
				s.journal = s.journal[:0]
			}
			last := now
			if now = s.Progress(); s.toll != nil {
				s.adjustTolls(plan.Toll, (now-last)/(plan.Until-from))
			}
		}
	}
	if s.Revert(0); kept != nil {
		s.restore(kept)
		s.Total = best
	}
}

// restore goes back to an assignment that the search has had.
func (s *Search) restore(at []int) {
	var since []Shift
	for item, bin := range at {
		if bin != s.at[item] {
			since = append(since, Shift{item, bin, s.at[item]})
			s.put(item, bin)
		}
	}
	s.model.Undo(since)
}

// adjustTolls follows some share of the annealing. One bin's toll falls for all.
func (s *Search) adjustTolls(least, share float64) {
	growth := math.Exp(min(tollRise*share, 1))
	for _, bin := range s.overfull.members {
		s.toll[bin] = min(s.toll[bin]*growth, mostToll*least)
	}
	bin := s.random.IntN(len(s.toll))
	s.toll[bin] = max(least, s.toll[bin]*math.Exp(-tollFall*share*float64(len(s.toll))))
}

// atStart returns the assignment at the start of the journal.
func (s *Search) atStart() []int {
	at := slices.Clone(s.at)
	for _, c := range slices.Backward(s.journal) {
		for _, shift := range c.shifts[:c.count] {
			at[shift.Item] = shift.From
		}
	}
	return at
}

func (s *Search) pick(away bool) int {
	if away && len(s.away.members) > 0 {
		return s.away.any(s.random)
	}
	return s.random.IntN(len(s.at))
}

func (s *Search) proposeKick(plan *Schedule, temperature float64) {
	if s.work++; s.random.Float64() < plan.Rebuilds {
		s.rebuild(plan.MostMoved)
		return
	}
	item := s.pick(plan.Homeward)
	bin := s.Home[item]
	if !plan.Homeward {
		for range 3 {
			if other := s.pick(false); s.bulk[other] > s.bulk[item] {
				item = other
			}
		}
		bin = s.open.any(s.random)
	}
	if s.work++; bin != s.at[item] && s.open.has(bin) {
		s.kick(item, bin, plan.KickSteps, temperature*s.random.ExpFloat64(), plan.Detour, plan.MostMoved)
	}
}

// propose moves an item or swaps two. Often one of them is already away, and often
// another goes back, which frees a move of the budget.
func (s *Search) propose(shifts []Shift, most int) []Shift {
	coins := s.random.Uint32()
	a, at, home := s.pick(coins&1 == 0), s.at, s.Home
	b := s.pick(coins&0x100 == 0 || s.Moved >= most)
	// One from b's own home is the likeliest to do in its stead.
	if natives := s.natives[home[b]]; coins&1 == 1 && coins&0x1800 != 0 && s.Moved >= most-1 {
		a = natives[s.random.IntN(len(natives))]
	}
	switch {
	case coins&4 == 0 && (coins&2 == 0 || s.Moved < most-2) && at[a] != at[b]:
		return append(shifts, Shift{a, at[a], at[b]}, Shift{b, at[b], at[a]})
	case coins&6 == 2 && a != b && at[b] != home[b]:
		// a takes the place that b had moved to.
		return append(shifts, Shift{b, at[b], home[b]}, Shift{a, at[a], at[b]})
	case coins&0x38 == 0:
		return append(shifts, Shift{a, at[a], home[a]})
	case a != b && at[a] == home[a] && at[b] != home[b] && (s.Moved >= most || coins&0x6c0 == 0):
		shifts = append(shifts, Shift{b, at[b], home[b]})
	}
	return append(shifts, Shift{a, at[a], s.open.any(s.random)})
}

// weigh makes some shifts if they leave no excess, and their cost is low enough for the temperature.
func (s *Search) weigh(shifts []Shift, temperature float64, most int) {
	s.work += 4
	moved, rise := s.Moved, 0.0
	for _, shift := range shifts {
		if shift.From == shift.To || !s.open.has(shift.To) {
			return
		}
		moved += s.moves(shift.Item, shift.To) - s.moves(shift.Item, shift.From)
	}
	if moved > most {
		return
	}
	// Targets come first, since most proposals end at a full one.
	var bins [4]int
	touched := bins[:0]
	for i := range 2 * len(shifts) {
		bin := shifts[i%len(shifts)].To
		if i >= len(shifts) {
			bin = shifts[i-len(shifts)].From
		}
		if len(touched) > 0 && touched[0] == bin || len(touched) > 1 && touched[1] == bin || len(touched) > 2 && touched[2] == bin {
			continue
		}
		touched = append(touched, bin)
		load := s.load[bin]
		for _, shift := range shifts {
			if shift.To == bin {
				load = plus(s.scratch[0], load, s.need(shift.Item, bin), s.nothing)
			} else if shift.From == bin {
				load = plus(s.scratch[0], load, s.nothing, s.need(shift.Item, bin))
			}
		}
		if s.toll != nil {
			rise += s.toll[bin] * (s.excessOf(bin, load) - s.excess[bin])
		} else if i < len(shifts) && s.excessOf(bin, load) > 0 {
			return
		}
		if s.Cost != nil {
			rise += s.Cost(bin, load) - s.cost[bin]
		}
	}
	for _, shift := range shifts {
		rise += s.price(shift.Item, shift.To) - s.price(shift.Item, shift.From)
	}
	allowed := 0.0
	if rise > 0 && rise < 20*temperature {
		allowed = temperature * s.random.ExpFloat64()
	}
	if rise > allowed {
		return
	}
	s.work += 8
	if extra, ok := s.model.Try(shifts); ok && (extra <= 0 || rise+extra <= allowed+temperature) {
		s.commit(shifts, extra)
	} else if ok {
		s.model.Undo(shifts)
	}
}
