package reassign

import "math"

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
	// Stage, if set, is called before each fall in temperature, and ends the search by returning false.
	Stage func() bool
}

const (
	stages = 200
	// batch is how many proposals are made between two looks at the progress.
	batch = 256
)

// Anneal lowers the cost of an assignment that has no excess. It ends at the best that it
// met between two batches of proposals.
func (s *Search) Anneal(plan Schedule) {
	from, best, kicked, began := s.Progress(), s.Total, int64(0), s.work
	s.journal = s.journal[:0]
	for stage := 0; stage < stages && len(s.at) > 0 && len(s.open.members) > 0; stage++ {
		before := s.Total
		if plan.Stage != nil && !plan.Stage() {
			break
		}
		best += s.Total - before
		temperature := plan.Hot * math.Pow(plan.Cold/plan.Hot, float64(stage)/(stages-1))
		for s.Progress() < from+(plan.Until-from)*float64(stage+1)/stages {
			if start := s.work; float64(kicked) < plan.Kicks*float64(s.work-began) {
				s.proposeKick(&plan, temperature)
				kicked += s.work - start
			} else {
				for range batch {
					s.weigh(s.propose(s.proposal[:0], plan.MostMoved), temperature, plan.MostMoved)
				}
			}
			// The way back to the best is kept for as long as it takes little memory.
			if s.Total <= best || len(s.journal) > 1<<16 {
				best, s.journal = s.Total, s.journal[:0]
			}
		}
	}
	s.Revert(0)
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
		if i < len(shifts) && s.excessOf(bin, load) > 0 {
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
