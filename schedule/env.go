package schedule

import (
	"context"
	"errors"
	"fmt"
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

// Env runs the jobs of one set at a time, one decision a step. It is not safe for
// concurrent use.
type Env struct {
	problem *Problem
	sets    [][]int32
	queue   *Queue
	// ends is how each job ended. It is nil while training, which needs only the tally.
	ends  []End
	tally tally

	kernel                   kernel.Kernel
	arriving                 []int32
	arrival, overdue, recall kernel.Timer
	idle                     []*run
	// pressure is the sum of 1 / run time over the jobs in the system, and lost what
	// has counted against the goal since the last step.
	pressure, lost float64
	err            error
}

// run is the timer of a running job.
type run struct {
	ends  kernel.Timer
	job   int
	start time.Duration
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
	e.queue = NewQueue(p, e.settle, nil)
	return e
}

// Sets returns how many independent sets the problem has.
func (e *Env) Sets() int { return len(e.sets) }

// Reset starts a set, counted from 0, on an empty cluster and runs to its first
// decision. It returns nil if there is none.
func (e *Env) Reset(set int) *State { return e.begin(e.sets[set]) }

// begin starts any jobs, given in order of submission.
func (e *Env) begin(jobs []int32) *State {
	e.queue.reset()
	e.kernel, e.arriving, e.tally, e.pressure, e.lost, e.err = kernel.Kernel{}, jobs, tally{}, 0, 0, nil
	e.arrival, e.overdue = kernel.Timer{Priority: atArrival, Fire: e.arrive}, kernel.Timer{Priority: atArrival, Fire: func() {}}
	if e.recall = e.overdue; len(jobs) > 0 {
		e.kernel.Set(&e.arrival, e.problem.Jobs[jobs[0]].Submit)
	}
	return e.nextDecision(true)
}

// Step takes an action and runs to the next decision. The state is nil once the set
// is over. The rewards of a set add up to minus its total slowdown or, under the
// goal Deadlines, to minus its missed jobs. Waiting when nothing is left to happen
// starts the oldest job that can.
func (e *Env) Step(a Action) (next *State, reward float64, err error) { return e.step(a, nil) }

func (e *Env) step(a Action, policy Policy) (next *State, reward float64, err error) {
	q := e.queue
	if len(q.Startable) == 0 {
		return nil, 0, errors.New("the set is over")
	}
	if _, _, more := e.kernel.Next(); a.Job < 0 && !more {
		a = q.Startable[0]
	}
	if a.Job >= 0 {
		if err := q.take(a); err != nil {
			return &q.State, 0, err
		}
	} else if at := q.recall(policy); at > 0 {
		e.kernel.Set(&e.recall, at)
	}
	next = e.nextDecision(a.Job < 0)
	reward, e.lost = -e.lost, 0
	return next, reward, e.err
}

func (e *Env) nextDecision(wait bool) *State {
	for q := e.queue; ; wait = true {
		if wait && !e.advance() {
			q.Startable = q.Startable[:0]
			return nil
		}
		found := q.findStartable()
		if q.overdue.next > 0 {
			e.kernel.Set(&e.overdue, q.overdue.next)
		} else if e.problem.MaxWait > 0 {
			e.kernel.Cancel(&e.overdue)
		}
		if found {
			return &q.State
		}
	}
}

// advance handles every event of the next instant.
func (e *Env) advance() bool {
	now, _, more := e.kernel.Next()
	if now > horizon {
		e.err = fault.Inputf("the jobs would run past the year 250 of the clock")
	}
	if !more || e.err != nil {
		return false
	}
	if e.queue.Goal == Slowdown {
		e.lost += e.pressure * float64(now-e.queue.Now)
	}
	e.queue.Now = now
	for at := now; more && at == now; at, _, more = e.kernel.Next() {
		e.kernel.Step()
	}
	return true
}

func (e *Env) arrive() {
	job := int(e.arriving[0])
	if e.arriving = e.arriving[1:]; len(e.arriving) > 0 {
		e.kernel.Set(&e.arrival, e.problem.Jobs[e.arriving[0]].Submit)
	}
	if e.queue.Submit(job) {
		e.pressure += 1 / float64(e.problem.Jobs[job].Runtime)
	}
}

// settle notes a job's fate, which here is certain as soon as it starts.
func (e *Env) settle(job int, end End) {
	if end.Host != cluster.NoHost {
		r := e.newRun()
		r.job, r.start = job, end.Start
		e.kernel.Set(&r.ends, end.Finish)
	}
	missed := e.tally.missed
	if e.tally.add(&e.problem.Jobs[job], &end); e.queue.Goal == Deadlines {
		e.lost += float64(e.tally.missed - missed)
	}
	if e.ends != nil {
		e.ends[job] = end
	}
}

func (e *Env) newRun() (r *run) {
	if n := len(e.idle) - 1; n >= 0 {
		r, e.idle = e.idle[n], e.idle[:n]
		return r
	}
	made := new(run)
	made.ends = kernel.Timer{Priority: atFinish, Fire: func() {
		e.queue.Release(made.job, made.start)
		e.pressure -= 1 / float64(e.problem.Jobs[made.job].Runtime)
		e.idle = append(e.idle, made)
	}}
	return made
}

// Result checks and sums up the sets that have been run to their end.
func (e *Env) Result() (Result, error) { return e.problem.judge(e.sets, slices.Clone(e.ends)) }

// Run plays a policy through every set of a problem. It returns ctx's error if that
// is cancelled first.
func Run(ctx context.Context, p *Problem, policy Policy) (Result, error) {
	return runSets(ctx, p, policy, func([]int32) {})
}

func runSets(ctx context.Context, p *Problem, policy Policy, before func(jobs []int32)) (Result, error) {
	e, err := NewEnv(p)
	if err != nil {
		return Result{}, err
	}
	for _, jobs := range e.sets {
		before(jobs)
		if err := e.play(ctx, jobs, policy); err != nil {
			return Result{}, err
		}
	}
	return p.judge(e.sets, e.ends)
}

func (e *Env) play(ctx context.Context, jobs []int32, policy Policy) error {
	for s, steps := e.begin(jobs), 0; s != nil; steps++ {
		if steps%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		action, err := policy.Choose(s)
		if err == nil {
			s, _, err = e.step(action, policy)
		}
		if err != nil {
			return fmt.Errorf("at %ss: %w", units.Seconds(e.queue.Now), err)
		}
	}
	return e.err
}
