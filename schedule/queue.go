package schedule

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Queue is the job engine under [Env] and the simulator: it keeps the [State], rejects
// and drops jobs, holds reservations, and starts what a policy chooses. Its driver
// sets Now and says when jobs arrive and end. One policy serves it throughout.
// It is not safe for concurrent use.
type Queue struct {
	State
	problem *Problem
	settled func(job int, end End)
	// counted is 1 for each resource that the state sums, and total the sum.
	counted, total cluster.Resources
	// firstDrop is the earliest time after which a waiting job may have to be dropped.
	firstDrop time.Duration
	// indexFrom is the number of waiting jobs from which they are indexed.
	indexFrom int
	// Of the first scanned jobs in Waiting, only those in Startable may fit, as no room has
	// grown since. If started is among them, that job has left and Startable is not yet renumbered.
	scanned, started int
	// shrunk says that some of Startable may no longer fit where they did.
	shrunk bool
}

// NewQueue returns the empty queue of a valid problem. It calls settled with the index
// of each job that it starts, drops or rejects. Asleep, which may be nil, tells the
// hosts to try last.
func NewQueue(p *Problem, settled func(job int, end End), asleep func(host int) bool) *Queue {
	q := &Queue{State: State{asleep: asleep, empty: p.emptyRooms(), jobs: p.Jobs, history: new(history), arrivals: make([]int32, len(p.Jobs))}, indexFrom: indexedQueue, problem: p, settled: settled}
	q.Goal, q.Bounded, q.Grid, q.hosts = cmp.Or(p.Goal, Slowdown), p.Bounded, p.Grid, p.Hosts
	asked, hasNeeds := cluster.Resources{}, false
	for i := range p.Jobs {
		for r, size := range &p.Jobs[i].Size {
			asked[r] |= size
		}
		hasNeeds = hasNeeds || p.Jobs[i].Needs != nil
	}
	empty := q.empty
	if p.Spans() {
		q.poolSites(newNodes(p, asleep))
		empty, hasNeeds = q.nodes.empty, false
	}
	for i := 0; hasNeeds && i < len(p.Jobs); i++ {
		q.demands = append(q.demands, cluster.NewDemand(p.Jobs[i].Size, p.Jobs[i].Needs))
	}
	for h := range p.Hosts {
		for r, size := range p.Hosts[h].Size {
			if p.Hosts[h].Usable() && size > 0 && asked[r] > 0 {
				q.counted[r], q.total[r] = 1, q.total[r]+min(size, empty[h].Free[r])
			}
		}
	}
	q.countSurplus()
	q.reset()
	return q
}

func (q *Queue) countSurplus() {
	for _, h := range q.problem.Surplus {
		if q.surplus == nil {
			q.surplus = make([]int64, len(q.hosts))
		}
		room := h
		if q.nodes != nil {
			room = slices.IndexFunc(q.nodes.sites, func(hosts []int) bool { return slices.Contains(hosts, h) })
		}
		if room >= 0 {
			q.surplus[room] += q.problem.Hosts[h].Size[cluster.CPU]
		}
	}
}

// poolSites shows policies one host for each site.
func (q *Queue) poolSites(n *nodes) {
	q.nodes, q.packs, q.hosts, q.asleep = n, !n.onlyCores, n.pools, nil
	q.empty = (&Problem{Hosts: n.pools}).emptyRooms()
	for _, hosts := range n.sites {
		q.first = append(q.first, hosts[0])
	}
}

func (q *Queue) reset() {
	if q.nodes != nil {
		q.nodes.reset()
	}
	q.Now, q.Past, q.Capacity, q.Free, q.scanned = 0, Past{}, q.total, q.total, 0
	q.Rooms, q.Waiting, q.Running = q.Rooms[:0], q.Waiting[:0], q.Running[:0]
	q.index, q.gaps, q.history = nil, 0, &history{q.history.events[:0]}
	for h := range q.empty {
		q.Rooms = append(q.Rooms, q.empty[h].Clone())
	}
	q.firstDrop, q.overdue = horizon, overdue{job: -1, Reservation: Reservation{Host: cluster.NoHost}}
}

// SetRoom says what a host has left, where more than the queue's jobs run on it.
func (q *Queue) SetRoom(host int, room cluster.Room) {
	h, rooms := &q.problem.Hosts[host], q.Rooms
	if q.nodes != nil {
		rooms = q.nodes.rooms
		q.nodes.trim(&room)
	}
	if q.demands != nil || q.packs || !rooms[host].FitsSize(&room.Free) {
		q.scanned = 0
	}
	for r := range room.Free {
		if change := q.counted[r] * (room.Free[r] - rooms[host].Free[r]); h.Size[r] > 0 && h.Usable() {
			q.Capacity[r], q.Free[r] = q.Capacity[r]+change, q.Free[r]+change
		}
	}
	if q.nodes != nil {
		q.nodes.setRoom(host, &room, q.Rooms)
	}
	rooms[host], q.shrunk = room, true
}

// Submit queues a job that arrives now, or rejects it if no host could ever run it.
func (q *Queue) Submit(job int) (queued bool) {
	if reason := q.refusal(job); reason != "" {
		q.settled(job, End{Outcome: Rejected, Host: cluster.NoHost, Reason: reason})
		return false
	}
	j := waitingJob(q.jobs, job)
	q.arrivals[job] = int32(q.Past.Arrived)
	q.enter(len(q.Waiting), j)
	q.noteArrival(&j)
	return true
}

// Release frees the room of the job that started at a time, and has now finished.
func (q *Queue) Release(job int, start time.Duration) {
	q.release(job, start)
	q.record(job, jobFinished)
}

func (q *Queue) release(job int, start time.Duration) {
	end := start + expected(&q.problem.Jobs[job])
	i := sort.Search(len(q.Running), func(i int) bool { return q.Running[i].End >= end })
	for q.Running[i].Index != job {
		i++
	}
	r := &q.Running[i]
	q.hold(&q.Rooms[r.Host], &r.Size, job, r.GPUs, -1)
	q.addFree(&r.Size, +1)
	if q.nodes != nil {
		q.nodes.release(job)
	}
	q.Running, q.scanned = slices.Delete(q.Running, i, i+1), 0
}

// Requeue stops the running job that started at a time, and gives it its place in the queue again.
// It writes the time that the job is still expected to take to the problem, as its Expected.
func (q *Queue) Requeue(job int, start, left time.Duration) {
	q.release(job, start)
	q.jobs[job].Expected = left
	q.record(job, jobStopped)
	q.enter(q.position(job), waitingJob(q.jobs, job))
}

// Decide drops the jobs that are too late, and asks a policy once if any job can start.
// If the policy waits, recall is when to decide again though nothing has happened, or 0.
func (q *Queue) Decide(policy Policy) (started bool, recall time.Duration, err error) {
	if !q.findStartable(policy) {
		return false, q.overdue.next, nil
	}
	a, err := policy.Choose(&q.State)
	switch {
	case err != nil:
		return false, 0, err
	case a.Job < 0:
		return false, q.earlier(q.recall(policy), q.overdue.next), nil
	}
	err = q.take(a)
	return err == nil, 0, err
}

// recall returns when a policy that waits is asked again, or 0.
func (q *Queue) recall(policy Policy) (at time.Duration) {
	if r, ok := policy.(Recaller); ok {
		at = q.earlier(0, r.Recall(&q.State))
	}
	if q.Goal == Deadlines {
		lastCall := search{rank: func(least, most *WaitingJob, _ int) float64 {
			if most.Deadline-least.Expected <= q.Now {
				return never
			}
			return byLatestStart(least, most, cluster.NoHost)
		}}
		if a := q.find(lastCall); a.Job >= 0 {
			at = q.earlier(at, q.Waiting[a.Job].latestStart())
		}
	}
	return at
}

// earlier returns other if that is still to come and before at, where an at of 0 is never.
func (q *Queue) earlier(at, other time.Duration) time.Duration {
	if other > q.Now && other < cmp.Or(at, horizon) {
		return other
	}
	return at
}

func (q *Queue) watchDeadline(j *WaitingJob) {
	if q.Goal == Deadlines && j.Deadline > 0 {
		q.firstDrop = min(q.firstDrop, j.latestStart())
	}
}

// byLatestStart rules out the jobs that have no deadline.
func byLatestStart(least, most *WaitingJob, _ int) float64 {
	if least.Deadline == 0 || least.Deadline == noDeadline {
		return never
	}
	return float64(least.Deadline - most.Expected)
}

func (q *Queue) dropLate() {
	q.firstDrop, q.scanned = horizon, 0
	for {
		at := q.find(search{rank: byLatestStart, anywhere: true}).Job
		if at < 0 {
			return
		}
		j := q.Waiting[at]
		if q.Now <= j.latestStart() {
			q.watchDeadline(&j)
			return
		}
		q.leave(at)
		q.record(j.Index, jobDropped)
		q.settled(j.Index, End{Outcome: Missed, Host: cluster.NoHost})
	}
}

// findStartable does all that needs no policy, and reports whether that leaves a choice
// to one, which is nil if it is not known.
func (q *Queue) findStartable(policy Policy) bool {
	q.suit(policy)
	if q.Now > q.firstDrop {
		q.dropLate()
	}
	if q.problem.MaxWait > 0 {
		q.startOverdue()
	}
	if q.index == nil {
		q.listStartable()
	} else if a := q.find(search{rank: byAge}); a.Job >= 0 {
		q.Startable = append(q.Startable[:0], a)
	} else {
		q.Startable = q.Startable[:0]
	}
	return len(q.Startable) > 0
}

func (q *Queue) listStartable() {
	waiting, startable, reserved := q.Waiting, q.stillStartable(), &q.overdue.Reservation
	if len(q.Rooms) == 1 && q.demands == nil && !q.packs {
		if startable = appendFitting(startable, waiting, q.scanned, &q.Rooms[0]); reserved.Host == 0 {
			startable = slices.DeleteFunc(startable, func(a Action) bool { return q.delays(&waiting[a.Job], reserved) })
		}
	} else {
		for i := q.scanned; i < len(waiting); i++ {
			if host := q.Beside(i, nil); host != cluster.NoHost {
				startable = append(startable, Action{i, host})
			}
		}
	}
	q.Startable, q.scanned, q.started, q.shrunk = startable, len(waiting), len(waiting), q.asleep != nil
	if reserved.Host != cluster.NoHost {
		q.scanned = 0
	}
}

// stillStartable returns the actions for the scanned jobs, or has them all scanned again
// where that is quicker than going through most of them one by one.
func (q *Queue) stillStartable() []Action {
	kept := q.Startable[:0]
	switch {
	case q.scanned > 0 && !q.shrunk:
		return q.Startable
	case 2*len(q.Startable) > q.scanned:
		q.scanned = 0
		return kept
	}
	for _, a := range q.Startable {
		if a.Job == q.started {
			continue
		}
		if a.Job > q.started {
			a.Job--
		}
		if a.Host = q.Beside(a.Job, nil); a.Host != cluster.NoHost {
			kept = append(kept, a)
		}
	}
	return kept
}

// appendFitting is the innermost loop of a replay with a long queue on one pool.
func appendFitting(startable []Action, waiting []WaitingJob, from int, pool *cluster.Room) []Action {
	for i := from; i < len(waiting); i++ {
		if pool.FitsSize(&waiting[i].Size) {
			startable = append(startable, Action{i, 0})
		}
	}
	return startable
}

var errAction = errors.New("the action does not start a waiting job on a host where it may start now")

// take starts the job that a policy chose, if it may.
func (q *Queue) take(a Action) error {
	if a.Job >= len(q.Waiting) || a.Host < 0 || a.Host >= len(q.Rooms) || !q.mayStart(&q.Waiting[a.Job], a.Host) {
		return errAction
	}
	q.start(a)
	q.scanned, q.started, q.shrunk = max(q.scanned-1, 0), a.Job, true
	return nil
}

func (q *Queue) start(a Action) {
	j, room := q.Waiting[a.Job], &q.Rooms[a.Host]
	q.leave(a.Job)
	q.record(j.Index, jobStarted)
	r := RunningJob{Size: j.Size, End: q.Now + j.Expected, Host: a.Host, Index: j.Index}
	if q.demands != nil {
		r.GPUs = room.Pick(&q.demands[j.Index])
	}
	q.hold(room, &j.Size, j.Index, r.GPUs, +1)
	q.addFree(&j.Size, -1)
	q.Running = slices.Insert(q.Running, sort.Search(len(q.Running), func(i int) bool { return q.Running[i].End > r.End }), r)
	end := ranAt(&q.problem.Jobs[j.Index], a.Host, r.GPUs, q.Now)
	if q.nodes != nil {
		end.Parts = q.nodes.start(j.Index, a.Host)
		end.Host, end.GPUs = end.Parts[0].Host, end.Parts[0].GPUs
	}
	q.settled(j.Index, end)
}

func (q *Queue) addFree(size *cluster.Resources, sign int64) {
	for r := range size {
		q.Free[r] += sign * q.counted[r] * size[r]
	}
}
