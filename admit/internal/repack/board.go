package repack

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

const (
	nowhere = -1
	// delayChoices is how many later starts of a request a board offers.
	delayChoices = 5
	// promiseWeight, times a typical weight, makes a promise the last to be evicted.
	promiseWeight = 1e9
)

// option is one way to run a request: from one column of the board until another.
type option struct {
	from, until int32
	size        uint64
	// weight is the request's, and cost what its resources are worth to others.
	weight, cost float64
	entry        int32
	// host is nowhere unless this is the option in use.
	host   int32
	pinned int32
	// stamp is the last move that placed it.
	stamp uint32
	// barred has a bit for each of the first hosts that its needs rule out.
	barred   uint32
	promised bool
}

// entry is a movable request.
type entry struct {
	request int32
	chosen  int32
	options []int32
}

// board is a part laid out for fast search. Its columns are the instants at which
// the set of requests that could be alive peaks; no other instant can overflow first.
type board struct {
	part    *part
	guards  uint64
	columns int
	// free holds each host's room in each column, guards included.
	free     [][]uint64
	capacity []uint64

	// options are in classes by length, and within a class by start, so that those
	// which overlap a stretch are a short range in each class.
	options []option
	starts  []time.Duration
	classes []class
	entries []entry
	// on holds the options in use on each host, and waiting those of refused requests.
	on      []bitset
	waiting bitset

	random wyrand
	steps  int64
	move
}

type class struct {
	longest int32
	// first is, for each column, the first option of the class that starts there or later.
	first []int32
}

type bitset []uint64

func (b bitset) set(i int32)   { b[i>>6] |= 1 << (i & 63) }
func (b bitset) unset(i int32) { b[i>>6] &^= 1 << (i & 63) }

// span is an option or a fixed booking before it has columns.
type span struct {
	start, finish time.Duration
	option
}

func (s *search) newBoard(p *part) *board {
	b := &board{part: p, guards: s.packing.guards, random: wyrand(p.seed)}
	local := make(map[int]int32, len(p.hosts))
	for i, h := range p.hosts {
		local[h] = int32(i)
		b.capacity = append(b.capacity, s.packing.pack(s.Hosts[h].Capacity())|b.guards)
	}
	spans := b.movableSpans(s, local)
	movable := len(spans)
	for _, i := range p.fixed {
		r, slot := &s.Requests[i], s.slots[i]
		spans = append(spans, span{
			start: max(slot.Start, p.from), finish: min(slot.Start+r.Duration(), p.until),
			option: option{size: s.packing.pack(r.Size), host: local[slot.Host]},
		})
	}
	b.columns = assignColumns(spans)
	for _, capacity := range b.capacity {
		b.free = append(b.free, slices.Repeat([]uint64{capacity}, b.columns))
		b.on = append(b.on, make(bitset, movable/64+1))
	}
	for i := range spans[movable:] {
		fixed := &spans[movable+i].option
		b.take(fixed, fixed.host)
	}
	b.layOut(spans[:movable])
	return b
}

// movableSpans returns the options of each movable request: on time, as it runs
// now, and a few later starts at which another booking ends.
func (b *board) movableSpans(s *search, local map[int]int32) []span {
	p, random := b.part, rand.New(&b.random)
	spans := make([]span, 0, len(p.movable)+len(p.fixed))
	var finishes, starts []time.Duration
	for _, i := range p.movable {
		r, slot := &s.Requests[i], s.slots[i]
		if !slices.ContainsFunc(p.hosts, func(h int) bool { return r.Size.Within(s.Hosts[h].Capacity()) }) {
			continue
		}
		starts = append(starts[:0], r.Start, r.Start+r.MaxDelay)
		if slot.Host != cluster.NoHost {
			starts = append(starts, slot.Start)
		}
		if r.MaxDelay > 0 {
			if finishes == nil {
				finishes = s.finishes(p)
			}
			low, _ := slices.BinarySearch(finishes, r.Start)
			high, _ := slices.BinarySearch(finishes, r.Start+r.MaxDelay)
			for range min(high-low, delayChoices) {
				starts = append(starts, finishes[low+random.IntN(high-low)])
			}
			slices.Sort(starts)
		}
		o := option{size: s.packing.pack(r.Size), weight: r.Weight, cost: s.Cost[i], entry: int32(len(b.entries)), pinned: nowhere}
		for n := 0; r.Needs != nil && n < len(p.hosts); n++ {
			if !s.empty[p.hosts[n]].Suits(r) {
				o.barred |= 1 << n
			}
		}
		if r.Promised {
			o.weight, o.promised = promiseWeight*s.typical, true
		}
		if s.pinned[i] != cluster.NoHost {
			o.pinned = local[slot.Host]
		}
		b.entries = append(b.entries, entry{request: i, chosen: nowhere})
		for _, start := range slices.Compact(starts) {
			if o.host = nowhere; slot.Host != cluster.NoHost && start == slot.Start {
				o.host = local[slot.Host]
			}
			if start >= p.from && start+r.Duration() <= p.until {
				spans = append(spans, span{start: start, finish: start + r.Duration(), option: o})
			}
		}
	}
	return spans
}

func (s *search) finishes(p *part) []time.Duration {
	finishes := []time.Duration{}
	for _, i := range slices.Concat(p.movable, p.fixed) {
		if r, slot := &s.Requests[i], s.slots[i]; slot.Host != cluster.NoHost {
			finishes = append(finishes, slot.Start+r.Duration())
		} else {
			finishes = append(finishes, r.Finish)
		}
	}
	slices.Sort(finishes)
	return slices.Compact(finishes)
}

// assignColumns gives each span its columns, and returns how many there are.
func assignColumns(spans []span) int {
	starts, finishes := make([]time.Duration, len(spans)), make([]time.Duration, len(spans))
	for i := range spans {
		starts[i], finishes[i] = spans[i].start, spans[i].finish
	}
	slices.Sort(starts)
	slices.Sort(finishes)
	// A peak is the last start before a finish.
	var peaks []time.Duration
	for i, start := range starts {
		for finishes[0] <= start {
			finishes = finishes[1:]
		}
		if i+1 == len(starts) || finishes[0] <= starts[i+1] {
			peaks = append(peaks, start)
		}
	}
	for i := range spans {
		from, _ := slices.BinarySearch(peaks, spans[i].start)
		until, _ := slices.BinarySearch(peaks, spans[i].finish)
		spans[i].from, spans[i].until = int32(from), int32(until)
	}
	return len(peaks)
}

func (o *option) allows(host int32) bool { return o.barred == 0 || o.barred>>host&1 == 0 }

func (o *option) class() int { return (bits.Len32(uint32(o.until-o.from)|7) - 2) / 2 }

func (b *board) layOut(spans []span) {
	// Sorting keys is far cheaper than moving the spans themselves.
	order := make([]uint64, len(spans))
	for i := range spans {
		order[i] = uint64(spans[i].class())<<60 | uint64(spans[i].from)<<30 | uint64(i)
	}
	slices.Sort(order)
	b.options, b.starts = make([]option, len(spans)), make([]time.Duration, len(spans))
	b.waiting = make(bitset, len(spans)/64+1)
	for i, key := range order {
		from := &spans[key&(1<<30-1)]
		b.options[i], b.starts[i] = from.option, from.start
		e := &b.entries[from.entry]
		e.options = append(e.options, int32(i))
		b.waiting.set(int32(i))
	}
	for i := 0; i < len(b.options); {
		c, kind := class{first: make([]int32, b.columns+1)}, b.options[i].class()
		for column := range c.first {
			c.first[column] = int32(i)
			for ; i < len(b.options) && b.options[i].class() == kind && int(b.options[i].from) == column; i++ {
				c.longest = max(c.longest, b.options[i].until-b.options[i].from)
			}
		}
		b.classes = append(b.classes, c)
	}
	for i := range b.options {
		if host := b.options[i].host; host != nowhere {
			b.place(int32(i), host)
		}
	}
}

// export writes the board's choices into slots, if they truly fit.
func (b *board) export(s *search, slots []cluster.Slot) {
	slotOf := func(e *entry) cluster.Slot {
		if e.chosen == nowhere {
			return cluster.Slot{Host: cluster.NoHost}
		}
		return cluster.Slot{Host: b.part.hosts[b.options[e.chosen].host], Start: b.starts[e.chosen]}
	}
	if !s.packing.exact {
		var bookings []cluster.Booking
		book := func(i int32, slot cluster.Slot) {
			if r := &s.Requests[i]; slot.Host != cluster.NoHost {
				bookings = append(bookings, cluster.Booking{Size: r.Size, Slot: slot, Finish: slot.Start + r.Duration()})
			}
		}
		for _, i := range b.part.fixed {
			book(i, s.slots[i])
		}
		for i := range b.entries {
			book(b.entries[i].request, slotOf(&b.entries[i]))
		}
		if cluster.CheckBookings(s.Hosts, cluster.Overcommit{}, bookings) != nil {
			return
		}
	}
	for i := range b.entries {
		slots[b.entries[i].request] = slotOf(&b.entries[i])
	}
}
