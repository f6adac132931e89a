package schedule

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/schedule/internal/neural"
)

// missPenalty returns what a missed deadline takes from the reward, in units of slowdown.
// Where misses are the goal, one must outweigh the wait that dropping a job saves.
func missPenalty(goal Goal) float64 {
	if goal == Deadlines {
		return 10
	}
	return 1
}

// sojourn is one job's part of the reward.
type sojourn struct {
	// It costs rate a nanosecond from submit until it leaves, and penalty at missedAt.
	submit, leaves, missedAt time.Duration
	rate, penalty            float64
}

// sojourns are the jobs of an episode.
type sojourns []sojourn

func sojournsOf(p *Problem, ends []End) (all sojourns) {
	for i, end := range ends {
		j := &p.Jobs[i]
		s := sojourn{submit: j.Submit, leaves: end.Finish, missedAt: max(j.Submit, j.Deadline-cmp.Or(j.Expected, j.Runtime)), rate: 1 / float64(j.Runtime)}
		if p.Bounded {
			s.rate = min(s.rate, 1/float64(ShortestRun))
		}
		if end.Outcome == Missed || j.Deadline > 0 && end.Finish > j.Deadline {
			s.penalty = missPenalty(p.Goal)
		}
		if end.Outcome == Missed {
			s.leaves = s.missedAt
		} else if end.Host == cluster.NoHost {
			continue
		}
		all = append(all, s)
	}
	return all
}

// rewardFrom returns the sum of the rewards from a time on: minus 1 / run time for
// each job in the system, all the while, less the penalties.
func (all sojourns) rewardFrom(t time.Duration) (reward float64) {
	for i := range all {
		s := &all[i]
		reward -= s.rate * float64(max(s.leaves-max(t, s.submit), 0))
		if t <= s.missedAt {
			reward -= s.penalty
		}
	}
	return reward
}

// actor plays a few jobs several times, and finds how to change the weights.
type actor struct {
	*drltc
	random    *rand.Rand
	imitating bool
	// times holds when each real choice was made, and logGradients, one after another, the
	// gradients of the logarithms of their probabilities.
	times        []time.Duration
	logGradients []float32
	// gradient is the result of an instance.
	gradient []float32
}

const (
	// rollouts is how often an instance's jobs are played. The others are the baseline of each.
	rollouts = 4
	// exploration is how often imitation is told to wait. SJF never does, and a choice
	// that is never tried cannot be learned later.
	exploration = 0.1
)

// Choose draws a choice by its probability, or copies SJF, and keeps its gradient.
func (a *actor) Choose(s *State) (Action, error) {
	if !a.evaluate(s) {
		return a.action(slices.Index(a.probabilities, 1)), nil
	}
	draw, wait := a.random.Float64(), len(a.slots)
	if a.imitating {
		choice := a.shortest()
		if draw < exploration && a.probabilities[wait] > 0 {
			choice = wait
		}
		a.addGradient(a.gradient, choice)
		return a.action(choice), nil
	}
	choice := wait
	for i, probability := range a.probabilities {
		if probability > 0 && draw >= 0 {
			choice, draw = i, draw-probability
		}
	}
	from := len(a.logGradients)
	a.times, a.logGradients = append(a.times, s.Now), append(a.logGradients, make([]float32, len(a.weights))...)
	a.addGradient(a.logGradients[from:], choice)
	return a.action(choice), nil
}

// shortest returns the slot that SJF would start.
func (a *actor) shortest() (choice int) {
	for i, slot := range a.slots {
		if !slot.masked() && slot.job.Expected < a.slots[choice].job.Expected {
			choice = i
		}
	}
	return choice
}

// learn sets the gradient from a problem whose jobs are one set, in order of submission.
func (a *actor) learn(ctx context.Context, p *Problem, foreseeing bool) error {
	a.gradient, a.times, a.logGradients = neural.Zeros(a.gradient, len(a.weights)), a.times[:0], a.logGradients[:0]
	e, jobs := newEnv(p), p.sets()[0]
	e.ends = make([]End, len(jobs))
	var outcomes [rollouts]sojourns
	var choices [rollouts]int
	for i := range rollouts {
		if a.upcoming = nil; foreseeing {
			a.foresee(p, jobs)
		}
		if err := e.play(ctx, jobs, a); err != nil {
			return err
		}
		outcomes[i], choices[i] = sojournsOf(p, e.ends), len(a.times)
	}
	if !a.imitating {
		a.reinforce(&outcomes, &choices)
	}
	return nil
}

// reinforce weighs each choice by how much more reward followed it than followed the
// same instant in the other rollouts. Rollout i made the choices before choices[i].
func (a *actor) reinforce(outcomes *[rollouts]sojourns, choices *[rollouts]int) {
	rollout, squares := 0, 0.0
	for c, t := range a.times {
		for c >= choices[rollout] {
			rollout++
		}
		advantage := 0.0
		for i, outcome := range outcomes {
			if reward := outcome.rewardFrom(t); i == rollout {
				advantage += reward
			} else {
				advantage -= reward / (rollouts - 1)
			}
		}
		squares += advantage * advantage
		neural.AddScaled(a.gradient, float32(advantage), a.logGradients[c*len(a.weights):])
	}
	// Without this, one jammed instance would outweigh all the others.
	spread := float32(1 + math.Sqrt(squares/float64(max(len(a.times), 1))))
	for i := range a.gradient {
		a.gradient[i] /= spread
	}
}
