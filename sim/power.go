package sim

import "github.com/tonnage/tonnage/cluster"

// awake reports whether the host is on or will be without being asked.
func (h *host) awake() bool { return h.state.Awake() || h.wakeWhenOff }

// wake gets a host on as soon as it can be, and keeps it on.
func (s *Simulation) wake(h *host) {
	h.sleepWhenEmpty, s.arrivals.neverWoken = false, max(s.arrivals.neverWoken, h.index+1)
	switch {
	case h.state == cluster.ShuttingDown:
		h.wakeWhenOff = true
	case h.state != cluster.Off:
	case s.kernel.Now() == 0:
		h.account(0)
		h.state = cluster.On
		s.endChanged(end{host: h})
	default:
		h.starts++
		s.beginSwitch(h, cluster.Booting, h.spec.Power.Boot)
	}
}

// sleepIfEmpty shuts down a host that the policy wants off, once nothing needs it.
func (s *Simulation) sleepIfEmpty(h *host) {
	if !h.sleepWhenEmpty || h.state != cluster.On || s.ledger.Held(h.index)+len(h.moves)+len(h.waiting) > 0 {
		return
	}
	h.sleepWhenEmpty = false
	s.counts.HostStops++
	s.beginSwitch(h, cluster.ShuttingDown, h.spec.Power.Shutdown)
}

func (s *Simulation) beginSwitch(h *host, state cluster.State, takes cluster.Transition) {
	h.account(s.kernel.Now())
	h.state = state
	s.kernel.Set(&h.switched, s.after(float64(takes.Time)))
}

func (s *Simulation) endSwitch(h *host) {
	h.account(s.kernel.Now())
	if h.state == cluster.Unknown {
		s.repairHost(h)
		return
	}
	if h.state == cluster.ShuttingDown {
		h.state = cluster.Off
		if h.wakeWhenOff {
			h.wakeWhenOff = false
			s.wake(h)
		}
		return
	}
	h.state = cluster.On
	s.endChanged(end{host: h})
	for _, v := range s.arrivals.awaitingBoot[h] {
		if v.life == present && v.host == nil && s.ledger.Host(v.index) == h.index {
			s.power(v, h)
		}
	}
	delete(s.arrivals.awaitingBoot, h)
	s.copyNext(h)
	s.sleepIfEmpty(h)
}
