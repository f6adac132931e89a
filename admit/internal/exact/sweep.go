package exact

import (
	"math/bits"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
)

const (
	// narrowestBeam is the fewest steps for each request that make a sweep worth trying.
	narrowestBeam = 500
	// widestBeam limits memory.
	widestBeam = 300_000
	// tidyEvery is how many choices, of 8 bytes each, may pile up beyond twice those in use.
	tidyEvery = 1 << 18
)

// state is the best way found to reach a layout.
type state struct {
	layout
	weight float64
	last   int32 // its latest choice; 0 for none
}

// choice is a request that was accepted, and the choice before it.
type choice struct {
	previous int32
	pick     int32 // request * mostSweptHosts + host
}

// sweeper is dynamic programming over time. When there are too many layouts it keeps
// the most promising, and its answer is no longer proven.
type sweeper struct {
	*part
	work     *budget
	lanes    []int
	allLanes uint64
	twins    [][2]int
	alive    uint64
	occupant [64]int
	sizes    [len(cluster.Resources{})][64]int64
	states   []state
	index    index
	choices  []choice
	tidyAt   int    // the number of choices at which to drop unused ones
	guide    *guide // nil until it is needed
	width    int
	narrowed bool // states were dropped that might have been best
	decided  int
	scores   []float64
}

func (p *part) newSweeper(work *budget, g *guide, width int) *sweeper {
	s := &sweeper{
		part: p, work: work, lanes: p.assignLanes(), allLanes: ^uint64(0) >> (64 - p.laneCount()),
		states: []state{{}}, choices: []choice{{}}, guide: g, width: width,
	}
	for a := range p.hosts {
		for b := a + 1; b < len(p.hosts); b++ {
			if p.alike(a, b) {
				s.twins = append(s.twins, [2]int{a, b})
			}
		}
	}
	return s
}

// run returns the best answer that it finds, which ends as the only state, or nil.
func (s *sweeper) run() []cluster.Slot {
	for i := range s.requests {
		if ended := s.release(s.requests[i].Start); ended != 0 {
			s.merge(ended)
			s.dropDominated()
		}
		s.narrow(i)
		s.offer(i)
		s.tidy()
		s.decided++
		s.work.waiting--
		if !s.work.spend(len(s.states)) || len(s.states) == 0 {
			return nil
		}
	}
	s.merge(s.alive)
	return s.replay(s.states[0].last)
}

// release frees and returns the lanes of requests that have finished by now.
func (s *sweeper) release(now time.Duration) (ended uint64) {
	for rest := s.alive; rest != 0; rest &= rest - 1 {
		if s.requests[s.occupant[bits.TrailingZeros64(rest)]].Finish <= now {
			ended |= rest & -rest
		}
	}
	s.alive &^= ended
	return ended
}

// occupy gives request i its lane and returns the lane's bit.
func (s *sweeper) occupy(i int) uint64 {
	lane := s.lanes[i]
	s.alive, s.occupant[lane] = s.alive|1<<lane, i
	for r, amount := range s.requests[i].Size {
		s.sizes[r][lane] = amount
	}
	return 1 << lane
}

// merge forgets ended requests and keeps the heaviest of the states that become equal.
func (s *sweeper) merge(ended uint64) {
	s.work.spend(len(s.states))
	s.index.reset(len(s.states))
	kept := s.states[:0]
	for _, st := range s.states {
		st.layout = s.canonical(s.without(st.layout, ended), nil)
		if cell := s.index.find(kept, st.layout); *cell == 0 {
			kept = append(kept, st)
			*cell = int32(len(kept))
		} else if st.weight > kept[*cell-1].weight {
			kept[*cell-1] = st
		}
	}
	s.states = kept
}

// dropDominated drops each state that earns no more than one with a request fewer alive.
// It relies on the index that merge leaves.
func (s *sweeper) dropDominated() {
	const dropped = -1
	looks := 0
	for k := range s.states {
		st := &s.states[k]
		for rest := s.used(st.layout); rest != 0; rest &= rest - 1 {
			looks++
			cell := *s.index.find(s.states, s.canonical(s.without(st.layout, rest&-rest), nil))
			if cell != 0 && s.states[cell-1].weight >= st.weight {
				st.last = dropped
				break
			}
		}
	}
	s.work.spend(looks / 2)
	s.states = slices.DeleteFunc(s.states, func(st state) bool { return st.last == dropped })
}

// used returns the lanes in use on any host.
func (s *sweeper) used(l layout) uint64 {
	lanes := l.low | l.high
	if len(s.hosts) > 2 {
		lanes |= lanes >> 32
	}
	return lanes & s.allLanes
}

// offer adds every way to accept request i.
func (s *sweeper) offer(i int) {
	q, bit, count := &s.requests[i], s.occupy(i), len(s.states)
	for h := range s.hosts {
		if !booking.Allowed(q, &s.hosts[h]) {
			continue
		}
		capacity := s.hosts[h].Capacity()
		for _, st := range s.states[:count] {
			if lanes := s.on(st.layout, h); s.fits(&q.Size, lanes, &capacity) && !s.mirrored(st.layout, h) {
				s.choices = append(s.choices, choice{st.last, int32(i*mostSweptHosts + h)})
				s.states = append(s.states, state{st.toggle(h, bit), st.weight + q.Weight, int32(len(s.choices) - 1)})
			}
		}
	}
	if q.Promised {
		s.states = slices.Delete(s.states, 0, count)
	}
}

// mirrored reports whether an earlier host is alike and holds the same: nothing.
func (s *sweeper) mirrored(l layout, host int) bool {
	return slices.ContainsFunc(s.twins, func(pair [2]int) bool { return pair[1] == host && s.on(l, pair[0]) == s.on(l, host) })
}

// tidy now and then drops the choices that lead to no state.
func (s *sweeper) tidy() {
	if len(s.choices) < s.tidyAt+tidyEvery {
		return
	}
	moved := make([]int32, len(s.choices))
	for _, st := range s.states {
		for c := st.last; c != 0 && moved[c] == 0; c = s.choices[c].previous {
			moved[c] = 1
		}
	}
	kept := s.choices[:1]
	for k, c := range s.choices {
		if moved[k] != 0 {
			moved[k] = int32(len(kept))
			kept = append(kept, choice{moved[c.previous], c.pick})
		}
	}
	for k := range s.states {
		s.states[k].last = moved[s.states[k].last]
	}
	s.choices, s.tidyAt = kept, 2*len(kept)
}

// replay follows a chain of choices forwards, to learn which real host each one meant.
func (s *sweeper) replay(last int32) []cluster.Slot {
	slots := booking.RefuseAll(len(s.requests))
	for ; last != 0; last = s.choices[last].previous {
		pick := int(s.choices[last].pick)
		slots[pick/mostSweptHosts].Host = pick % mostSweptHosts
	}
	var l layout
	names := []int{0, 1, 2, 3}
	s.alive = 0
	for i := range s.requests {
		if ended := s.release(s.requests[i].Start); ended != 0 {
			l = s.canonical(s.without(l, ended), names)
		}
		if bit, h := s.occupy(i), slots[i].Host; h != cluster.NoHost {
			l, slots[i] = l.toggle(h, bit), cluster.Slot{Host: names[h], Start: s.requests[i].Start}
		}
	}
	return slots
}
