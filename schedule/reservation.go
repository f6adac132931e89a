package schedule

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Reservation is where and when a waiting job is first expected to fit. Its Host is
// NoHost if the end of no running job would make room.
type Reservation struct {
	Host  int
	At    time.Duration
	index int
	// then is the room that the host will have, and spare what the job leaves of its size.
	then  cluster.Room
	spare cluster.Resources
	// nodes stands in for both where the real hosts of a pool decide.
	nodes *siteOutlook
}

// Reserve returns the reservation of a waiting job, if nothing else starts first.
func (s *State) Reserve(job int) Reservation { return s.reserve(&s.Waiting[job], s.Running) }

// reserve takes the running jobs in order of their ends, which a policy may predict for itself.
func (s *State) reserve(j *WaitingJob, running []RunningJob) (best Reservation) {
	if s.packs {
		return s.reserveNodes(j, running)
	}
	room := &s.trial
	best.Host, best.index = cluster.NoHost, j.Index
	for host := range s.Rooms {
		s.try(&s.Rooms[host])
		at, fits := s.Now, room.FitsSize(&j.Size) && s.meetsNeeds(j, room)
		for i := range running {
			r := &running[i]
			if r.End > at && (fits || best.Host != cluster.NoHost && r.End >= best.At) {
				break
			}
			if r.Host == host {
				s.hold(room, &r.Size, r.Index, r.GPUs, -1)
				at, fits = max(at, r.End), room.FitsSize(&j.Size) && s.meetsNeeds(j, room)
			}
		}
		if fits && (best.Host == cluster.NoHost || at < best.At) {
			best.Host, best.At, best.then, best.spare = host, at, room.Clone(), room.Free.Sub(j.Size)
		}
	}
	return best
}

// try makes the trial room a copy of another, in its own memory.
func (s *State) try(room *cluster.Room) {
	named, gpus := append(s.trial.Named[:0], room.Named...), append(s.trial.GPUs[:0], room.GPUs...)
	s.trial = *room
	s.trial.Named, s.trial.GPUs = named, gpus
}

// Beside returns the first host where a waiting job fits now and is not expected to
// delay a reservation, or NoHost. A host that is awake comes before one that is not.
func (s *State) Beside(job int, r *Reservation) int { return s.hostFor(&s.Waiting[job], r) }

// reserves reports whether a host is that of the overdue job, or of a reservation that may be nil.
func (s *State) reserves(host int, r *Reservation) bool {
	return host == s.overdue.Host || r != nil && host == r.Host
}

// hostFor is [State.Beside] for a reservation that may be nil. It also keeps that of an overdue job.
func (s *State) hostFor(j *WaitingJob, r *Reservation) int {
	if s.packs {
		return s.siteFor(j, r)
	}
	cpu, rooms, found := j.Size[cluster.CPU], s.Rooms, cluster.NoHost
	for host := range rooms {
		if room := &rooms[host]; cpu > room.Free[cluster.CPU] || !room.FitsSize(&j.Size) || !s.meetsNeeds(j, room) {
			continue
		}
		if r != nil && host == r.Host && s.delays(j, r) || host == s.overdue.Host && s.delays(j, &s.overdue.Reservation) {
			continue
		}
		if s.asleep == nil || !s.asleep(host) {
			return host
		}
		if found == cluster.NoHost {
			found = host
		}
	}
	return found
}

// mayStart reports whether a job fits a host now, and is not expected to delay an overdue one.
func (s *State) mayStart(j *WaitingJob, host int) bool {
	room := &s.Rooms[host]
	return room.FitsSize(&j.Size) && s.meetsNeeds(j, room) && (!s.packs || s.nodes.fits(j.Index, host)) &&
		(host != s.overdue.Host || !s.delays(j, &s.overdue.Reservation))
}

// suits reports whether a job would fit a host that was empty.
func (s *State) suits(j *WaitingJob, host int) bool {
	if s.packs {
		return s.nodes.shapes[j.Index].suits[host]
	}
	return s.empty[host].FitsSize(&j.Size) && s.meetsNeeds(j, &s.empty[host])
}

// meetsNeeds asks the rest of the feasibility rule, after [cluster.Room.FitsSize].
func (s *State) meetsNeeds(j *WaitingJob, room *cluster.Room) bool {
	return s.demands == nil || room.Fits(&s.demands[j.Index])
}

// delays reports whether starting a job that fits on a reservation's host is expected to delay it.
func (s *State) delays(j *WaitingJob, r *Reservation) bool {
	if s.Now+j.Expected <= r.At {
		return false
	}
	if s.packs {
		return s.delaysNodes(j, r)
	}
	if size, spare := &j.Size, &r.spare; s.demands == nil {
		return (spare[0]-size[0])|(spare[1]-size[1])|(spare[2]-size[2])|(spare[3]-size[3]) < 0
	}
	// The job keeps the GPUs that it gets now, and the reserved one may have any others.
	d := &s.demands[j.Index]
	s.try(&r.then)
	s.trial.Take(d, s.Rooms[r.Host].Pick(d))
	return !s.trial.Fits(&s.demands[r.index])
}
