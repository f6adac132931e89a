package sim

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
	"github.com/tonnage/tonnage/internal/parallel"
)

// calendar gathers the VMs whose sample or life ends at the same instant into one
// event, so that a host is divided once for all of them.
type calendar struct {
	due map[time.Duration]*appointment
	// latest is the one last booked, which the next VM usually wants too.
	latest *appointment
	spare  []*appointment
	steps  []sampleStep
}

type appointment struct {
	at    time.Duration
	vms   []*vm
	timer kernel.Timer
}

func (s *Simulation) book(v *vm, at time.Duration) {
	c := &s.calendar
	if c.latest == nil || c.latest.at != at {
		if c.latest = c.due[at]; c.latest == nil {
			c.latest = s.newAppointment(at)
		}
	}
	c.latest.vms = append(c.latest.vms, v)
}

func (s *Simulation) newAppointment(at time.Duration) *appointment {
	c := &s.calendar
	var a *appointment
	if n := len(c.spare); n > 0 {
		a, c.spare = c.spare[n-1], c.spare[:n-1]
	} else {
		a = new(appointment)
		a.timer = kernel.Timer{Priority: atSample, Fire: func() { s.keep(a) }}
	}
	if c.due == nil {
		c.due = make(map[time.Duration]*appointment)
	}
	a.at, c.due[at] = at, a
	s.kernel.Set(&a.timer, at)
	return a
}

// sampleStep is what a VM's going on to its next sample leaves to do.
type sampleStep struct {
	// end is when the new sample ends, or 0 if the VM was left as it was.
	end time.Duration
	// host is nil unless all that is left is to add these changes of CPU to it.
	host          *host
	asked, wanted int64
}

// keep first has each VM do what concerns it alone, on all cores, and then the rest in their order.
func (s *Simulation) keep(a *appointment) {
	c := &s.calendar
	delete(c.due, a.at)
	c.steps = slices.Grow(c.steps[:0], len(a.vms))[:len(a.vms)]
	parallel.Stretches(len(a.vms), func(from, to int) {
		for i := from; i < to; i++ {
			s.stepAlone(a.vms[i], &c.steps[i])
		}
	})
	for i, v := range a.vms {
		switch step := &c.steps[i]; {
		case step.host != nil:
			step.host.account(a.at)
			if step.host.asked += step.asked; step.wanted != 0 {
				s.wantMore(step.host, cluster.CPU, step.wanted)
			}
			s.book(v, step.end)
		case step.end != 0:
			s.touch(v)
			s.book(v, step.end)
		case v.player == nil:
			s.leave(v)
		case v.batch == nil || v.batch.due == a.at: // or else its host failed meanwhile
			s.endSample(v)
		}
	}
	a.vms = a.vms[:0]
	c.spare = append(c.spare, a)
}

// stepAlone is [Simulation.endSample], and where CPU is all that counts [Simulation.settle] too,
// as far as they change nothing but the VM. It spares a large fleet three more passes through memory.
func (s *Simulation) stepAlone(v *vm, step *sampleStep) {
	p, now := v.player, s.kernel.Now()
	if *step = (sampleStep{}); p == nil || p.batch || !p.goesOn() || s.plainly {
		return
	}
	v.monitor.see(v, now)
	s.integrate(v)
	p.sample++
	step.end, v.monitor.sampleBegan = p.load(v), now
	if v.host == nil || s.tracksMemory {
		return
	}
	asked, wanted := s.cpuOnHost(v)
	step.host, step.asked, step.wanted = v.host, asked-v.cpu.asked, wanted-v.cpu.wanted
	if v.cpu.asked = asked; step.wanted != 0 {
		v.cpu.wanted, v.cpu.granted = wanted, wanted
	}
	v.cpu.short = float64(asked) - s.useful(v)
}

// playSeries plays a VM's series from its start.
func (s *Simulation) playSeries(v *vm) {
	if v.player.sample = 0; v.batch != nil {
		v.batch.late = s.kernel.Now() - v.player.times[0]
	}
	s.beginSample(v)
}

func (s *Simulation) beginSample(v *vm) {
	s.touch(v)
	end := v.player.load(v)
	if b := v.batch; b != nil {
		end += b.late
		b.due = end
	}
	v.monitor.sampleBegan = s.kernel.Now()
	s.book(v, end)
}

func (s *Simulation) endSample(v *vm) {
	if v.monitor.see(v, s.kernel.Now()); v.player.goesOn() {
		v.player.sample++
		s.beginSample(v)
		return
	}
	s.seriesLeft--
	if s.leave(v); v.batch != nil {
		s.finishBatch(v)
	}
}
