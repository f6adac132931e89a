package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// settle divides the hosts again after an event. It looks only at the VMs that
// the event touched, and at their neighbours where a host is short. Memory goes
// first, since a lack of it changes how much CPU the work can use.
func (s *Simulation) settle() {
	if s.tracksMemory {
		s.settleHeld(cluster.Memory)
		s.settleHeld(cluster.Bandwidth)
		for _, v := range s.touched {
			s.regrant(v)
		}
	}
	for _, v := range s.touched {
		s.wantCPU(v)
	}
	if s.regulator != nil {
		s.regulate()
	}
	if len(s.contended) > 0 {
		s.divideContended(cluster.CPU)
		for _, h := range s.contended {
			h.queued = false
		}
		s.contended = s.contended[:0]
	}
	for _, v := range s.touched {
		v.touched = false
		s.pace(v)
	}
	s.touched = s.touched[:0]
}

// settleHeld divides a resource that is held rather than time-sliced.
func (s *Simulation) settleHeld(r cluster.Resource) {
	for _, v := range s.touched {
		m := v.meter(r)
		m.asked = v.pool(r).asked
		if v.host != nil {
			s.want(v, m, r, min(m.asked, v.size(r)))
		}
	}
	s.divideContended(r)
	for _, v := range s.touched {
		m := v.meter(r)
		m.short = float64(m.asked - m.granted)
	}
}

// size returns the most that a running VM can hold. One with no bandwidth of its
// own may use its host's whole link.
func (v *vm) size(r cluster.Resource) int64 {
	if r == cluster.Bandwidth && v.spec.Size[r] == 0 {
		return v.host.capacity[r]
	}
	return v.spec.Size[r]
}

func (s *Simulation) wantCPU(v *vm) {
	h := v.host
	if h == nil {
		if v.cpu.asked = cluster.Instructions(min(v.load, v.cores), v.speed); v.job != nil {
			v.cpu.asked = 0 // A job that waits for a boot is late, not unserved.
		}
		return
	}
	asked, wanted := s.cpuOnHost(v)
	h.account(s.kernel.Now())
	h.asked += asked - v.cpu.asked
	v.cpu.asked = asked
	s.want(v, &v.cpu, cluster.CPU, wanted)
}

// cpuOnHost returns the CPU that a running VM asks for, and the part that it could use.
func (s *Simulation) cpuOnHost(v *vm) (asked, wanted int64) {
	if asked, wanted = s.cpuAtFullSpeed(v); s.regulator != nil && v.host.coreSpeed < v.host.speed {
		wanted = min(wanted, cluster.Instructions(v.spread(), v.host.coreSpeed))
	}
	return asked, wanted
}

func (s *Simulation) cpuAtFullSpeed(v *vm) (asked, wanted int64) {
	busy := min(v.load, v.cores)
	if asked = cluster.Instructions(busy, v.speed); s.booting(v) {
		return asked, 0
	}
	if wanted = asked; v.host.speed < v.speed {
		// A vCPU never runs faster than a core. A task fills its share of the
		// slower vCPU, while a trace's demand may spread over all of it.
		if v.player != nil {
			busy = v.cores
		}
		wanted = min(asked, cluster.Instructions(busy, v.host.speed))
	}
	if s.config.Shortfall == Swap && v.player != nil {
		wanted = int64(float64(wanted) * s.swapSpeed(v.memory.asked, v.memory.granted))
	}
	return asked, wanted
}

// swapSpeed returns the share of its speed that work keeps with too little memory.
func (s *Simulation) swapSpeed(asked, granted int64) float64 {
	if granted >= asked {
		return 1
	}
	return 1 / (1 + s.config.SwapPenalty*float64(asked-granted)/float64(asked))
}

// want grants a VM what it wants, unless its host has to divide the resource.
func (s *Simulation) want(v *vm, m *meter, r cluster.Resource, wanted int64) {
	if wanted != m.wanted {
		s.wantMore(v.host, r, wanted-m.wanted)
		m.wanted, m.granted = wanted, wanted
	}
}

func (s *Simulation) wantMore(h *host, r cluster.Resource, more int64) {
	h.wanted[r] += more
	s.jobs.roomChanged(h.index)
	if h.squeezed[r] || h.wanted[r] > h.supply[r] {
		h.squeezed[r] = true
		s.contend(h)
	}
}

func (s *Simulation) contend(h *host) {
	if !h.queued {
		h.queued = true
		s.contended = append(s.contended, h)
	}
}

func (s *Simulation) divideContended(r cluster.Resource) {
	for _, h := range s.contended {
		if !h.squeezed[r] {
			continue
		}
		h.squeezed[r] = h.wanted[r] > h.supply[r]
		s.claims = s.claims[:0]
		for _, v := range h.vms {
			c := claim{vm: v, wanted: v.meter(r).wanted, weight: 1}
			if r == cluster.Memory {
				c.floor, c.weight = min(c.wanted, v.spec.MinMemory), cmp.Or(v.spec.MemoryShares, 1)
			}
			s.claims = append(s.claims, c)
		}
		divide(h.supply[r], s.claims)
		for _, c := range s.claims {
			if m := c.vm.meter(r); m.granted != c.granted {
				s.touch(c.vm)
				m.granted = c.granted
			}
		}
	}
}

// claim is one VM's call on a resource of its host.
type claim struct {
	vm                     *vm
	wanted, floor, granted int64
	weight                 float64
}

// divide gives each claim its floor, and shares the rest max-min fairly by
// weight, never above what is wanted. Floors that together exceed the capacity
// shrink in proportion. It reorders the claims.
func divide(capacity int64, claims []claim) {
	var floors int64
	var weights float64
	for _, c := range claims {
		floors += c.floor
		weights += c.weight
	}
	left := capacity - floors
	if left < 0 {
		for i := range claims {
			claims[i].granted = int64(float64(claims[i].floor) / float64(floors) * float64(capacity))
		}
		return
	}
	slices.SortFunc(claims, func(a, b claim) int {
		return cmp.Compare(float64(a.wanted-a.floor)*b.weight, float64(b.wanted-b.floor)*a.weight)
	})
	for i := range claims {
		c := &claims[i]
		extra := c.wanted - c.floor
		if float64(extra)*weights <= float64(left)*c.weight {
			extra = min(extra, left)
			c.granted = c.floor + extra
			left, weights = left-extra, weights-c.weight
			continue
		}
		// No later claim is met either; one level keeps equal claims equal.
		level := float64(left) / weights
		for j := i; j < len(claims); j++ {
			extra = min(int64(level*claims[j].weight), left)
			claims[j].granted = claims[j].floor + extra
			left -= extra
		}
		return
	}
}

// useful returns the CPU that reaches a VM's work.
func (s *Simulation) useful(v *vm) float64 {
	if v.slowed {
		return float64(v.cpu.granted) * (1 - s.slowdown(v))
	}
	return float64(v.cpu.granted)
}

// pace turns a VM's grant into the speed of its tasks, and sets when the next ends.
func (s *Simulation) pace(v *vm) {
	useful := s.useful(v)
	v.cpu.short = float64(v.cpu.asked) - useful
	if len(v.running) == 0 {
		v.clock, v.pace = 0, 0
		s.setFinish(v, Never)
		return
	}
	v.pace = 0
	if v.load > 0 {
		v.pace = useful / (float64(v.load) * v.speed)
	}
	switch work := v.running[0].finish - v.clock; {
	case work <= 0:
		s.setFinish(v, s.kernel.Now())
	case v.pace == 0 || work == stalled:
		s.setFinish(v, Never)
	default:
		s.setFinish(v, s.after(work/v.pace))
	}
}

func (s *Simulation) setFinish(v *vm, at time.Duration) {
	if at == v.finishAt {
		return
	}
	v.finishAt = at
	if at == Never {
		s.kernel.Cancel(&v.finishes)
	} else {
		s.kernel.Set(&v.finishes, at)
	}
}
