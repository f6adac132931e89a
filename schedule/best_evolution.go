package schedule

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tonnage/tonnage/internal/parallel"
)

// course says what an evolution starts from, and how it goes on.
type course struct {
	// steps holds the unit of each weight.
	start, steps []float64
	// In those units: the deviation of a perturbation, and Adam's first learning rate.
	// The decay is a share of each weight, and keeps weights from outgrowing the perturbations.
	noise, rate, decay float64
	// A generation tries some pairs of opposite changes, each pair on the same jobs: at least
	// trialJobs, so that one lucky set does not decide it, in episodes of at most episodeJobs.
	pairs, trialJobs, episodeJobs int
}

// evolution is natural evolution strategies: it tries small changes to the weights
// in mirrored pairs, and follows their weighted sum by Adam. It needs no gradient,
// so it can train the very policy that is played, waiting and all.
type evolution struct {
	course
	// The pairs take the datasets in turn.
	datasets                   []*dataset
	random                     *rand.Rand
	weights, average           []float64
	momentum, variance         []float64
	generation, episodesPlayed int
}

func newEvolution(c course, random *rand.Rand, problems ...*Problem) *evolution {
	e := &evolution{course: c, random: random, weights: slices.Clone(c.start), average: slices.Clone(c.start)}
	e.momentum, e.variance = make([]float64, len(c.start)), make([]float64, len(c.start))
	for _, p := range problems {
		e.datasets = append(e.datasets, newDataset(p))
	}
	return e
}

// result returns the mean of the recent weights, which is steadier than the last.
func (e *evolution) result() []float32 { return e.changed(e.average, e.average, 0) }

func (e *evolution) changed(weights, change []float64, scale float64) []float32 {
	sum := make([]float32, len(weights))
	for i := range sum {
		sum[i] = float32(weights[i] + scale*e.steps[i]*change[i])
	}
	return sum
}

// step runs one generation. Done, from 0 to 1, shrinks the steps towards the end.
func (e *evolution) step(ctx context.Context, done float64) error {
	pairs := e.pairs
	changes, episodes, gains := make([][]float64, pairs), make([][]episode, pairs), make([]float64, pairs)
	for i := range pairs {
		for range e.weights {
			changes[i] = append(changes[i], e.random.NormFloat64())
		}
		episodes[i] = e.datasets[i%len(e.datasets)].draw(e.random, e.trialJobs, e.episodeJobs)
		e.episodesPlayed += 2 * len(episodes[i])
	}
	err := parallel.Each(pairs, func(i int) error {
		data := e.datasets[i%len(e.datasets)]
		for _, sign := range [...]float64{1, -1} {
			did, err := data.play(ctx, e.changed(e.weights, changes[i], sign*e.noise), episodes[i])
			if err != nil {
				return err
			}
			gains[i] -= sign * (data.scaled(did.Loss) + did.penalty)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// One disastrous episode must not steer a whole generation.
	sizes := make([]float64, pairs)
	for i, gain := range gains {
		sizes[i] = math.Abs(gain)
	}
	slices.Sort(sizes)
	typical := sizes[pairs*7/10]
	e.generation++
	for j := range e.weights {
		var slope float64
		for i, gain := range gains {
			slope += min(max(gain/(typical+1e-30), -3), 3) * changes[i][j] / float64(pairs)
		}
		e.momentum[j] += 0.1 * (slope - e.momentum[j])
		e.variance[j] += max(0.01, 1/float64(e.generation)) * (slope*slope - e.variance[j])
		e.weights[j] += e.steps[j] * e.rate * (1 - 0.9*done) * (e.momentum[j]/(math.Sqrt(e.variance[j])+1e-9) - e.decay*e.weights[j])
		e.average[j] += max(0.03, 4/float64(e.generation+3)) * (e.weights[j] - e.average[j])
	}
	return nil
}
