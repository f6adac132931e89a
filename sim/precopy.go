package sim

import (
	"cmp"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// PreCopy has a move copy a VM's memory in passes, each of what was dirtied during the last, and
// then pause the VM for a final one. The zero value copies the memory once, with no pause.
type PreCopy struct {
	// DirtyRate is in bits a second, for the VMs that give none of their own.
	DirtyRate int64
	// Downtime is the longest pause that is aimed at; zero means 300 ms, as in QEMU.
	Downtime time.Duration
}

const (
	usualDowntime = 300 * time.Millisecond
	// mostPasses is Xen's limit, after which a VM that dirties its memory too fast is paused however long that takes.
	mostPasses = 30
)

// copyPass sends some bytes of a move: over the network if there is one, and otherwise at the
// shares that [Simulation.shareLinks] must then give it.
func (s *Simulation) copyPass(m *move, bytes float64) {
	m.passBegan, m.passBytes, m.passes = s.kernel.Now(), bytes, m.passes+1
	if s.net == nil || s.migration.LinkShare == 0 {
		m.bytes, m.since, m.rate = bytes, s.kernel.Now(), 0
		return
	}
	s.net.moves++
	m.transfer = &transfer{from: end{host: m.from}, to: end{host: m.to}, bytes: bytes, isMove: true, ended: func(bool) {
		m.transfer, s.net.moves = nil, s.net.moves-1
		s.endPass(m)
	}}
	s.send(m.transfer)
}

func (s *Simulation) endPass(m *move) {
	v, seconds := m.vm, (s.kernel.Now() - m.passBegan).Seconds()
	dirty := min(float64(cmp.Or(v.spec.DirtyRate, s.config.PreCopy.DirtyRate))/8*seconds, float64(v.spec.Size[cluster.Memory]))
	if v.paused || dirty == 0 {
		s.land(m)
		return
	}
	if dirty*seconds <= m.passBytes*cmp.Or(s.config.PreCopy.Downtime, usualDowntime).Seconds() || m.passes == mostPasses-1 {
		s.touch(v)
		v.paused = true
	}
	s.copyPass(m, dirty)
	s.shareLinks(m, 0)
}

// slowdown returns the share of its CPU that a VM loses to its move.
func (s *Simulation) slowdown(v *vm) float64 {
	if v.paused {
		return 1
	}
	return s.migration.Slowdown
}
