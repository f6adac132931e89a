package repack

import (
	"context"
	"math"
)

const (
	// shareOfAccepted is how often a move starts from an accepted request, to defragment.
	shareOfAccepted = 0.3
	// A refused request is rarely forced in if it pays less than this share of its cost.
	leastWorth = 0.65
	// The noise on the choice of whom to evict and whom to let in.
	evictionNoise = 5
	refillNoise   = 0.3
)

// move is the change that is being tried. A request is forced on to a host; those
// that it pushes out look for other room; then refused requests fill the gaps.
type move struct {
	number uint32
	gain   float64
	// broken counts the promises that have lost their place, which no gain makes up for.
	broken  int
	undo    []change
	evicted []int32
	// gaps holds, for each host that lost a request, the columns that it was in.
	gaps []gap
	list []int32
}

// change records an option and the host that it had.
type change struct{ option, host int32 }

type gap struct{ host, from, until int32 }

func (b *board) anneal(ctx context.Context, steps int64, temperature float64) {
	for limit := b.steps + steps; b.steps < limit && len(b.options) > 0; {
		if b.number++; b.number%256 == 0 && ctx.Err() != nil {
			return
		}
		b.try(temperature * math.Log(b.random.float()))
	}
}

// try makes one move, and keeps it if it gains at least the threshold, which is negative.
func (b *board) try(threshold float64) {
	b.gain, b.broken, b.undo, b.evicted, b.gaps = 0, 0, b.undo[:0], b.evicted[:0], b.gaps[:0]
	b.steps += 16
	i, avoid := b.pick(), int32(nowhere)
	if current := b.entries[b.options[i].entry].chosen; current != nowhere {
		if current == i {
			avoid = b.options[i].host
		}
		b.lift(current)
	}
	if b.force(i, b.likelyHost(&b.options[i], avoid)) {
		for _, evicted := range b.evicted {
			b.settle(evicted)
		}
		for _, g := range b.gaps {
			b.refill(g)
		}
		if b.gain >= threshold && b.broken == 0 {
			return
		}
	}
	for n := len(b.undo) - 1; n >= 0; n-- {
		if c := b.undo[n]; c.host == nowhere {
			b.remove(c.option)
		} else {
			b.place(c.option, c.host)
		}
	}
}

// pick returns an option to force: mostly of a refused request that is worth its cost.
func (b *board) pick() (i int32) {
	accepted := b.random.float() < shareOfAccepted
	for range 16 {
		i = b.random.below(len(b.options))
		o := &b.options[i]
		if (b.entries[o.entry].chosen != nowhere) == accepted && (accepted || o.weight >= leastWorth*o.cost) {
			break
		}
	}
	return i
}

// likelyHost returns, of two hosts, the one that the option overflows least often.
func (b *board) likelyHost(o *option, avoid int32) int32 {
	if o.pinned != nowhere {
		return o.pinned
	}
	best, least := int32(0), math.MaxInt
	for range min(2, len(b.free)) {
		host := b.random.below(len(b.free))
		if host == avoid {
			host = (host + 1) % int32(len(b.free))
		}
		overflows, row := 0, b.free[host][o.from:o.until]
		for _, free := range row {
			if (free-o.size)&b.guards != b.guards {
				overflows++
			}
		}
		b.steps += int64(len(row)) / 2
		if overflows < least {
			best, least = host, overflows
		}
	}
	return best
}

func (b *board) put(i, host int32) {
	o := &b.options[i]
	b.undo = append(b.undo, change{i, nowhere})
	o.stamp = b.number
	if o.promised {
		b.broken--
	} else {
		b.gain += o.weight
	}
	b.place(i, host)
}

func (b *board) lift(i int32) {
	o := &b.options[i]
	b.undo = append(b.undo, change{i, o.host})
	if o.promised {
		b.broken++
	} else {
		b.gain -= o.weight
	}
	n := 0
	for n < len(b.gaps) && b.gaps[n].host != o.host {
		n++
	}
	if n == len(b.gaps) {
		b.gaps = append(b.gaps, gap{o.host, o.from, o.until})
	}
	b.gaps[n].from, b.gaps[n].until = min(b.gaps[n].from, o.from), max(b.gaps[n].until, o.until)
	b.remove(i)
}

// force puts an option on a host and evicts others until it fits. It reports
// whether that could be done.
func (b *board) force(i, host int32) bool {
	o, row := &b.options[i], b.free[host]
	if (b.capacity[host]-o.size)&b.guards != b.guards || !o.allows(host) {
		return false
	}
	b.put(i, host)
	b.steps += int64(o.until - o.from)
	listed := false
	for column := o.from; column < o.until; column++ {
		for row[column]&b.guards != b.guards {
			if !listed {
				b.list, listed = b.overlapping(b.list[:0], b.on[host], column, o.until), true
			}
			victim := b.victim(row, column, o.until)
			if victim == nowhere {
				return false
			}
			b.lift(victim)
			b.evicted = append(b.evicted, victim)
		}
	}
	return true
}

// victim returns a cheap request to evict from an overfull column, with some luck.
func (b *board) victim(row []uint64, column, until int32) int32 {
	best, least := int32(nowhere), math.Inf(1)
	b.steps += int64(len(b.list))
	for _, j := range b.list {
		o := &b.options[j]
		if o.from > column || o.until <= column || o.host == nowhere || o.stamp == b.number {
			continue
		}
		loss := (o.weight + 1e-300) * (1 + evictionNoise*b.random.float()) / float64(min(o.until, until)-column)
		if (row[column]+o.size)&b.guards != b.guards {
			loss *= 2
		}
		if loss < least {
			best, least = j, loss
		}
	}
	return best
}

// settle puts an evicted request wherever it fits as things stand.
func (b *board) settle(i int32) {
	hosts := int32(len(b.free))
	for _, j := range b.entries[b.options[i].entry].options {
		o, host := &b.options[j], b.random.below(len(b.free))
		b.steps += 2 * int64(hosts)
		for range hosts {
			if b.fits(o, host) {
				b.put(j, host)
				return
			}
			if host++; host == hosts {
				host = 0
			}
		}
	}
}

// refill fills a gap with refused requests, the most valuable first.
func (b *board) refill(g gap) {
	list := b.overlapping(b.list[:0], b.waiting, g.from, g.until)
	b.list = list
	scarcity := b.random.float()
	for len(list) > 0 {
		best, most, fitting := int32(nowhere), math.Inf(-1), list[:0]
		b.steps += 2 * int64(len(list))
		for _, j := range list {
			o := &b.options[j]
			if !b.fits(o, g.host) || b.entries[o.entry].chosen != nowhere {
				continue
			}
			fitting = append(fitting, j)
			if value := o.weight*(1+refillNoise*b.random.float()) - scarcity*o.cost; value > most {
				best, most = j, value
			}
		}
		if list = fitting; best != nowhere {
			b.put(best, g.host)
		}
	}
}
