package sim

import "github.com/tonnage/tonnage/cluster"

// roomChanged must follow any change to what [Simulation.roomOn] reads of a host.
func (f *jobFeed) roomChanged(host int) {
	if f.isStale != nil && host != cluster.NoHost && !f.isStale[host] {
		f.isStale[host], f.stale = true, append(f.stale, host)
	}
}

// roomOn returns what the VMs leave: room that is not allocated, and CPU that was not
// asked for at the last round.
func (s *Simulation) roomOn(host int) cluster.Room {
	h, speed := &s.hosts[host], s.jobs.vms[0].speed
	room := s.ledger.Room(host, speed)
	free := &room.Free
	free[cluster.CPU] = min(free[cluster.CPU], max(int64(float64(h.capacity[cluster.CPU]-h.expected)/speed), 0))
	free[cluster.Memory] = min(free[cluster.Memory], max(h.capacity[cluster.Memory]-h.wanted[cluster.Memory], 0))
	if held := s.jobs.cores; held != nil {
		free[cluster.CPU] = min(free[cluster.CPU], max(mostJobCores(h.spec, speed)-held[host], 0))
	}
	return room
}

// measureRoom brings the queue's clock and rooms up to date.
func (s *Simulation) measureRoom() {
	feed := &s.jobs
	for _, host := range feed.stale {
		feed.queue.SetRoom(host, s.roomOn(host))
		feed.isStale[host] = false
	}
	feed.stale, feed.queue.Now = feed.stale[:0], s.kernel.Now()
}
