package reassign

import (
	"cmp"
	"math"
	"slices"
)

// Excess is counted in mean items, and weighed against prices of about 1 a move.
const (
	// anyExcess is what the least excess costs, since it too takes a move to end.
	anyExcess = 0.5
	// firstWeight makes a move worth its price if it ends any excess.
	firstWeight = 2.0
	// A bin's weight grows at each step that is spent on it, and faster if none helps. Its
	// excess is thus passed on to other bins, and not back.
	growth, stuckGrowth = 1.1, 1.6
	// perBulk is the moves that it takes to find room for a mean item, in each column.
	perBulk = 2.0
	// tightness is how much it is worth to leave no gap.
	tightness = 0.3
	// A rebuild takes out up to mostRebuilt items, and blurs their choices by up to noise.
	mostRebuilt, noise = 3, 0.5
	// swapBins is how many bins a step looks through for a swap, which costs as much as a
	// shift to ten times as many.
	swapBins = 64
	// mostPartners is how many of one bin's items it looks at.
	mostPartners = 24
)

// ejection is the state of one chase after excess.
type ejection struct {
	// weight is 0 for a bin that has firstWeight, and raised lists the others.
	weight []float64
	raised []int
	// tabu holds the step before which each item stays where it has just been put.
	tabu  []int
	step  int
	noisy bool
	// trial is a field so that offering it to the model takes no allocation.
	best, trial candidate
}

type candidate struct {
	shifts [3]Shift
	count  int
	rise   float64
}

func (s *Search) excessOf(bin int, load []float64) (excess float64) {
	limit, unit := s.Limit[bin][:len(load)], s.unit[:len(load)]
	for c, amount := range load {
		if over := amount - limit[c]; over > 0 {
			excess += over * unit[c]
		}
	}
	if excess > 0 {
		excess += anyExcess
	}
	return excess
}

// Evict finds other bins for some items, and ends all excess, within some steps. If it
// cannot, it changes nothing.
func (s *Search) Evict(items []int, steps int) bool {
	mark := s.Mark()
	// The largest goes last, to be placed first.
	for _, item := range slices.SortedStableFunc(slices.Values(items), func(a, b int) int { return cmp.Compare(s.bulk[a], s.bulk[b]) }) {
		s.try(Shift{item, s.at[item], Outside})
	}
	if s.relieve(steps+4*len(items), math.Inf(1)) {
		return true
	}
	s.Revert(mark)
	return false
}

// Bring puts some items in a bin, as far as the rules allow, and leaves any excess for the next Evict.
func (s *Search) Bring(items []int, bin int) {
	for _, item := range items {
		if s.at[item] != bin {
			s.try(Shift{item, s.at[item], bin})
		}
	}
}

// kick forces an item into a bin, and keeps the outcome if no excess is left and the cost
// has risen by at most some amount.
func (s *Search) kick(item, bin, steps int, rise, detour float64, most int) {
	mark, ceiling := s.Mark(), s.Total+rise
	from := s.at[item]
	// If a rule is in the way, it may be on account of just one item there.
	placed := s.try(Shift{item, from, bin}) || slices.ContainsFunc(s.held[bin].members, func(other int) bool {
		return s.try(Shift{other, bin, Outside}, Shift{item, from, bin})
	})
	s.work++
	if s.tabu[item] = s.step + steps + 1; !placed || !s.relieve(steps, ceiling+detour) || s.Total > ceiling || s.Moved > most {
		s.Revert(mark)
	}
	s.tabu[item] = 0
}

// rebuild takes out a few items that have moved, lets all that had made way for them go home,
// and places them afresh. It keeps the outcome if that costs no more.
func (s *Search) rebuild(most int) {
	mark, ceiling := s.Mark(), s.Total
	var gaps []int
	for range 1 + s.random.IntN(mostRebuilt) {
		if item := s.pick(true); s.at[item] != Outside && s.at[item] != s.Home[item] {
			gaps = append(gaps, s.at[item])
			s.try(Shift{item, s.at[item], Outside})
		}
	}
	for i := 0; i < len(gaps); i++ {
		bin := gaps[i]
		for _, item := range s.natives[bin] {
			from := s.at[item]
			if from != bin && s.open.has(bin) && s.excessOf(bin, plus(s.scratch[0], s.load[bin], s.need(item, bin), s.nothing)) == 0 && s.try(Shift{item, from, bin}) && from != Outside {
				gaps = append(gaps, from)
			}
		}
	}
	s.work += int64(8 * len(gaps))
	s.noisy = true
	if !s.relieve(2*len(gaps)+2, ceiling) || s.Total > ceiling || s.Moved > most {
		s.Revert(mark)
	}
	s.noisy = false
}

// relieve makes the best shift or swap out of an overfull bin, over and over, until none is
// overfull. It gives up after some steps, or above some cost.
func (s *Search) relieve(steps int, ceiling float64) bool {
	defer func() {
		for _, bin := range s.raised {
			s.weight[bin] = 0
		}
		s.raised = s.raised[:0]
	}()
	outside := s.in(Outside)
	for last := s.step + steps; len(outside.members)+len(s.overfull.members) > 0; s.step++ {
		if s.step >= last || s.Total > ceiling || s.step%64 == 0 && s.Progress() >= 1 {
			return false
		}
		if n := len(outside.members); n > 0 {
			if !s.place(outside.members[n-1]) {
				return false
			}
			continue
		}
		bin := s.overfull.any(s.random)
		s.best = candidate{}
		s.weighShifts(bin, s.held[bin].members)
		s.weighSwaps(bin)
		if s.weight[bin] == 0 {
			s.weight[bin], s.raised = firstWeight, append(s.raised, bin)
		}
		if s.best.count == 0 {
			s.weight[bin] *= stuckGrowth
		} else {
			s.weight[bin] *= growth
			s.makeBest()
		}
		if s.weight[bin] > 1e12 {
			for _, other := range s.raised {
				s.weight[other] = max(s.weight[other]/1e6, firstWeight)
			}
		}
	}
	return true
}

// place puts an item from outside where it does the least harm, if need be in another's stead.
func (s *Search) place(item int) bool {
	s.best, s.tabu[item] = candidate{rise: math.Inf(1)}, 0
	if s.Cost == nil {
		s.weighEjections(item)
	}
	if s.best.count == 0 {
		s.weighShifts(Outside, []int{item})
	}
	for i := 0; i < len(s.open.members) && s.best.count == 0; i++ {
		bin := s.open.any(s.random)
		for _, other := range s.held[bin].members {
			if s.work++; s.tabu[other] <= s.step {
				s.offer(s.bulk[other], Shift{other, bin, Outside}, Shift{item, Outside, bin})
			}
		}
	}
	if s.best.count > 0 {
		s.makeBest()
	}
	return s.best.count > 0
}

// weighEjections looks for a bin that takes an item as it is, or in the stead of one or two that
// are smaller together. What is outside thus shrinks at each step, and each move fills a gap.
func (s *Search) weighEjections(item int) {
	open, size := s.open.members, s.bulk[item]
	start := s.random.IntN(max(len(open), 1))
	for i := range open {
		bin := open[(start+i)%len(open)]
		load, limit := plus(s.scratch[1], s.load[bin], s.need(item, bin), s.nothing), s.Limit[bin]
		lack, spare := 0.0, 0.0
		for c, amount := range load {
			lack, spare = lack+max(amount-limit[c], 0)*s.unit[c], spare+max(limit[c]-amount, 0)*s.unit[c]
		}
		price := s.price(item, bin)
		if s.noisy {
			price += noise * s.random.Float64()
		}
		if s.work++; price+perBulk*lack >= s.best.rise || lack >= size {
			continue
		}
		if rise := price + tightness*spare/(1+spare); lack == 0 && rise < s.best.rise {
			s.offer(rise, Shift{item, Outside, bin})
		}
		others := s.held[bin].members
		others = others[:min(len(others), mostPartners)]
		for j, a := range others {
			first := price + perBulk*s.bulk[a] + 1 - s.price(a, bin)
			if s.work += 3; first >= s.best.rise || s.bulk[a] >= size || s.tabu[a] > s.step {
				continue
			}
			rest := plus(s.scratch[0], load, s.nothing, s.need(a, bin))
			if within(rest, s.nothing, limit) {
				s.offer(first, Shift{a, bin, Outside}, Shift{item, Outside, bin})
				continue
			}
			for _, b := range others[:j] {
				rise := first + perBulk*s.bulk[b] + 1 - s.price(b, bin)
				if rise < s.best.rise && s.bulk[a]+s.bulk[b] < size && s.tabu[b] <= s.step && within(rest, s.need(b, bin), limit) {
					s.offer(rise, Shift{a, bin, Outside}, Shift{b, bin, Outside}, Shift{item, Outside, bin})
				}
			}
		}
	}
}

func within(load, taken, limit []float64) bool {
	for c, amount := range load {
		if amount-taken[c] > limit[c] {
			return false
		}
	}
	return true
}

func (s *Search) makeBest() {
	shifts := s.best.shifts[:s.best.count]
	s.try(shifts...)
	for _, shift := range shifts {
		if shift.From != Outside {
			s.tabu[shift.Item] = s.step + 2 + s.random.IntN(3)
		}
	}
}

// offer makes some shifts the best so far, if they are and the rules allow them.
func (s *Search) offer(rise float64, shifts ...Shift) {
	c := candidate{count: len(shifts), rise: rise}
	copy(c.shifts[:], shifts)
	s.trial = c
	if _, ok := s.model.Try(s.trial.shifts[:c.count]); ok {
		s.model.Undo(s.trial.shifts[:c.count])
		s.best = c
	}
	s.work += 8
}

func (s *Search) weightOf(bin int) float64 { return max(s.weight[bin], firstWeight) }

// riseAt returns how much more a bin would cost, its excess included, with one need added and another taken away.
func (s *Search) riseAt(bin int, added, taken []float64) (rise float64) {
	load := s.load[bin]
	limit, unit := s.Limit[bin][:len(load)], s.unit[:len(load)]
	added, taken = added[:len(load)], taken[:len(load)]
	for c, amount := range load {
		rise += max(amount+added[c]-taken[c]-limit[c], 0) * unit[c]
	}
	if rise > 0 {
		rise += anyExcess
	}
	if rise = s.weightOf(bin) * (rise - s.excess[bin]); s.Cost != nil {
		rise += s.Cost(bin, plus(s.scratch[0], load, added, taken)) - s.cost[bin]
	}
	return rise
}

// plus sets out to a load with one need added and another taken away.
func plus(out, load, added, taken []float64) []float64 {
	out, added, taken = out[:len(load)], added[:len(load)], taken[:len(load)]
	for c, amount := range load {
		out[c] = amount + added[c] - taken[c]
	}
	return out
}

func (s *Search) weighShifts(from int, items []int) {
	open := s.open.members
	for _, item := range items {
		if s.tabu[item] > s.step || len(open) == 0 {
			continue
		}
		leaving := -s.price(item, from)
		if from != Outside {
			leaving += s.riseAt(from, s.nothing, s.need(item, from))
		}
		// Where bins have no cost, any but its home asks a price of 1 or more.
		if home := s.Home[item]; s.Cost == nil && leaving+1 >= s.best.rise {
			if rise := leaving + s.riseAt(home, s.need(item, home), s.nothing); rise < s.best.rise && home != from && s.open.has(home) {
				s.offer(rise, Shift{item, from, home})
			}
			continue
		}
		// The bins are taken from a random one on, to break ties.
		start := s.random.IntN(len(open))
		for _, part := range [...][]int{open[start:], open[:start]} {
			for _, to := range part {
				rise := leaving + s.riseAt(to, s.need(item, to), s.nothing)
				if rise < s.best.rise && to != from {
					if rise += s.price(item, to); rise < s.best.rise {
						s.offer(rise, Shift{item, from, to})
					}
				}
			}
		}
		s.work += int64(len(open))
	}
}

func (s *Search) weighSwaps(from int) {
	open, weight := s.open.members, s.weightOf(from)
	start, looked := s.random.IntN(len(open)), 0
	for i := 0; i < len(open) && looked < swapBins; i++ {
		to := open[(start+i)%len(open)]
		if s.work++; to == from {
			continue
		}
		// No swap ends more excess than the two bins have room for together.
		if s.Cost == nil {
			left := s.excessOf(from, plus(s.scratch[0], s.load[from], s.load[to], s.Limit[to]))
			if min(weight, s.weightOf(to))*left-weight*s.excess[from]-s.weightOf(to)*s.excess[to] >= s.best.rise {
				continue
			}
		}
		looked++
		for _, item := range s.held[from].members {
			if s.tabu[item] <= s.step {
				s.weighPartners(item, from, to)
			}
		}
	}
}

func (s *Search) weighPartners(item, from, to int) {
	leaves, arrives := s.need(item, from), s.need(item, to)
	priced := s.price(item, to) - s.price(item, from)
	// The most that a bin can gain is its whole excess and cost.
	gain := s.weightOf(to)*s.excess[to] + s.cost[to]
	others := s.held[to].members
	if len(others) > mostPartners {
		others = others[s.random.IntN(len(others)-mostPartners+1):][:mostPartners]
	}
	for _, other := range others {
		rise := priced + s.riseAt(from, s.need(other, from), leaves)
		if s.Home[other] != from && rise-gain >= s.best.rise || s.tabu[other] > s.step {
			continue
		}
		if rise += s.price(other, from) - s.price(other, to); rise-gain >= s.best.rise {
			continue
		}
		if rise += s.riseAt(to, arrives, s.need(other, to)); rise < s.best.rise {
			s.offer(rise, Shift{item, from, to}, Shift{other, to, from})
		}
	}
	s.work += int64(len(others))
}
