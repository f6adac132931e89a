package schedule

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// State is what a policy sees: the present and the past, and of run times only the
// expected ones. The environment reuses it from step to step.
type State struct {
	Now     time.Duration
	Goal    Goal
	Bounded bool
	// Capacity and Free are summed over the hosts; FreeOn has an entry for each.
	// A resource that no host tracks is 0 in both sums.
	Capacity, Free cluster.Resources
	FreeOn         []cluster.Resources
	// Waiting is in order of arrival, and Running in order of expected end.
	Waiting []WaitingJob
	Running []RunningJob
	// Startable holds an action for each waiting job that may start now, on the first
	// host where it fits, in order of arrival.
	Startable []Action
	Past      Past
}

// WaitingJob is a job that has arrived and not started.
type WaitingJob struct {
	Size cluster.Resources
	// Deadline is zero if the job has none.
	Submit, Expected, Deadline time.Duration
	// Index is the job's place in [Problem.Jobs].
	Index int
}

// RunningJob is a job that holds its resources.
type RunningJob struct {
	Size cluster.Resources
	// End is when it is expected to end, which is in the past if it has overrun.
	End         time.Duration
	Host, Index int
}

// Past sums up the jobs that have arrived so far, recent ones counting most.
type Past struct {
	Arrived int
	// Crowded is what Arrived was when a job last found too little free, or 0.
	Crowded int
	// Latest is when the last of them did.
	Latest time.Duration
	// Expected and Gap are the mean expected run time and time between arrivals, in seconds.
	Expected, Gap float64
	// Work is the mean of expected seconds times the share of the cluster, averaged
	// over its resources.
	Work float64
}

// pastMemory is about how many arrivals [Past] remembers.
const pastMemory = 64

// Arrive adds a job that arrives now to Waiting and to Past. It is for whatever
// keeps a state, and not for policies.
func (s *State) Arrive(j WaitingJob) {
	s.Waiting = append(s.Waiting, j)
	past := &s.Past
	var share, resources float64
	for r, capacity := range s.Capacity {
		if capacity > 0 {
			share, resources = share+float64(j.Size[r])/float64(capacity), resources+1
		}
	}
	if past.Arrived > 0 {
		past.Gap += (float64(s.Now-past.Latest)/1e9 - past.Gap) / float64(min(past.Arrived, pastMemory))
	}
	past.Arrived, past.Latest = past.Arrived+1, s.Now
	for r, free := range s.Free {
		if s.Capacity[r] > 0 && j.Size[r] > free {
			past.Crowded = past.Arrived
		}
	}
	weight, seconds := 1/float64(min(past.Arrived, pastMemory)), float64(j.Expected)/1e9
	past.Expected += weight * (seconds - past.Expected)
	past.Work += weight * (seconds*share/max(resources, 1) - past.Work)
}

// Reservation is where and when a waiting job is first expected to fit.
type Reservation struct {
	Host int
	At   time.Duration
	// Spare is what the host will have free then, beside the job.
	Spare cluster.Resources
}

// Reserve returns the reservation of a waiting job, if nothing else starts first.
func (s *State) Reserve(job int) Reservation {
	size, best := s.Waiting[job].Size, Reservation{Host: cluster.NoHost}
	for host, free := range s.FreeOn {
		at := s.Now
		for i := range s.Running {
			r := &s.Running[i]
			if r.End > at && size.Within(free) {
				break
			}
			if r.Host == host {
				at, free = max(at, r.End), free.Add(r.Size)
			}
		}
		if size.Within(free) && (best.Host == cluster.NoHost || at < best.At) {
			best = Reservation{host, at, free.Sub(size)}
		}
	}
	return best
}

// Beside returns the first host where a waiting job fits now and is not expected to
// delay a reservation, or NoHost.
func (s *State) Beside(job int, r *Reservation) int {
	j := &s.Waiting[job]
	for host := range s.FreeOn {
		if fits(&j.Size, &s.FreeOn[host]) && s.spares(Action{job, host}, r) {
			return host
		}
	}
	return cluster.NoHost
}

// fits is Within without copies or branches, for the innermost loops.
func fits(size, room *cluster.Resources) bool {
	return (room[0]-size[0])|(room[1]-size[1])|(room[2]-size[2])|(room[3]-size[3]) >= 0
}

// spares reports whether an action is not expected to delay a reservation.
func (s *State) spares(a Action, r *Reservation) bool {
	j := &s.Waiting[a.Job]
	return a.Host != r.Host || s.Now+j.Expected <= r.At || fits(&j.Size, &r.Spare)
}
