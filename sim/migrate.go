package sim

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
)

// move is a migration. It waits for room on its target, then holds that room
// until both hosts are on and can take one more move, then copies the VM's memory.
type move struct {
	vm       *vm
	from, to *host
	gpus     cluster.Devices
	reason   string
	planned  time.Duration
	// then is the same VM's next move in the plan, which is blocked until this one ends.
	then    *move
	blocked bool
	// inTurn says that the move starts only on idle links.
	inTurn bool

	copying bool
	// bytes is what was left to copy at since, and rate the bytes a second from then.
	bytes, rate float64
	since       time.Duration
	lands       kernel.Timer
	record      int
	// transfer is nil unless the network carries its present pass.
	transfer  *transfer
	passes    int
	passBegan time.Duration
	passBytes float64
}

func (m *move) model() cluster.Move {
	return cluster.Move{VM: m.vm.index, From: m.from.index, To: m.to.index, GPUs: m.gpus}
}

// roomFreed starts the moves that wait for a host. They keep the plan's order, so
// that none takes the room which the plan meant for an earlier one.
func (s *Simulation) roomFreed(h *host) {
	for len(h.waiting) > 0 {
		m := h.waiting[0]
		stands := m.vm.life == present && (m.blocked || s.ledger.Host(m.vm.index) == m.from.index)
		if stands && (m.blocked || !s.ledger.Allows(m.model())) {
			break
		}
		h.waiting = h.waiting[1:]
		if stands {
			s.beginMove(m)
		} else {
			s.counts.MovesDropped++
		}
	}
	s.sleepIfEmpty(h)
	if len(s.outages.homeless) > 0 {
		s.kernel.Set(&s.outages.retry, s.kernel.Now())
	}
	if s.vmsWait() {
		s.retryWaitingAt(s.kernel.Now())
	}
	if len(s.line.waiting) > 0 {
		s.kernel.Set(&s.line.retry, s.kernel.Now())
	}
	if s.jobs.waiting() {
		s.kernel.Set(&s.jobs.decides, s.kernel.Now())
	}
}

// dropWaiting forgets the planned moves that hold no room yet.
func (s *Simulation) dropWaiting() {
	for i := range s.hosts {
		h := &s.hosts[i]
		s.counts.MovesDropped += len(h.waiting)
		h.waiting = nil
	}
}

func (s *Simulation) beginMove(m *move) {
	v := m.vm
	v.move = m
	s.ledger.Begin(m.model())
	m.from.expected -= v.monitor.expected
	m.to.expected += v.monitor.expected
	s.jobs.roomChanged(m.from.index)
	s.jobs.roomChanged(m.to.index)
	m.from.moves, m.to.moves = append(m.from.moves, m), append(m.to.moves, m)
	s.copyIfReady(m)
	if !s.migration.HoldSource {
		s.roomFreed(m.from)
	}
}

func (s *Simulation) canCopy(h *host) bool {
	return h.state == cluster.On && (s.migration.Parallel == 0 || h.copying < s.migration.Parallel)
}

func (s *Simulation) copyIfReady(m *move) {
	if m.copying || !s.canCopy(m.from) || !s.canCopy(m.to) || m.inTurn && m.from.copying+m.to.copying > 0 {
		return
	}
	v, now := m.vm, s.kernel.Now()
	s.touch(v)
	v.slowed, m.copying = true, true
	v.moves++
	s.counts.Migrations++
	m.lands = kernel.Timer{Priority: atFinish, Fire: func() { s.endPass(m) }}
	if s.records != nil {
		m.record = len(s.records.Moves)
		s.records.Moves = append(s.records.Moves, MoveRecord{
			VM: v.spec.ID, From: m.from.spec.ID, To: m.to.spec.ID, Start: now, Finish: Never, Reason: m.reason,
		})
	}
	s.copyPass(m, float64((&cluster.VM{Size: v.spec.Size, Needs: v.spec.Needs}).ToCopy()))
	s.shareLinks(m, +1)
}

// copyNext starts the moves at a host whose turn has come.
func (s *Simulation) copyNext(h *host) {
	for i := 0; i < len(h.moves) && s.canCopy(h); i++ {
		s.copyIfReady(h.moves[i])
	}
}

// dropIfQueued calls off a move that only waits for its turn on a link. One that
// has given up its source cannot go back, nor can one of a together group.
func (s *Simulation) dropIfQueued(m *move) {
	if m.copying || m.from.state != cluster.On || m.to.state != cluster.On || !s.migration.HoldSource || s.groupOf[m.vm.index] != nil {
		return
	}
	s.callOff(m)
}

// callOff leaves a VM on its source.
func (s *Simulation) callOff(m *move) {
	s.touch(m.vm)
	m.from.expected += m.vm.monitor.expected
	m.to.expected -= m.vm.monitor.expected
	s.jobs.roomChanged(m.from.index)
	s.jobs.roomChanged(m.to.index)
	s.ledger.Assign(m.vm.index, m.from.index)
	s.closeMove(m)
}

// shareLinks counts m in or out on both its hosts, and sets the pace of every move there.
func (s *Simulation) shareLinks(m *move, change int) {
	m.from.copying += change
	m.to.copying += change
	for _, h := range [...]*host{m.from, m.to} {
		for _, other := range h.moves {
			if other.copying && other.transfer == nil {
				s.setRate(other, min(s.linkShare(other.from), s.linkShare(other.to)))
			}
		}
	}
}

func (s *Simulation) linkShare(h *host) float64 {
	rate := s.migration.BytesPerSecond(h.spec)
	if s.migration.Contend {
		rate /= float64(h.copying)
	}
	return rate
}

func (s *Simulation) setRate(m *move, rate float64) {
	if rate == m.rate {
		return
	}
	now := s.kernel.Now()
	m.bytes = max(m.bytes-m.rate*(now-m.since).Seconds(), 0)
	m.rate, m.since = rate, now
	s.kernel.Set(&m.lands, s.after(m.bytes/rate*1e9))
}

func (s *Simulation) land(m *move) {
	s.detach(m.vm)
	s.attach(m.vm, m.to)
	m.vm.movedAt = m.planned
	s.assign(m.vm, m.to.index)
	if s.records != nil {
		s.records.Moves[m.record].Finish = s.kernel.Now()
	}
	s.closeMove(m)
}

// closeMove clears up after a move that landed or whose VM left.
func (s *Simulation) closeMove(m *move) {
	if m.vm.paused {
		s.counts.MovePauses += (s.kernel.Now() - m.passBegan).Seconds()
	}
	if m.transfer != nil {
		s.drop(m.transfer)
		s.net.moves--
	}
	m.vm.paused = false
	m.vm.move, m.vm.slowed, m.vm.seenAs = nil, false, unseen
	for _, h := range [...]*host{m.from, m.to} {
		h.moves = slices.DeleteFunc(h.moves, func(other *move) bool { return other == m })
	}
	if m.copying {
		s.kernel.Cancel(&m.lands)
		s.shareLinks(m, -1)
		s.copyNext(m.from)
		s.copyNext(m.to)
	} else {
		s.counts.MovesDropped++
	}
	s.roomFreed(m.from)
	s.roomFreed(m.to)
	if m.then != nil {
		m.then.blocked = false
		s.roomFreed(m.then.to)
	}
}
