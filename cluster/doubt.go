package cluster

import "slices"

// Doubt says why not all that runs on a host is known, and is empty if it is.
func (h *Host) Doubt() string {
	switch {
	case h.UnknownLoad != "":
		return "has a load that is not known: " + h.UnknownLoad
	case h.State == Unknown && !h.Fenced:
		return "cannot be reached"
	}
	return ""
}

// Doubted returns, for each host, one of its group that is in [Host.Doubt], or NoHost; or nil
// if none is. What is unknown there may yet need this host's room, so it must not sleep.
// Hosts are of one group unless hard pins keep every VM from crossing between them.
func (s *Snapshot) Doubted() []int {
	doubts := false
	for i := range s.Hosts {
		doubts = doubts || s.Hosts[i].Doubt() != ""
	}
	if !doubts {
		return nil
	}
	group, pinned := slices.Repeat([]int{NoHost}, len(s.Hosts)), make([]bool, len(s.VMs))
	for i := range s.Rules {
		r := &s.Rules[i]
		if r.Prefer || !r.Kind.Takes(HostsKey) {
			continue
		}
		joined := map[int]bool{}
		for _, host := range s.HostsOf(r) {
			joined[group[host]], group[host] = group[host] != NoHost, i
		}
		for host := range group {
			if joined[group[host]] {
				group[host] = i
			}
		}
		for _, vm := range r.VMs {
			pinned[vm] = true
		}
	}
	doubted, oneGroup := slices.Repeat([]int{NoHost}, len(s.Hosts)), slices.Contains(pinned, false)
	for other := len(s.Hosts) - 1; other >= 0; other-- {
		for host := 0; host < len(s.Hosts) && s.Hosts[other].Doubt() != ""; host++ {
			if oneGroup || group[other] == NoHost || group[other] == group[host] {
				doubted[host] = other
			}
		}
	}
	return doubted
}
