package schedule

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/tonnage/tonnage/internal/parallel"
)

const (
	// In units of weight: the deviation of a perturbation, and Adam's first learning rate.
	// The decay is a share of each weight, and keeps weights from outgrowing the perturbations.
	noiseScale, learningRate, weightDecay = 0.12, 0.16, 0.002
	// A trial plays about trialJobs, so that one lucky set does not decide it. An episode
	// has at most episodeJobs, the window on which RLScheduler scores HPC logs.
	trialJobs, episodeJobs = 500, 1024
	// pairs is how many directions a generation tries, each both ways on the same jobs.
	pairs = 64
	// A longest wait a tenth past the limit counts like a fifth more slowdown.
	overduePenalty = 2
	// generations is how many there are at effort 1.
	generations = 600
	// The model is validated so many times, on at most heldBackJobs, which keeps that to a
	// few percent of all the jobs played.
	validations, heldBackJobs = 24, 60_000
	// Validation episodes are longer, to show up a model that lets the queue grow.
	validationJobs, leastValidationJobs = 8 * episodeJobs, 12 * episodeJobs
)

// dataset is jobs to draw episodes from.
type dataset struct {
	goal Goal
	sets [][]int32
	// ends holds the running total of the sets' sizes.
	ends []int
	// workers holds an environment for each core.
	workers chan *worker
}

type worker struct {
	env    *Env
	scorer scorer
}

func newDataset(p *Problem) *dataset {
	c := &dataset{goal: p.Goal, sets: p.sets(), workers: make(chan *worker, runtime.GOMAXPROCS(0))}
	total := 0
	for _, jobs := range c.sets {
		total += len(jobs)
		c.ends = append(c.ends, total)
	}
	for range cap(c.workers) {
		c.workers <- &worker{env: newEnv(p)}
	}
	return c
}

// draw returns episodes of about some jobs in all: whole sets, or stretches of long ones.
func (c *dataset) draw(random *rand.Rand, jobs, longest int) (episodes [][]int32) {
	for jobs > 0 {
		set, _ := slices.BinarySearch(c.ends, 1+random.IntN(c.ends[len(c.ends)-1]))
		episode := c.sets[set]
		if len(episode) > longest {
			episode = episode[random.IntN(len(episode)-longest+1):][:longest]
		}
		episodes, jobs = append(episodes, episode), jobs-len(episode)
	}
	return episodes
}

// scaled makes losses comparable between episodes: slowdowns span orders of magnitude.
func (c *dataset) scaled(loss float64) float64 {
	if c.goal == Deadlines {
		return loss
	}
	return math.Log(max(loss, 1))
}

// performance is how a network did on some episodes.
type performance struct {
	CurvePoint
	// scaledLoss is the mean of the episodes' scaled losses.
	scaledLoss float64
	// penalty is for waits past the limit. Without it a model learns to hoard large
	// jobs, which then fall due together and queue for days.
	penalty float64
}

func (c *dataset) play(ctx context.Context, n *network, episodes [][]int32) (performance, error) {
	p := <-c.workers
	defer func() { c.workers <- p }()
	p.scorer.network = n
	var sum performance
	var jobs float64
	for _, episode := range episodes {
		if err := p.env.play(ctx, episode, &p.scorer); err != nil {
			return sum, err
		}
		result, size := p.env.tally.result(), float64(len(episode))
		loss := p.env.problem.Loss(&result)
		sum.Loss, sum.Slowdown = sum.Loss+size*loss, sum.Slowdown+size*result.MeanSlowdown
		sum.scaledLoss += size * c.scaled(loss)
		if limit := p.env.problem.MaxWait; limit > 0 && c.goal != Deadlines {
			sum.penalty += size * overduePenalty * max(float64(p.env.tally.longestWait)/float64(limit)-1, 0)
		}
		sum.Postponed, jobs = sum.Postponed+p.env.tally.postponed, jobs+size
	}
	sum.Loss, sum.Slowdown, sum.scaledLoss, sum.penalty = sum.Loss/jobs, sum.Slowdown/jobs, sum.scaledLoss/jobs, sum.penalty/jobs
	sum.Reward = -sum.Loss
	return sum, nil
}

// evolution is natural evolution strategies: it tries small changes to the weights
// in mirrored pairs, and follows their weighted sum by Adam. It needs no gradient,
// so it can train the very policy that is played, waiting and all.
type evolution struct {
	dataset                    *dataset
	random                     *rand.Rand
	weights, average           [weightCount]float64
	momentum, variance         [weightCount]float64
	generation, episodesPlayed int
}

func newEvolution(p *Problem, seed uint64) *evolution {
	e := &evolution{dataset: newDataset(p), random: rand.New(rand.NewPCG(seed, 0))}
	for i := features; i < weightCount; i++ {
		e.weights[i] = 0.2 * e.random.NormFloat64()
	}
	// It begins near shortest job first, willing to start anything.
	e.weights[fBias], e.weights[fLength], e.weights[fDelays] = 1.5, -0.5, -0.3
	e.average = e.weights
	return e
}

func networkOf(weights, change *[weightCount]float64, scale float64) *network {
	n := new(network)
	for i := range n {
		n[i] = float32(weights[i] + scale*change[i])
	}
	return n
}

// step runs one generation. Done, from 0 to 1, shrinks the steps towards the end.
func (e *evolution) step(ctx context.Context, done float64) error {
	var changes [pairs][weightCount]float64
	var episodes [pairs][][]int32
	var gains [pairs]float64
	for i := range pairs {
		for j := range weightCount {
			changes[i][j] = e.random.NormFloat64()
		}
		episodes[i] = e.dataset.draw(e.random, trialJobs, episodeJobs)
		e.episodesPlayed += 2 * len(episodes[i])
	}
	err := parallel.Each(pairs, func(i int) error {
		for _, sign := range [...]float64{1, -1} {
			did, err := e.dataset.play(ctx, networkOf(&e.weights, &changes[i], sign*noiseScale), episodes[i])
			if err != nil {
				return err
			}
			gains[i] -= sign * (e.dataset.scaled(did.Loss) + did.penalty)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// One disastrous episode must not steer a whole generation.
	sizes := gains
	for i, gain := range gains {
		sizes[i] = math.Abs(gain)
	}
	slices.Sort(sizes[:])
	typical := sizes[pairs*7/10]
	e.generation++
	for j := range weightCount {
		var slope float64
		for i, gain := range gains {
			slope += min(max(gain/(typical+1e-30), -3), 3) * changes[i][j] / pairs
		}
		e.momentum[j] += 0.1 * (slope - e.momentum[j])
		e.variance[j] += max(0.01, 1/float64(e.generation)) * (slope*slope - e.variance[j])
		e.weights[j] += learningRate * (1 - 0.9*done) * (e.momentum[j]/(math.Sqrt(e.variance[j])+1e-9) - weightDecay*e.weights[j])
		e.average[j] += max(0.03, 4/float64(e.generation+3)) * (e.weights[j] - e.average[j])
	}
	return nil
}

func trainScorer(ctx context.Context, train, heldBack *Problem, options TrainOptions) (*Model, []CurvePoint, error) {
	began, e, validation := time.Now(), newEvolution(train, options.Seed), newDataset(heldBack)
	episodes := validation.draw(e.random, min(len(heldBack.Jobs), heldBackJobs), validationJobs)
	// One short stretch ranks models by luck, so it is also played from many starts.
	episodes = append(episodes, validation.draw(e.random, leastValidationJobs-len(heldBack.Jobs), episodeJobs)...)
	if options.Time > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, options.Time)
		defer cancel()
	}
	var curve []CurvePoint
	var best *network
	least := math.Inf(1)
	validate := func() error {
		n := networkOf(&e.average, &e.average, 0)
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
	shape := map[string]float64{"features": features, "hidden": hiddenUnits}
	return &Model{Shape: shape, Weights: best[:], TrainedOn: TrainedOn{Episodes: e.episodesPlayed}}, curve, nil
}
