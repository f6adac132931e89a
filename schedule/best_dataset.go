package schedule

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"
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
	policy best
}

// episode is jobs in order of submission.
type episode struct {
	jobs []int32
	// fairWait is how long the rule for logs may keep one of them, or 0 until that is known.
	fairWait time.Duration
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
func (c *dataset) draw(random *rand.Rand, jobs, longest int) (episodes []episode) {
	for jobs > 0 {
		set, _ := slices.BinarySearch(c.ends, 1+random.IntN(c.ends[len(c.ends)-1]))
		stretch := c.sets[set]
		if len(stretch) > longest {
			stretch = stretch[random.IntN(len(stretch)-longest+1):][:longest]
		}
		episodes, jobs = append(episodes, episode{jobs: stretch}), jobs-len(stretch)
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

// performance is how a model did on some episodes.
type performance struct {
	CurvePoint
	// scaledLoss is the mean of the episodes' scaled losses.
	scaledLoss float64
	// penalty is for waits past the limit. Without it a model learns to hoard large
	// jobs, which then fall due together and queue for days.
	penalty float64
}

// A longest wait a tenth past [Problem.MaxWait] counts like a fifth more slowdown.
const overduePenalty = 2

// fairWait allows about twice the longest wait of easy up to some days, and half as much again as easy's beyond that.
// It leaves a margin under the aim of twice easy's or five days.
func fairWait(underEasy time.Duration) time.Duration {
	const least, days = 20 * time.Hour, 112 * time.Hour
	return max(underEasy/100*145, min(underEasy/10*21, days), least)
}

func (c *dataset) play(ctx context.Context, weights []float32, episodes []episode) (performance, error) {
	p := <-c.workers
	defer func() { c.workers <- p }()
	p.policy.model = &Model{Weights: weights}
	var sum performance
	var jobs float64
	for i := range episodes {
		episode := &episodes[i]
		if len(weights) == termCount && episode.fairWait == 0 {
			if err := p.env.play(ctx, episode.jobs, rule(easy)); err != nil {
				return sum, err
			}
			episode.fairWait = fairWait(p.env.tally.longestWait)
		}
		if err := p.env.play(ctx, episode.jobs, &p.policy); err != nil {
			return sum, err
		}
		result, size := p.env.tally.result(), float64(len(episode.jobs))
		loss := p.env.problem.Loss(&result)
		sum.Loss, sum.Slowdown = sum.Loss+size*loss, sum.Slowdown+size*result.MeanSlowdown
		sum.scaledLoss += size * c.scaled(loss)
		if limit := p.env.problem.MaxWait; limit > 0 && c.goal != Deadlines {
			sum.penalty += size * overduePenalty * max(float64(p.env.tally.longestWait)/float64(limit)-1, 0)
		} else if episode.fairWait > 0 {
			sum.penalty += size * math.Log(max(float64(p.env.tally.longestWait)/float64(episode.fairWait), 1))
		}
		sum.Postponed, jobs = sum.Postponed+p.env.tally.postponed, jobs+size
	}
	sum.Loss, sum.Slowdown, sum.scaledLoss, sum.penalty = sum.Loss/jobs, sum.Slowdown/jobs, sum.scaledLoss/jobs, sum.penalty/jobs
	sum.Reward = -sum.Loss
	return sum, nil
}
