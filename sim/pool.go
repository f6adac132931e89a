package sim

import "github.com/tonnage/tonnage/cluster"

// pool grants a VM's memory or bandwidth to its tasks in order of arrival: each
// gets what it asks for or what is left. Only the holds near the frontier change
// at an event, however many tasks run.
type pool struct {
	asked int64
	last  *hold
	// frontier is the first hold that is not met. Those before it sum to met, and
	// those after it get nothing.
	frontier *hold
	met      int64
}

// hold is one task's call on a pool.
type hold struct {
	owner          *activity
	previous, next *hold
	asked, granted int64
	whole          bool // it stands before the frontier
}

func (v *vm) pool(r cluster.Resource) *pool {
	if r == cluster.Memory {
		return &v.memoryPool
	}
	return &v.bandwidthPool
}

// add puts a hold that asks for nothing yet at the end of the line.
func (p *pool) add(h *hold) {
	if h.previous = p.last; p.last != nil {
		p.last.next = h
	}
	p.last = h
	if p.frontier == nil {
		p.frontier = h
	}
}

func (p *pool) ask(h *hold, amount int64) {
	p.asked += amount - h.asked
	if h.whole {
		p.met += amount - h.asked
		h.granted = amount
	}
	h.asked = amount
}

func (p *pool) remove(h *hold) {
	p.ask(h, 0)
	if p.frontier == h {
		p.frontier = h.next
	}
	if h.previous != nil {
		h.previous.next = h.next
	}
	if h.next != nil {
		h.next.previous = h.previous
	} else {
		p.last = h.previous
	}
}

// balance moves the frontier to where the capacity runs out. It calls grant for
// each hold whose share may have changed; grant must store it.
func (p *pool) balance(capacity int64, grant func(h *hold, amount int64)) {
	for p.met > capacity {
		if p.frontier == nil {
			p.frontier = p.last
		} else {
			grant(p.frontier, 0)
			p.frontier = p.frontier.previous
		}
		p.frontier.whole = false
		p.met -= p.frontier.asked
	}
	for h := p.frontier; h != nil && p.met+h.asked <= capacity; h = p.frontier {
		grant(h, h.asked)
		h.whole = true
		p.met += h.asked
		p.frontier = h.next
	}
	if p.frontier != nil {
		grant(p.frontier, capacity-p.met)
	}
}
