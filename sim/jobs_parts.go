package sim

import (
	"fmt"
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
	"github.com/tonnage/tonnage/schedule"
)

// spanning is the state of jobs that span hosts. A job's own VM runs its first part, and each other part borrows a slot.
type spanning struct {
	// cores is what jobs hold on each host. It is nil if no job spans.
	cores []int64
	// slots holds the VMs that are not in use.
	slots []*vm
	// held is the size times the nanoseconds of the parts whose VMs have since changed shape.
	held [len(cluster.Resources{})]float64
}

// mostJobCores returns what jobs that span may hold of a host, in cores of a speed. That bounds the slots that they need.
func mostJobCores(h *cluster.Host, speed float64) int64 {
	return int64(float64(h.Size[cluster.CPU]) * (h.CoreSpeed() / speed))
}

// partSlots returns a VM for each further part that could run at one time.
func (c *Config) partSlots(speed float64) []VM {
	if !c.Batch.problem(c.Hosts, nil).Spans() {
		return nil
	}
	var wanted, room int64
	smallest := int64(math.MaxInt64)
	for i := range c.Batch.Jobs {
		if j := &c.Batch.Jobs[i]; j.Pieces() > 1 {
			wanted, smallest = wanted+int64(min(j.Pieces(), len(c.Hosts))-1), min(smallest, j.Size[cluster.CPU]/int64(j.Pieces()))
		}
	}
	for h := range c.Hosts {
		room += mostJobCores(&c.Hosts[h], speed) / smallest
	}
	slots := make([]VM, min(wanted, room))
	for i := range slots {
		slots[i] = VM{ID: fmt.Sprintf("part of a job (%d)", i+1), Size: cluster.Resources{cluster.CPU: cluster.Core}, Speed: speed, Fixed: "it is a job"}
	}
	return slots
}

// feedSlots makes ready the VMs of [Config.partSlots], which come just before the jobs' own.
func (s *Simulation) feedSlots() {
	feed := &s.jobs
	first := feed.vms[0]
	feed.cores = make([]int64, len(s.hosts))
	for i := range s.config.partSlots(first.speed) {
		v := &s.vms[first.index-1-i]
		// Having a job keeps a VM from arriving, and from being given tasks.
		v.job, v.life, v.finishes = first.job, parked, kernel.Timer{Priority: atFinish, Fire: func() { s.finishJob(v) }}
		feed.slots = append(feed.slots, v)
	}
}

// allocatedBefore returns the mean MIPS and bytes of the parts that no VM's lifetime covers any more.
func (f *jobFeed) allocatedBefore(now time.Duration) (mips, bytes float64) {
	if f.cores == nil {
		return 0, 0
	}
	return f.held[cluster.CPU] / float64(cluster.Core) * f.vms[0].speed / float64(now), f.held[cluster.Memory] / float64(now)
}

// vmFor returns the VM that is to run the next part of a job, in that part's shape.
func (s *Simulation) vmFor(j *job, part *schedule.Part) *vm {
	v, span := s.jobs.vms[j.index], &s.jobs.spanning
	if span.cores == nil {
		return v
	}
	if last := len(span.slots) - 1; len(j.parts) > 0 {
		v, span.slots = span.slots[last], span.slots[:last]
	}
	s.touch(v)
	for r, size := range v.spec.Size {
		span.held[r] += float64(size) * float64(v.placedFor)
	}
	v.job, v.placedFor, v.cores, v.spec.Size, v.spec.Needs = j, 0, part.Size[cluster.CPU], part.Size, part.Needs
	*v.monitor = monitor{lastRound: s.kernel.Now(), lastCPU: v.cpu.askedSum, lastMemory: v.memory.askedSum, hasMemory: v.monitor.hasMemory}
	s.ledger.Reshape(v.index, part.Size, part.Needs)
	span.cores[part.Host] += v.cores
	return v
}

// startParts places a job's parts, each with all of its work to do.
func (s *Simulation) startParts(j *job, end *schedule.End) {
	length := s.config.Checkpoints.with(j.workLeft())
	for _, part := range end.Held(j.Job) {
		v := s.vmFor(j, &part)
		s.touch(v)
		v.running.push(runningTask{finish: v.clock + length})
		v.load, v.memoryPool.asked, v.workingSince = v.cores, part.Size[cluster.Memory], Never
		s.place(v, &s.hosts[part.Host])
		j.parts = append(j.parts, v)
	}
	j.busy, j.Host, j.GPUs = len(j.parts), end.Host, s.ledger.Seat(j.parts[0].index).GPUs
	if len(j.parts) > 1 && s.records != nil {
		for _, v := range j.parts {
			seat := s.ledger.Seat(v.index)
			j.seats = append(j.seats, JobPart{s.hosts[seat.Host].spec.ID, seat.GPUs})
		}
	}
}

// stopParts gives up all of a job's hosts.
func (s *Simulation) stopParts(j *job) {
	span := &s.jobs.spanning
	for i, v := range j.parts {
		host := s.ledger.Host(v.index)
		if v.workingSince != Never {
			s.chargeJob(j.index, host, v.cores, v.workingSince)
		}
		s.unplace(v)
		v.running, v.load, v.memoryPool.asked, v.life = v.running[:0], 0, 0, parked
		if span.cores != nil {
			span.cores[host] -= v.cores
		}
		if i > 0 {
			span.slots = append(span.slots, v)
		}
	}
	j.parts = nil
}

// JobPart is one of the hosts of a job that has several.
type JobPart struct {
	Host string
	GPUs cluster.Devices
}
