package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/plugin/process"
	"github.com/tonnage/tonnage/internal/timeline"
)

// stepsPerPoll is the decisions between looks at a context: microseconds each, unless a queue is long.
const stepsPerPoll = 1024

// Env runs the jobs of one set at a time, one decision a step. It is not safe for
// concurrent use.
type Env struct {
	problem *Problem
	sets    [][]int32
	queue   *Queue
	// ends is how each job ended. It is nil while training, which needs only the tally.
	ends  []End
	tally tally

	// arriving is in order of submission, and finishing has the job that ends first last.
	arriving  []int32
	finishing []run
	// recall is when a policy that waited is asked again, if that is still to come.
	recall time.Duration
	// pressure is the sum of 1 / run time over the jobs in the system, and lost what
	// has counted against the goal since the last step.
	pressure, lost float64
	err            error
}

type run struct {
	job           int
	start, finish time.Duration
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
func (e *Env) Reset(set int) *State { return e.begin(e.sets[set], nil) }

// begin starts any jobs, given in order of submission. The policy is nil for an agent that calls Step.
func (e *Env) begin(jobs []int32, policy Policy) *State {
	e.queue.reset()
	e.arriving, e.finishing, e.recall, e.tally, e.pressure, e.lost, e.err = jobs, e.finishing[:0], 0, tally{}, 0, 0, nil
	return e.nextDecision(true, policy)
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
	if a.Job < 0 && e.nextEvent() == timeline.Forever {
		a = q.Startable[0]
	}
	if a.Job < 0 {
		e.recall = cmp.Or(q.recall(policy), e.recall)
	} else if err := q.take(a); err != nil {
		return &q.State, 0, err
	}
	next = e.nextDecision(a.Job < 0, policy)
	reward, e.lost = -e.lost, 0
	return next, reward, e.err
}

func (e *Env) nextDecision(wait bool, policy Policy) *State {
	for ; !wait || e.advance(); wait = true {
		if e.queue.findStartable(policy) {
			return &e.queue.State
		}
	}
	e.queue.Startable = e.queue.Startable[:0]
	return nil
}

func (e *Env) nextEvent() time.Duration {
	q := e.queue
	at := cmp.Or(q.earlier(q.overdue.next, e.recall), timeline.Forever)
	if len(e.arriving) > 0 {
		at = min(at, e.problem.Jobs[e.arriving[0]].Submit)
	}
	if n := len(e.finishing); n > 0 {
		at = min(at, e.finishing[n-1].finish)
	}
	return at
}

// advance handles every event of the next instant, at which jobs end before others arrive.
func (e *Env) advance() bool {
	q, jobs, now := e.queue, e.problem.Jobs, e.nextEvent()
	if now > horizon {
		if now != timeline.Forever {
			e.err = fault.Inputf("the jobs would run past the year 250 of the clock")
		}
		return false
	}
	if q.Goal == Slowdown {
		e.lost += e.pressure * float64(now-q.Now)
	}
	q.Now = now
	for n := len(e.finishing) - 1; n >= 0 && e.finishing[n].finish == now; n-- {
		r := e.finishing[n]
		q.Release(r.job, r.start)
		e.finishing, e.pressure = e.finishing[:n], e.pressure-1/float64(jobs[r.job].Runtime)
	}
	for ; len(e.arriving) > 0 && jobs[e.arriving[0]].Submit == now; e.arriving = e.arriving[1:] {
		if job := int(e.arriving[0]); q.Submit(job) {
			e.pressure += 1 / float64(jobs[job].Runtime)
		}
	}
	return true
}

// settle notes a job's fate, which here is certain as soon as it starts.
func (e *Env) settle(job int, end End) {
	if end.Host != cluster.NoHost {
		at := sort.Search(len(e.finishing), func(i int) bool { return e.finishing[i].finish <= end.Finish })
		e.finishing = slices.Insert(e.finishing, at, run{job, end.Start, end.Finish})
	}
	missed := e.tally.missed
	if e.tally.add(&e.problem.Jobs[job], &end); e.queue.Goal == Deadlines {
		e.lost += float64(e.tally.missed - missed)
	}
	if e.ends != nil {
		e.ends[job] = end
	}
}

// Result checks and sums up the sets that have been run to their end.
func (e *Env) Result() (Result, error) { return e.problem.judge(e.sets, slices.Clone(e.ends)) }

// Run plays a policy through every set of a problem. It returns ctx's error if that
// is cancelled first.
func Run(ctx context.Context, p *Problem, policy Policy) (Result, error) {
	return runSets(ctx, p, policy, func([]int32) {})
}

func runSets(ctx context.Context, p *Problem, policy Policy, before func(jobs []int32)) (Result, error) {
	defer process.Close(policy)
	e, err := NewEnv(p)
	if err == nil {
		err = process.Start(policy)
	}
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
	for s, steps := e.begin(jobs, policy), 0; s != nil; steps++ {
		if steps%stepsPerPoll == 0 && ctx.Err() != nil {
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
