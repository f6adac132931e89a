package relax

import (
	"iter"
	"slices"
)

// Only some starts can be the cheapest: on time, or just after a point. They are
// numbered by the first point that they cover.

// lastStart returns the number of a buyer's latest start.
func (m *model) lastStart(i int) int32 {
	q := &m.requests[m.buyers[i].request]
	if q.MaxDelay == 0 {
		return m.buyers[i].own.lo
	}
	k, _ := slices.BinarySearch(m.points, q.Start+q.MaxDelay)
	return int32(k)
}

// spanAt returns the points that a buyer covers from the start numbered lo.
func (m *model) spanAt(i int, lo int32) span {
	b := &m.buyers[i]
	if lo == b.own.lo {
		return b.own
	}
	hi, _ := slices.BinarySearch(m.points, m.points[lo-1]+1+m.requests[b.request].Duration())
	return span{lo, int32(hi)}
}

// listStarts gives each buyer an even sample of its starts, the first of them on time.
func (m *model) listStarts() {
	limit := min(32, max(2, 200_000/len(m.buyers)))
	m.spans = make([]span, 0, len(m.buyers))
	for i := range m.buyers {
		b := &m.buyers[i]
		b.first = int32(len(m.spans))
		m.spans = append(m.spans, b.own)
		later := int(m.lastStart(i) - b.own.lo)
		count := min(later, limit-1)
		m.sampled = m.sampled || count < later
		for k := 1; k <= count; k++ {
			m.spans = append(m.spans, m.spanAt(i, b.own.lo+int32(k*later/count)))
		}
		b.end = int32(len(m.spans))
	}
}

// certainSpans yields at most limit spans such that every start covers one of them
// whole. Where there are more starts, neighbours yield the part that they share.
func (m *model) certainSpans(i, limit int) iter.Seq[span] {
	return func(yield func(span) bool) {
		b, last := &m.buyers[i], m.lastStart(i)
		stride := (last-b.own.lo)/int32(limit) + 1
		hi := b.own.hi
		for first := b.own.lo; first <= last; first += stride {
			if stride > 1 {
				hi = m.spanAt(i, first).hi
			} else if first > b.own.lo {
				hi = m.advance(hi, m.points[first-1]+1+m.requests[b.request].Duration())
			}
			if !yield(span{min(first+stride-1, last, hi), hi}) {
				return
			}
		}
	}
}
