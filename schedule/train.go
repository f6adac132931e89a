package schedule

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/fault"
)

// TrainOptions limits a training.
type TrainOptions struct {
	// Policy is "best", the default, or "drltc".
	Policy string
	// Effort scales the number of episodes, where 1 is the default. The same effort
	// and seed give the same model on any number of cores.
	Effort float64
	// Time, if set, trains for that long instead.
	Time time.Duration
	Seed uint64
	// Progress, if set, is told now and then how much is done, from 0 to 1, and the
	// latest point of the learning curve.
	Progress func(done float64, latest CurvePoint)
}

// CurvePoint is how the model did on the held-back jobs at one stage of training.
type CurvePoint struct {
	// Phase is "imitation", "policy gradient" or "evolution".
	Phase    string `json:"phase"`
	Episodes int    `json:"episodes"`
	// Loss is the figure that the goal wants low, and Reward the mean reward of a job.
	Loss      float64 `json:"loss"`
	Reward    float64 `json:"reward"`
	Slowdown  float64 `json:"slowdown"`
	Postponed int     `json:"postponed"`
}

// Training is what [Train] found.
type Training struct {
	// Model is the one that did best on the held-back jobs.
	Model *Model
	Curve []CurvePoint
	// HeldBack is the problem with only the jobs that no update has seen.
	HeldBack *Problem
}

// leastTrainingJobs leaves ten jobs to validate on.
const leastTrainingJobs = 50

// Train learns a policy for a problem's goal from the first 80 % of its jobs, on all
// cores, and keeps the model that does best on the rest: for "best", the built-in
// one if none beats that. If ctx is cancelled it
// returns the best so far.
func Train(ctx context.Context, p *Problem, options TrainOptions) (Training, error) {
	options.Policy = cmp.Or(strings.ToLower(options.Policy), "best")
	learn := trainBest
	if options.Policy == "drltc" {
		learn = trainDRLTC
	} else if options.Policy != "best" {
		return Training{}, errNoModel(options.Policy)
	}
	if err := p.Validate(); err != nil {
		return Training{}, err
	}
	if len(p.Jobs) < leastTrainingJobs {
		return Training{}, fault.Inputf("training needs at least %d jobs, and there are %d", leastTrainingJobs, len(p.Jobs))
	}
	if err := (booking.Options{Effort: options.Effort, Time: options.Time}).Validate(); err != nil {
		return Training{}, err
	}
	options.Effort = cmp.Or(options.Effort, 1)
	train, heldBack := p.split()
	model, curve, err := learn(ctx, train, heldBack, options)
	if err != nil {
		return Training{}, err
	}
	model.Policy, model.Goal = options.Policy, cmp.Or(p.Goal, Slowdown)
	model.TrainedOn = TrainedOn{
		Jobs: len(train.Jobs), HeldBack: len(heldBack.Jobs), Capacity: p.capacityInWords(), Bounded: p.Bounded,
		MaxWait: p.MaxWait.Seconds(), Seed: options.Seed, Episodes: model.TrainedOn.Episodes, BuiltIn: model.TrainedOn.BuiltIn,
	}
	return Training{model, curve, heldBack}, nil
}

// split holds back the last fifth of the sets or, with few sets, of the jobs.
func (p *Problem) split() (train, heldBack *Problem) {
	train, heldBack = p.only(nil), p.only(nil)
	sets, seen := p.sets(), 0
	for set, jobs := range sets {
		for _, i := range jobs {
			to := train
			if len(sets) >= 5 && 5*set >= 4*len(sets) || len(sets) < 5 && 5*seen >= 4*len(p.Jobs) {
				to = heldBack
			}
			to.Jobs, seen = append(to.Jobs, p.Jobs[i]), seen+1
		}
	}
	return train, heldBack
}

func (p *Problem) capacityInWords() string {
	var total cluster.Resources
	for i := range p.Hosts {
		total = total.Add(p.Hosts[i].Size)
	}
	var words []string
	for i, amount := range total {
		if r := cluster.Resource(i); amount > 0 {
			words = append(words, r.String()+" "+r.Format(amount))
		}
	}
	return strings.Join(words, ", ")
}
