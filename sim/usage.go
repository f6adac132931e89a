package sim

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
	"github.com/tonnage/tonnage/workload"
)

// calendar gathers the VMs whose sample or life ends at the same instant into one
// event, so that a host is divided once for all of them.
type calendar struct {
	due map[time.Duration]*appointment
	// latest is the one last booked, which the next VM usually wants too.
	latest *appointment
	spare  []*appointment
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

func (s *Simulation) keep(a *appointment) {
	delete(s.calendar.due, a.at)
	for _, v := range a.vms {
		if v.spec.Usage == nil {
			s.leave(v)
		} else if v.batch == nil || v.batch.due == a.at { // or else its host failed meanwhile
			s.endSample(v)
		}
	}
	a.vms = a.vms[:0]
	s.calendar.spare = append(s.calendar.spare, a)
}

func (s *Simulation) beginSample(v *vm) {
	s.touch(v)
	usage := v.spec.Usage
	v.load = sampleAmount(usage.CPU, v.sample, v.cores, cluster.Core)
	if len(usage.Memory.Values) > 0 {
		v.memoryPool.asked = sampleAmount(usage.Memory, v.sample, v.spec.Size[cluster.Memory], 1)
	}
	end := usage.End
	if v.sample+1 < len(usage.Times) {
		end = usage.Times[v.sample+1]
	}
	if b := v.batch; b != nil {
		end += b.late
		b.due = end
	}
	v.monitor.sampleBegan = s.kernel.Now()
	s.book(v, end)
}

func sampleAmount(samples workload.Samples, i int, size, unit int64) int64 {
	if samples.Absolute {
		size = unit
	}
	return int64(min(samples.Values[i]*float64(size)+0.5, maxAsk))
}

func (s *Simulation) endSample(v *vm) {
	v.monitor.see(v, s.kernel.Now())
	if v.sample++; v.sample < len(v.spec.Usage.Times) {
		s.beginSample(v)
		return
	}
	s.seriesLeft--
	if s.leave(v); v.batch != nil {
		s.finishBatch(v)
	}
}
