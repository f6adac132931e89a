package schedule

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tonnage/tonnage/workload"
)

const (
	// generations is how many there are at effort 1.
	generations = 600
	// The model is validated so many times, on at most heldBackJobs, which keeps that to a
	// few percent of all the jobs played.
	validations, heldBackJobs = 24, 60_000
	// An episode for the network has at most episodeJobs, the window on which RLScheduler scores HPC logs.
	episodeJobs = 1024
	// Validation episodes are longer, to show up a model that lets the queue grow.
	validationJobs, leastValidationJobs = 8 * episodeJobs, 12 * episodeJobs
)

// networkCourse begins near shortest job first, willing to start anything.
func networkCourse(random *rand.Rand) course {
	c := course{
		start: make([]float64, weightCount), steps: slices.Repeat([]float64{1}, weightCount),
		noise: 0.12, rate: 0.16, decay: 0.002, pairs: 64, trialJobs: 500, episodeJobs: episodeJobs,
	}
	for i := features; i < weightCount; i++ {
		c.start[i] = 0.2 * random.NormFloat64()
	}
	c.start[fBias], c.start[fLength], c.start[fDelays] = 1.5, -0.5, -0.3
	return c
}

// ruleCourse refines the terms of a rule for logs. Its episodes span months, in which users show their habits and queues build up.
func ruleCourse(from *terms) course {
	c := course{noise: 0.12, rate: 0.05, pairs: 8, trialJobs: 1, episodeJobs: validationJobs}
	for i := range from {
		c.start, c.steps = append(c.start, float64(from[i])), append(c.steps, float64(termSteps[i]))
	}
	return c
}

func trainBest(ctx context.Context, train, heldBack *Problem, options TrainOptions) (*Model, []CurvePoint, error) {
	builtIn, err := builtInBest[cmp.Or(train.Goal, Slowdown)]()
	if err != nil {
		return nil, nil, err
	}
	random := rand.New(rand.NewPCG(options.Seed, 0))
	c := networkCourse(random)
	if _, t := builtIn.parts(); t != nil && (train.Bounded || slices.ContainsFunc(train.Jobs, func(j workload.Job) bool { return j.User != "" })) {
		c = ruleCourse(t)
	}
	e := newEvolution(c, random, train)
	weights, curve, err := e.runAndValidate(ctx, heldBack, options)
	if err != nil {
		return nil, nil, err
	}
	// This runs even after Ctrl-C, as it keeps a promise.
	var losses [2]float64
	for i, w := range [...][]float32{weights, builtIn.Weights} {
		result, err := Run(context.WithoutCancel(ctx), heldBack, &best{model: &Model{Weights: w}})
		if err != nil {
			return nil, nil, err
		}
		losses[i] = heldBack.Loss(&result)
	}
	on := TrainedOn{Episodes: e.episodesPlayed, BuiltIn: losses[1] <= losses[0]}
	if on.BuiltIn {
		weights = slices.Clone(builtIn.Weights)
	}
	return &Model{Shape: shapeOf(len(weights)), Weights: weights, TrainedOn: on}, curve, nil
}

// runAndValidate returns the weights that did best on stretches of the held-back jobs.
func (e *evolution) runAndValidate(ctx context.Context, heldBack *Problem, options TrainOptions) (best []float32, curve []CurvePoint, err error) {
	began, validation := time.Now(), newDataset(heldBack)
	episodes := validation.draw(e.random, min(len(heldBack.Jobs), heldBackJobs), validationJobs)
	// One short stretch ranks models by luck, so it is also played from many starts.
	episodes = append(episodes, validation.draw(e.random, leastValidationJobs-len(heldBack.Jobs), episodeJobs)...)
	if options.Time > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, options.Time)
		defer cancel()
	}
	least := math.Inf(1)
	validate := func() error {
		n := e.result()
		// This runs even after Ctrl-C, so that the latest model gets its chance.
		did, err := validation.play(context.WithoutCancel(ctx), n, episodes)
		did.Phase, did.Episodes = "evolution", e.episodesPlayed
		curve = append(curve, did.CurvePoint)
		if score := did.scaledLoss + did.penalty; score <= least {
			best, least = n, score
		}
		return err
	}
	for done := 0.0; done < 1 && ctx.Err() == nil; {
		if done*validations >= float64(len(curve)) {
			if err := validate(); err != nil {
				return nil, nil, err
			}
		}
		if err := e.step(ctx, done); err != nil && ctx.Err() == nil {
			return nil, nil, err
		}
		if done = float64(e.generation) / (generations * options.Effort); options.Time > 0 {
			done = float64(time.Since(began)) / float64(options.Time)
		}
		if options.Progress != nil {
			options.Progress(min(done, 1), curve[len(curve)-1])
		}
	}
	if err := validate(); err != nil {
		return nil, nil, err
	}
	return best, curve, nil
}
