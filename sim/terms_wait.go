package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/internal/kernel"
)

// waitingLine holds the VMs that queue for their first host. None overtakes another of its
// kind, so a retry need only look at the head of each lane.
type waitingLine struct {
	lanes   []*vmLane
	byKind  map[laneKind]*vmLane
	waiting int
	retry   kernel.Timer
	// due is when retry fires, while any VM waits.
	due time.Duration
}

type laneKind struct {
	shape
	terms *Terms
}

// A vmLane may still hold VMs that have left the queue.
type vmLane struct{ vms []*vm }

func (l *vmLane) head() *vm {
	for ; len(l.vms) > 0; l.vms = l.vms[1:] {
		if l.vms[0].lease.queued {
			return l.vms[0]
		}
	}
	return nil
}

func (s *Simulation) vmsWait() bool { return s.market != nil && s.market.waiting > 0 }

func (v *vm) queued() bool { return v.lease != nil && v.lease.queued }

// mayWait reports whether a VM has yet to get its first host, and has patience left.
func (s *Simulation) mayWait(v *vm) bool {
	return v.lease != nil && v.life == unborn && v.batch == nil && s.kernel.Now() < v.arrived+v.lease.Wait
}

// declined reports whether the placement policy leaves a VM waiting though there is room for it.
func (s *Simulation) declined(v *vm) bool {
	if s.config.Placement == nil || !s.mayWait(v) {
		return false
	}
	for h := range s.hosts {
		if s.ledger.Fits(v.index, h) {
			return true
		}
	}
	return false
}

// queueBehind has a VM that arrives join others of its kind that wait, and reports whether there are any.
func (s *Simulation) queueBehind(v *vm) bool {
	if !s.vmsWait() || !s.mayWait(v) {
		return false
	}
	lane := s.market.byKind[laneKind{v.shape(), v.spec.Terms}]
	if lane == nil || lane.head() == nil {
		return false
	}
	s.enqueue(v, lane.head().lease.why)
	return true
}

func (s *Simulation) enqueue(v *vm, why string) {
	m, l, now := s.market, v.lease, s.kernel.Now()
	next := min(v.arrived+l.Wait, now+s.config.Interval)
	if l.why = why; l.retryAt > now {
		next = min(next, l.retryAt)
	}
	if m.waiting == 0 || next < m.due {
		s.retryWaitingAt(next)
	}
	if l.queued {
		return
	}
	kind := laneKind{v.shape(), v.spec.Terms}
	if m.byKind[kind] == nil {
		m.byKind[kind] = new(vmLane)
		m.lanes = append(m.lanes, m.byKind[kind])
	}
	m.byKind[kind].vms, l.queued, m.waiting = append(m.byKind[kind].vms, v), true, m.waiting+1
}

func (s *Simulation) dequeue(v *vm) {
	if !s.vmsWait() || !v.queued() {
		return
	}
	v.lease.queued, v.lease.waited = false, s.kernel.Now()-v.arrived
	if s.market.waiting--; s.market.waiting == 0 {
		s.kernel.Cancel(&s.market.retry)
	}
}

func (s *Simulation) retryWaitingAt(at time.Duration) {
	s.market.due = at
	s.kernel.Set(&s.market.retry, at)
}

// retryWaiting offers hosts to the heads of the lanes, the longest waiting first. One that
// finds none sets the next retry, or is rejected if its time is up.
func (s *Simulation) retryWaiting() {
	s.market.due = horizon
	for open := slices.Clone(s.market.lanes); s.err == nil; {
		if open = slices.DeleteFunc(open, func(l *vmLane) bool { return l.head() == nil }); len(open) == 0 {
			return
		}
		lane := slices.MinFunc(open, func(a, b *vmLane) int {
			return cmp.Or(cmp.Compare(a.head().arrived, b.head().arrived), a.head().index-b.head().index)
		})
		v := lane.head()
		if s.findHosts([]*vm{v}); v.queued() {
			open = slices.DeleteFunc(open, func(l *vmLane) bool { return l == lane })
		}
	}
}

// WaitUntil has a request that the policy leaves without a host offered again at a time, if its VM may wait so long.
func (p placing) WaitUntil(request int, at time.Duration) {
	if l := p.vms[request].lease; l != nil {
		l.retryAt = at
	}
}
