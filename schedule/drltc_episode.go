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
func missPenalty(goal Goal) float64 {
	if goal == Deadlines {
		return 10
	}
	return 1
}

// stay is one job's part of the reward.
type stay struct {
	// It costs rate a nanosecond from submit until it leaves, and penalty at missedAt.
	submit, leaves, missedAt time.Duration
	rate, penalty            float64
}

// stays are the jobs of an episode.
type stays []stay

func staysOf(p *Problem, ends []End) (all stays) {
	for i, end := range ends {
		j := &p.Jobs[i]
		s := stay{submit: j.Submit, leaves: end.Finish, missedAt: max(j.Submit, j.Deadline-cmp.Or(j.Expected, j.Runtime)), rate: 1 / float64(j.Runtime)}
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
func (all stays) rewardFrom(t time.Duration) (reward float64) {
	for i := range all {
		s := &all[i]
		reward -= s.rate * float64(max(s.leaves-max(t, s.submit), 0))
		if t <= s.missedAt {
			reward -= s.penalty
		}
	}
	return reward
}

// apprentice plays a few jobs several times, and finds how to change the weights.
type apprentice struct {
	*drltc
	random    *rand.Rand
	imitating bool
	// times holds when each real choice was made, and slopes, one after another, the
	// gradients of the logarithms of their chances.
	times  []time.Duration
	slopes []float32
	// gradient is the result of a lesson.
	gradient []float32
}

const (
	// attempts is how often a lesson's jobs are played. The others are the baseline of each.
	attempts = 4
	// curiosity is how often imitation is told to wait. SJF never does, and a choice
	// that is never tried cannot be learned later.
	curiosity = 0.1
)

// Choose draws a choice by its chance, or copies SJF, and keeps its gradient.
func (a *apprentice) Choose(s *State) (Action, error) {
	if !a.weigh(s) {
		return a.action(slices.Index(a.chances, 1)), nil
	}
	draw, wait := a.random.Float64(), len(a.slots)
	if a.imitating {
		choice := a.shortest()
		if draw < curiosity && a.chances[wait] > 0 {
			choice = wait
		}
		a.addGradient(a.gradient, choice)
		return a.action(choice), nil
	}
	choice := wait
	for i, chance := range a.chances {
		if chance > 0 && draw >= 0 {
			choice, draw = i, draw-chance
		}
	}
	from := len(a.slopes)
	a.times, a.slopes = append(a.times, s.Now), append(a.slopes, make([]float32, len(a.weights))...)
	a.addGradient(a.slopes[from:], choice)
	return a.action(choice), nil
}

// shortest returns the slot that SJF would start.
func (a *apprentice) shortest() (choice int) {
	for i, slot := range a.slots {
		if !slot.masked() && slot.job.Expected < a.slots[choice].job.Expected {
			choice = i
		}
	}
	return choice
}

// study sets the gradient from a problem whose jobs are one set, in order of submission.
func (a *apprentice) study(ctx context.Context, p *Problem, foreseeing bool) error {
	a.gradient, a.times, a.slopes = neural.Zeros(a.gradient, len(a.weights)), a.times[:0], a.slopes[:0]
	e, jobs := newEnv(p), p.sets()[0]
	e.ends = make([]End, len(jobs))
	var outcomes [attempts]stays
	var choices [attempts]int
	for i := range attempts {
		if a.upcoming = nil; foreseeing {
			a.foresee(p, jobs)
		}
		if err := e.play(ctx, jobs, a); err != nil {
			return err
		}
		outcomes[i], choices[i] = staysOf(p, e.ends), len(a.times)
	}
	if !a.imitating {
		a.reinforce(&outcomes, &choices)
	}
	return nil
}

// reinforce weighs each choice by how much more reward followed it than followed the
// same instant in the other attempts. Attempt i made the choices before choices[i].
func (a *apprentice) reinforce(outcomes *[attempts]stays, choices *[attempts]int) {
	attempt, squares := 0, 0.0
	for c, t := range a.times {
		for c >= choices[attempt] {
			attempt++
		}
		advantage := 0.0
		for i, outcome := range outcomes {
			if reward := outcome.rewardFrom(t); i == attempt {
				advantage += reward
			} else {
				advantage -= reward / (attempts - 1)
			}
		}
		squares += advantage * advantage
		neural.AddScaled(a.gradient, float32(advantage), a.slopes[c*len(a.weights):])
	}
	// Without this, one jammed lesson would outweigh all the others.
	spread := float32(1 + math.Sqrt(squares/float64(max(len(a.times), 1))))
	for i := range a.gradient {
		a.gradient[i] /= spread
	}
}
