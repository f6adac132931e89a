package schedule

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/fault"
)

// learner is a kind of policy that can be trained.
type learner struct {
	// train returns a model with its Shape, Weights and count of episodes.
	train func(ctx context.Context, train, heldBack *Problem, options TrainOptions) (*Model, []CurvePoint, error)
	load  func(*Model) (Policy, error)
}

func learners() map[string]learner {
	return map[string]learner{
		"best":  {trainScorer, loadScorer},
		"drltc": {trainDRLTC, loadDRLTC},
	}
}

func learnerOf(policy string) (learner, error) {
	l, ok := learners()[policy]
	if !ok {
		return l, fault.Inputf("the policy %q has no model; those that learn are %s", policy, strings.Join(slices.Sorted(maps.Keys(learners())), " and "))
	}
	return l, nil
}

const leastTrainingJobs = 50

// Train learns a policy for a problem's goal from the first 80 % of its jobs, on all
// cores, and keeps the model that does best on the rest. If ctx is cancelled it
// returns the best so far.
func Train(ctx context.Context, p *Problem, options TrainOptions) (Training, error) {
	options.Policy = cmp.Or(strings.ToLower(options.Policy), "best")
	learner, err := learnerOf(options.Policy)
	if err != nil {
		return Training{}, err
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
	model, curve, err := learner.train(ctx, train, heldBack, options)
	if err != nil {
		return Training{}, err
	}
	model.Policy, model.Goal = options.Policy, cmp.Or(p.Goal, Slowdown)
	model.TrainedOn = TrainedOn{
		Jobs: len(train.Jobs), HeldBack: len(heldBack.Jobs), Capacity: p.capacityInWords(), Bounded: p.Bounded,
		MaxWait: p.MaxWait.Seconds(), Seed: options.Seed, Episodes: model.TrainedOn.Episodes,
	}
	return Training{model, curve, heldBack}, nil
}

// split holds back the last fifth of the sets or, with few sets, of the jobs.
func (p *Problem) split() (train, heldBack *Problem) {
	train, heldBack = new(*p), new(*p)
	train.Jobs, heldBack.Jobs = nil, nil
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
