package repack

import "math/bits"

func (b *board) take(o *option, host int32) {
	row := b.free[host][o.from:o.until]
	for i := range row {
		row[i] -= o.size
	}
	b.steps += int64(len(row))/4 + 4
}

func (b *board) place(i, host int32) {
	o := &b.options[i]
	o.host = host
	b.take(o, host)
	b.on[host].set(i)
	e := &b.entries[o.entry]
	e.chosen = i
	for _, other := range e.options {
		b.waiting.unset(other)
	}
}

func (b *board) remove(i int32) {
	o := &b.options[i]
	row := b.free[o.host][o.from:o.until]
	for j := range row {
		row[j] += o.size
	}
	b.steps += int64(len(row))/4 + 4
	b.on[o.host].unset(i)
	o.host = nowhere
	e := &b.entries[o.entry]
	e.chosen = nowhere
	for _, other := range e.options {
		b.waiting.set(other)
	}
}

func (b *board) fits(o *option, host int32) bool {
	row, size, guards := b.free[host][o.from:o.until], o.size, b.guards
	// Most tests fail, and mostly at an end.
	if (row[0]-size)&(row[len(row)-1]-size)&(row[len(row)/2]-size)&guards != guards {
		return false
	}
	b.steps += int64(len(row)) / 4
	for _, free := range row {
		if (free-size)&guards != guards {
			return false
		}
	}
	return (o.pinned == nowhere || o.pinned == host) && o.allows(host)
}

// overlapping appends the options of a set that are alive in any of some columns.
func (b *board) overlapping(list []int32, set bitset, from, until int32) []int32 {
	for i := range b.classes {
		c := &b.classes[i]
		low, high := c.first[max(from-c.longest+1, 0)], c.first[until]
		for word := low >> 6; word<<6 < high; word++ {
			members := set[word]
			if word<<6 < low {
				members &= ^uint64(0) << (low & 63)
			}
			if (word+1)<<6 > high {
				members &= 1<<(high&63) - 1
			}
			b.steps += int64(bits.OnesCount64(members)) + 1
			for ; members != 0; members &= members - 1 {
				if j := word<<6 | int32(bits.TrailingZeros64(members)); b.options[j].until > from {
					list = append(list, j)
				}
			}
		}
	}
	return list
}

// wyrand is a random source that inlines, which the standard ones do not.
type wyrand uint64

// Uint64 implements [rand.Source].
func (r *wyrand) Uint64() uint64 {
	*r += 0xa0761d6478bd642f
	high, low := bits.Mul64(uint64(*r), uint64(*r)^0xe7037ed1a0b428db)
	return high ^ low
}

func (r *wyrand) below(n int) int32 { return int32((r.Uint64() >> 32) * uint64(n) >> 32) }

func (r *wyrand) float() float64 { return float64(int64(r.Uint64()>>11)) / (1 << 53) }
