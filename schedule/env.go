package schedule

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/kernel"
)

// At one instant, jobs end before others arrive.
const (
	atFinish uint8 = iota
	atArrival
)

// longQueue is the length from which it pays to close a gap in the queue from the
// front, though that gives up reusing its memory.
const longQueue = 64

// Env runs the jobs of one set at a time, one decision a step. It is not safe for
// concurrent use.
type Env struct {
	problem *Problem
	sets    [][]int32
	// ends is how each job ended. It is nil while training, which needs only the tally.
	ends  []End
	tally tally
	state State

	capacities []cluster.Resources
	kernel     kernel.Kernel
	arriving   []int32
	arrival    kernel.Timer
	overdue    kernel.Timer
	lastCall   kernel.Timer
	idle       []*run
	// watchLulls has the policy asked again when arrivals pause, at a multiple of
	// grain, which divides every time seen so far.
	watchLulls bool
	grain      time.Duration
	// reserved is the oldest job's reservation, if it has waited too long.
	reserved Reservation
	grace    grace
	// firstDrop is the earliest time after which a waiting job may have to be dropped.
	firstDrop time.Duration
	// pressure is the sum of 1 / run time over the jobs in the system, and lost what
	// has counted against the goal since the last step.
	pressure, lost float64
	err            error
}

// NewEnv returns the environment of a problem, which it does not change.
func NewEnv(p *Problem) (*Env, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	e := newEnv(p)
	e.sets, e.ends = p.sets(), make([]End, len(p.Jobs))
	return e, nil
}

func newEnv(p *Problem) *Env {
	e := &Env{problem: p}
	for i := range p.Hosts {
		capacity := p.Hosts[i].Capacity()
		e.capacities = append(e.capacities, capacity)
		for r, size := range p.Hosts[i].Size {
			e.state.Capacity[r] += min(size, capacity[r])
		}
	}
	var used [len(cluster.Resources{})]bool
	for i := range p.Jobs {
		for r, size := range p.Jobs[i].Size {
			used[r] = used[r] || size > 0 && e.state.Capacity[r] > 0
		}
	}
	for r := range used {
		if !used[r] {
			e.state.Capacity[r] = 0
		}
	}
	return e
}

// sets returns the jobs of each set in order of submission, and the sets in order of first mention.
func (p *Problem) sets() (sets [][]int32) {
	index, set := make(map[string]int), 0
	for i := range p.Jobs {
		if name := p.Jobs[i].Set; i == 0 || name != p.Jobs[i-1].Set {
			var known bool
			if set, known = index[name]; !known {
				set, index[name], sets = len(sets), len(sets), append(sets, nil)
			}
		}
		sets[set] = append(sets[set], int32(i))
	}
	for _, jobs := range sets {
		slices.SortFunc(jobs, func(a, b int32) int { return cmp.Or(cmp.Compare(p.Jobs[a].Submit, p.Jobs[b].Submit), int(a-b)) })
	}
	return sets
}

// Sets returns how many independent sets the problem has.
func (e *Env) Sets() int { return len(e.sets) }

// Reset starts a set, counted from 0, on an empty cluster and runs to its first
// decision. It returns nil if there is none.
func (e *Env) Reset(set int) *State { return e.begin(e.sets[set]) }

// begin starts any jobs, given in order of submission.
func (e *Env) begin(jobs []int32) *State {
	s := &e.state
	*s = State{
		Goal: cmp.Or(e.problem.Goal, Slowdown), Bounded: e.problem.Bounded, Capacity: s.Capacity, Free: s.Capacity,
		FreeOn: append(s.FreeOn[:0], e.capacities...), Waiting: s.Waiting[:0], Running: s.Running[:0], Startable: s.Startable[:0],
	}
	e.kernel, e.arriving, e.tally = kernel.Kernel{}, jobs, tally{}
	e.grace, e.grain = grace{job: -1}, 0
	e.firstDrop, e.pressure, e.lost, e.err = horizon, 0, 0, nil
	e.arrival, e.overdue = kernel.Timer{Priority: atArrival, Fire: e.arrive}, kernel.Timer{Priority: atArrival, Fire: func() {}}
	e.lastCall = e.overdue
	if len(jobs) > 0 {
		e.kernel.Set(&e.arrival, e.problem.Jobs[jobs[0]].Submit)
	}
	return e.nextDecision(true)
}

var errAction = errors.New("the action does not start a waiting job on a host where it may start now")

// Step takes an action and runs to the next decision. The state is nil once the set
// is over. The rewards of a set add up to minus its total slowdown or, under the
// goal Deadlines, to minus its missed jobs. Waiting when nothing is left to happen
// starts the oldest job that can.
func (e *Env) Step(a Action) (next *State, reward float64, err error) {
	s := &e.state
	if len(s.Startable) == 0 {
		return nil, 0, errors.New("the set is over")
	}
	if _, _, more := e.kernel.Next(); a.Job < 0 && !more {
		a = s.Startable[0]
	}
	if a.Job >= 0 {
		if !e.allows(a) {
			return s, 0, errAction
		}
		e.start(a)
	} else if s.Goal == Deadlines {
		e.setLastCall()
	} else if e.watchLulls {
		e.setLullCall()
	}
	next = e.nextDecision(a.Job < 0)
	reward, e.lost = -e.lost, 0
	return next, reward, e.err
}

func (e *Env) allows(a Action) bool {
	s := &e.state
	if a.Job >= len(s.Waiting) || a.Host < 0 || a.Host >= len(s.FreeOn) {
		return false
	}
	return fits(&s.Waiting[a.Job].Size, &s.FreeOn[a.Host]) && s.spares(a, &e.reserved)
}

func (e *Env) nextDecision(wait bool) *State {
	for ; ; wait = true {
		if wait && !e.advance() {
			e.state.Startable = e.state.Startable[:0]
			return nil
		}
		if e.findStartable(); len(e.state.Startable) > 0 {
			return &e.state
		}
	}
}

// advance handles every event of the next instant.
func (e *Env) advance() bool {
	s := &e.state
	now, _, more := e.kernel.Next()
	if now > horizon {
		e.err = fault.Inputf("the jobs would run past the year 250 of the clock")
	}
	if !more || e.err != nil {
		return false
	}
	if s.Goal == Slowdown {
		e.lost += e.pressure * float64(now-s.Now)
	}
	s.Now = now
	for at := now; more && at == now; at, _, more = e.kernel.Next() {
		e.kernel.Step()
	}
	if now > e.firstDrop {
		e.dropLate()
	}
	return true
}

func (e *Env) arrive() {
	s, index := &e.state, int(e.arriving[0])
	if e.arriving = e.arriving[1:]; len(e.arriving) > 0 {
		e.kernel.Set(&e.arrival, e.problem.Jobs[e.arriving[0]].Submit)
	}
	job := &e.problem.Jobs[index]
	if !slices.ContainsFunc(e.capacities, job.Size.Within) {
		e.end(index, End{Outcome: Rejected, Host: cluster.NoHost})
		return
	}
	j := WaitingJob{Size: job.Size, Submit: job.Submit, Expected: cmp.Or(job.Expected, job.Runtime), Deadline: job.Deadline, Index: index}
	s.Arrive(j)
	e.grain = units.GCD(j.Submit, units.GCD(j.Expected, e.grain))
	e.pressure += 1 / float64(job.Runtime)
	if s.Goal == Deadlines && j.Deadline > 0 {
		e.firstDrop = min(e.firstDrop, j.Deadline-j.Expected)
	}
}

func (e *Env) dropLate() {
	s := &e.state
	e.firstDrop = horizon
	s.Waiting = slices.DeleteFunc(s.Waiting, func(j WaitingJob) bool {
		switch {
		case j.Deadline == 0:
			return false
		case s.Now+j.Expected <= j.Deadline:
			e.firstDrop = min(e.firstDrop, j.Deadline-j.Expected)
			return false
		}
		e.end(j.Index, End{Outcome: Missed, Host: cluster.NoHost})
		return true
	})
}

func (e *Env) findStartable() {
	s := &e.state
	e.reserved.Host = cluster.NoHost
	if e.problem.MaxWait > 0 {
		e.startOverdue()
	}
	s.Startable = s.Startable[:0]
	if len(s.FreeOn) == 1 {
		s.findStartableInPool(&e.reserved)
		return
	}
	for i := range s.Waiting {
		if host := s.Beside(i, &e.reserved); host != cluster.NoHost {
			s.Startable = append(s.Startable, Action{i, host})
		}
	}
}

// findStartableInPool is the innermost loop of a replay with a long queue.
func (s *State) findStartableInPool(reserved *Reservation) {
	free, waiting, startable := s.FreeOn[0], s.Waiting, s.Startable
	for i := range waiting {
		if a := (Action{i, 0}); fits(&waiting[i].Size, &free) && s.spares(a, reserved) {
			startable = append(startable, a)
		}
	}
	s.Startable = startable
}
