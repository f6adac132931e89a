package schedule

import "slices"

// An index costs more than it saves below about this many waiting jobs. It is kept until half as many are left.
const indexedQueue = 256

// A gap in a queue of this many jobs is closed from the front, though that gives up reusing its memory.
const longQueue = 64

// isGap tells the place of a job that has left an indexed queue. Closing each at once would
// take time in proportion to the queue.
func isGap(j WaitingJob) bool { return j.Expected == 0 }

// suit keeps an index while the queue is long and the policy can do with one.
func (q *Queue) suit(policy Policy) {
	waiting := len(q.Waiting) - q.gaps
	if q.index == nil && waiting < q.indexFrom {
		return
	}
	switch _, searches := policy.(searcher); {
	case searches && q.index == nil:
		q.index = new(index)
		if r, ok := policy.(fixedRanker); ok {
			q.index.fixed = r.fixedRank
		}
		for _, j := range q.Waiting {
			q.index.add(&q.State, j)
		}
	case q.index != nil && (!searches || 2*waiting < q.indexFrom):
		q.closeGaps()
		q.index, q.scanned = nil, 0
	}
}

func (q *Queue) closeGaps() { q.Waiting, q.gaps = slices.DeleteFunc(q.Waiting, isGap), 0 }

// enter puts a job into Waiting at a position.
func (q *Queue) enter(at int, j WaitingJob) {
	if at < len(q.Waiting) && q.Waiting[at].Index == j.Index {
		q.Waiting[at], q.gaps = j, q.gaps-1
	} else {
		q.Waiting = slices.Insert(q.Waiting, at, j)
	}
	if q.index != nil {
		q.index.add(&q.State, j)
	}
	q.watchDeadline(&j)
	q.record(j.Index, jobQueued)
}

// leave takes the job at a position out of Waiting.
func (q *Queue) leave(at int) {
	switch behind := len(q.Waiting) - at; {
	case q.index != nil:
		q.index.remove(&q.State, &q.Waiting[at])
		q.Waiting[at].Expected, q.gaps = 0, q.gaps+1
		for len(q.Waiting) > 0 && isGap(q.Waiting[0]) {
			q.Waiting, q.gaps = q.Waiting[1:], q.gaps-1
		}
		if 2*q.gaps > len(q.Waiting) {
			q.closeGaps()
		}
	case behind > at+longQueue:
		copy(q.Waiting[1:], q.Waiting[:at])
		q.Waiting = q.Waiting[1:]
	default:
		q.Waiting = slices.Delete(q.Waiting, at, at+1)
	}
}
