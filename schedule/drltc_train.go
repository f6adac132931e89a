package schedule

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/schedule/internal/neural"
)

const (
	// drltcUpdates is how many updates there are at effort 1. Each sums the gradients of
	// drltcBatch instances, of at most instanceJobs jobs, and the first instance foresees them.
	drltcUpdates = 400
	drltcBatch   = 8
	instanceJobs = 100
	// imitationShare is the part of the training that copies SJF, so that the
	// policy gradient starts from a policy that keeps queues short.
	imitationShare = 0.05
	// drltcRate is Adam's first learning rate, which falls to a tenth.
	drltcRate = 0.03
	// The model is tried drltcValidations times on the first drltcValidationJobs held-back jobs.
	drltcValidations    = 20
	drltcValidationJobs = 10_000
)

// trainer trains one drltc policy, whose weights its actors share.
type trainer struct {
	*drltc
	problem   *Problem
	dataset   *dataset
	random    *rand.Rand
	actors    [drltcBatch]actor
	adam      neural.Adam
	imitating bool
	updates   int
}

func newTrainer(p *Problem, seed uint64) *trainer {
	mean := 0.0
	for i := range p.Jobs {
		mean += float64(cmp.Or(p.Jobs[i].Expected, p.Jobs[i].Runtime)) / float64(len(p.Jobs))
	}
	a := &trainer{
		drltc: newDRLTC(nil, max(time.Duration(mean/meanRows), 1)), problem: p, dataset: newDataset(p),
		random: rand.New(rand.NewPCG(seed, 0)), imitating: true,
	}
	a.weights = a.net.Initial(a.random)
	for i := range a.actors {
		a.actors[i] = actor{drltc: newDRLTC(a.weights, a.step), random: rand.New(rand.NewPCG(seed, uint64(1+i)))}
	}
	return a
}

// instance draws a set, or a stretch of a long one.
func (a *trainer) instance() *Problem {
	jobs := a.dataset.draw(a.random, 1, episodeJobs)[0].jobs
	if len(jobs) > instanceJobs {
		jobs = jobs[a.random.IntN(len(jobs)-instanceJobs+1):][:instanceJobs]
	}
	return a.problem.only(jobs)
}

// only returns the problem with some of its jobs.
func (p *Problem) only(jobs []int32) *Problem {
	part := new(*p)
	part.Jobs = nil
	for _, i := range jobs {
		part.Jobs = append(part.Jobs, p.Jobs[i])
	}
	return part
}

// update sums the instances in a fixed order, so the number of cores does not matter.
func (a *trainer) update(ctx context.Context, done float64) error {
	var instances [drltcBatch]*Problem
	for i := range instances {
		instances[i], a.actors[i].imitating = a.instance(), a.imitating
	}
	err := parallel.Each(len(instances), func(i int) error { return a.actors[i].learn(ctx, instances[i], i == 0) })
	if err != nil {
		return err
	}
	sum := make([]float32, len(a.weights))
	for i := range a.actors {
		neural.AddScaled(sum, 1, a.actors[i].gradient)
	}
	a.adam.Climb(a.weights, sum, drltcRate*(1-0.9*done))
	a.updates++
	return nil
}

// validate plays the policy as it stands.
func (a *trainer) validate(ctx context.Context, validation *Problem) (CurvePoint, error) {
	r, err := Run(ctx, validation, a.drltc)
	point := CurvePoint{
		Phase: "policy gradient", Episodes: a.updates * drltcBatch * rollouts, Loss: validation.Loss(&r),
		Reward: sojournsOf(validation, r.Ends).rewardFrom(0) / float64(len(validation.Jobs)), Slowdown: r.MeanSlowdown, Postponed: r.Postponed,
	}
	if a.imitating {
		point.Phase = "imitation"
	}
	return point, err
}

func trainDRLTC(ctx context.Context, train, heldBack *Problem, options TrainOptions) (*Model, []CurvePoint, error) {
	began, a, validation := time.Now(), newTrainer(train, options.Seed), *heldBack
	validation.Jobs = validation.Jobs[:min(len(validation.Jobs), drltcValidationJobs)]
	var curve []CurvePoint
	var best *Model
	least, checked := math.Inf(1), 0.0
	for done := 0.0; ; {
		over := done >= 1 || ctx.Err() != nil
		if over || a.updates == 0 || done-checked >= 1.0/drltcValidations {
			// This runs even once ctx is cancelled, so that the latest weights get their chance.
			point, err := a.validate(context.WithoutCancel(ctx), &validation)
			if err != nil {
				return nil, nil, err
			}
			if curve, checked = append(curve, point), done; point.Loss <= least {
				best, least = a.model(), point.Loss
			}
			best.TrainedOn.Episodes = point.Episodes
		}
		if options.Progress != nil {
			options.Progress(min(done, 1), curve[len(curve)-1])
		}
		if over {
			return best, curve, nil
		}
		if a.imitating && done >= imitationShare {
			a.imitating, a.adam = false, neural.Adam{}
		}
		if err := a.update(ctx, done); err != nil && ctx.Err() == nil {
			return nil, nil, err
		}
		if done = float64(a.updates) / (drltcUpdates * options.Effort); options.Time > 0 {
			done = float64(time.Since(began)) / float64(options.Time)
		}
	}
}
