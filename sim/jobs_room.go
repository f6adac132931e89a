package sim

import "github.com/tonnage/tonnage/cluster"

// roomChanged must follow any change to what [Simulation.roomOn] reads of a host.
func (f *jobFeed) roomChanged(host int) {
	if f.isStale != nil && host != cluster.NoHost && !f.isStale[host] {
		f.isStale[host], f.stale = true, append(f.stale, host)
	}
}

// roomOn returns what the VMs leave: room that is not promised, and CPU that was not
// asked for at the last round.
func (s *Simulation) roomOn(host int) cluster.Resources {
	h, speed := &s.hosts[host], s.jobs.vms[0].speed
	room := s.ledger.Free(host, speed)
	room[cluster.CPU] = min(room[cluster.CPU], max(int64(float64(h.capacity[cluster.CPU]-h.expected)/speed), 0))
	room[cluster.Memory] = min(room[cluster.Memory], max(h.capacity[cluster.Memory]-h.wanted[cluster.Memory], 0))
	return room
}

// measureRoom brings the policy's cluster up to date: the room, and what jobs hold.
func (s *Simulation) measureRoom() {
	feed := &s.jobs
	state := &feed.state
	state.Now = s.kernel.Now()
	for _, host := range feed.stale {
		room := s.roomOn(host)
		state.Free = state.Free.Add(cpuAndMemory(room.Sub(state.FreeOn[host])))
		state.FreeOn[host], feed.isStale[host] = room, false
	}
	feed.stale, state.Capacity = feed.stale[:0], state.Free.Add(cpuAndMemory(feed.held))
}

func cpuAndMemory(r cluster.Resources) cluster.Resources {
	return cluster.Resources{cluster.CPU: r[cluster.CPU], cluster.Memory: r[cluster.Memory]}
}

// hostForJob returns the first host that has room for a job and stays awake, or
// else the first with room, or NoHost.
func (s *Simulation) hostForJob(size cluster.Resources) int {
	asleep, free := cluster.NoHost, s.jobs.state.FreeOn
	for i := range free {
		if size[cluster.CPU] > free[i][cluster.CPU] || !size.Within(free[i]) {
			continue
		}
		if h := &s.hosts[i]; h.awake() && !h.sleepWhenEmpty {
			return i
		}
		if asleep == cluster.NoHost {
			asleep = i
		}
	}
	return asleep
}
