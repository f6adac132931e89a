package schedule

import (
	"cmp"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

// State is what a policy sees: the present and the past, and of run times only the
// expected ones. It is reused from step to step.
type State struct {
	Now     time.Duration
	Goal    Goal
	Bounded bool
	// Capacity and Free are summed over the hosts in service. A resource that no host
	// tracks, or that no job asks for, is 0 in both.
	Capacity, Free cluster.Resources
	// Rooms holds what each host has left or, if the problem [Problem.Spans], each site.
	Rooms []cluster.Room
	// Waiting is in order of arrival, and Running in order of expected end.
	Waiting []WaitingJob
	Running []RunningJob
	// Startable holds an action for each waiting job that may start now, on the first
	// host where it fits, in order of arrival.
	Startable []Action
	Past      Past
	// Grid is nil outside a simulation. Ask it of [State.Host].
	Grid cluster.Grid

	// hosts follows Rooms. If those are pools, first holds a host of each.
	hosts []cluster.Host
	first []int
	// surplus holds the CPU that each room has on the hosts of [Problem.Surplus], if there are any.
	surplus []int64
	// asleep, if set, tells the hosts that are tried last.
	asleep func(host int) bool
	jobs   []workload.Job
	// empty holds the room of each host with nothing on it.
	empty []cluster.Room
	// demands is nil unless some job has Needs, which lie apart to keep the queue small.
	demands []cluster.Demand
	// nodes is nil unless Rooms are pools. Packs says that a job may fit a pool, and yet not its hosts.
	nodes *nodes
	packs bool
	// trial is scratch space, as a room that is asked must be on the heap.
	trial cluster.Room
	// overdue is the reservation that no job may delay.
	overdue overdue
	history *history
	// arrivals numbers the jobs, by Index, in the order in which they came.
	arrivals []int32
	// While there is an index, Waiting has gaps, though never at its front, and Startable
	// holds only its first action. Only a [searcher] sees such a state.
	index *index
	gaps  int
	// roots is scratch space for searches.
	roots []match
}

// Host returns the host that one of Rooms is, or for a pool one of its hosts.
func (s *State) Host(room int) int {
	if s.first == nil {
		return room
	}
	return s.first[room]
}

// User returns who submitted the job with an Index, or "".
func (s *State) User(index int) string { return s.jobs[index].User }

// Needs returns what the job with an Index asks beyond its size, or nil.
func (s *State) Needs(index int) *cluster.Needs { return s.jobs[index].Needs }

// hold takes a job's size from a room, and its needs on some GPUs, or with a sign of -1 gives them back.
func (s *State) hold(room *cluster.Room, size *cluster.Resources, index int, on cluster.Devices, sign int64) {
	switch free := &room.Free; {
	case s.demands == nil:
		free[0], free[1], free[2], free[3] = free[0]-sign*size[0], free[1]-sign*size[1], free[2]-sign*size[2], free[3]-sign*size[3]
	case sign > 0:
		room.Take(&s.demands[index], on)
	default:
		room.Give(&s.demands[index], on)
	}
}

// WaitingJob is a job that has arrived and not started.
type WaitingJob struct {
	Size cluster.Resources
	// Deadline is zero if the job has none.
	Submit, Expected, Deadline time.Duration
	// Index is the job's place in [Problem.Jobs].
	Index int
}

func expected(j *workload.Job) time.Duration { return cmp.Or(j.Expected, j.Runtime) }

func waitingJob(jobs []workload.Job, index int) WaitingJob {
	j := &jobs[index]
	return WaitingJob{j.Size, j.Submit, expected(j), j.Deadline, index}
}

// noDeadline is later than any deadline.
const noDeadline = 280 * 365 * 24 * time.Hour

// latestStart is negative for a job that has no deadline.
func (j *WaitingJob) latestStart() time.Duration { return j.Deadline - j.Expected }

// RunningJob is a job that holds its resources.
type RunningJob struct {
	Size cluster.Resources
	GPUs cluster.Devices
	// End is when it is expected to end, which is in the past if it has overrun.
	End         time.Duration
	Host, Index int
}

// Past sums up the jobs that have arrived so far, recent ones counting most.
type Past struct {
	Arrived int
	// Crowded is what Arrived was when a job last found too little free, or 0.
	Crowded int
	// Latest is when the last job arrived.
	Latest time.Duration
	// Expected and Gap are the mean expected run time and time between arrivals, in seconds.
	Expected, Gap float64
	// Work is the mean of expected seconds times the share of the cluster, averaged
	// over its resources.
	Work float64

	// shortest and longest are of all expected run times so far.
	shortest, longest time.Duration
	// named says that some job has had a user.
	named bool
	// resolution divides every submit time and expected run time so far.
	resolution time.Duration
}

// pastArrivals is the span of the moving averages in [Past]. The built-in models were
// trained with it.
const pastArrivals = 64

func (s *State) noteArrival(j *WaitingJob) {
	past := &s.Past
	if past.Arrived > 0 {
		past.Gap += (float64(s.Now-past.Latest)/1e9 - past.Gap) / float64(min(past.Arrived, pastArrivals))
	}
	past.Arrived, past.Latest = past.Arrived+1, s.Now
	var share, resources float64
	for r, capacity := range &s.Capacity {
		if capacity <= 0 {
			continue
		}
		share, resources = share+float64(j.Size[r])/float64(capacity), resources+1
	}
	if !s.fitsFree(&j.Size) {
		past.Crowded = past.Arrived
	}
	weight, seconds := 1/float64(min(past.Arrived, pastArrivals)), float64(j.Expected)/1e9
	past.Expected += weight * (seconds - past.Expected)
	past.Work += weight * (seconds*share/max(resources, 1) - past.Work)
	past.shortest, past.longest = min(cmp.Or(past.shortest, j.Expected), j.Expected), max(past.longest, j.Expected)
	past.named = past.named || s.User(j.Index) != ""
	past.resolution = units.GCD(j.Submit, units.GCD(j.Expected, past.resolution))
}
