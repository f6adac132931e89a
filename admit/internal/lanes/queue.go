package lanes

import "math/bits"

type entry struct {
	distance int64
	node     int32
}

// queue is a radix heap: it never takes a distance below the last that it gave.
// Most arcs cost nothing after repricing, and those take constant time here.
type queue struct {
	buckets [64][]entry // by the highest bit that differs from last
	used    uint64
	last    int64
}

// restart readies an empty queue for distances from zero.
func (q *queue) restart() { q.last = 0 }

func (q *queue) push(e entry) {
	b := bits.Len64(uint64(e.distance ^ q.last))
	q.buckets[b] = append(q.buckets[b], e)
	q.used |= 1 << b
}

func (q *queue) pop() (entry, bool) {
	if len(q.buckets[0]) == 0 {
		if q.used &^= 1; q.used == 0 {
			return entry{}, false
		}
		b := bits.TrailingZeros64(q.used)
		nearest := q.buckets[b]
		q.buckets[b], q.last = nearest[:0], nearest[0].distance
		q.used &^= 1 << b
		for _, e := range nearest {
			q.last = min(q.last, e.distance)
		}
		for _, e := range nearest {
			q.push(e)
		}
	}
	n := len(q.buckets[0]) - 1
	e := q.buckets[0][n]
	q.buckets[0] = q.buckets[0][:n]
	return e, true
}
