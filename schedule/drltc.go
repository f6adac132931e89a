package schedule

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/plugin/registry"
	"github.com/tonnage/tonnage/schedule/internal/neural"
)

// drltc picks a slot of its observation, or waits. The network gives each tile a score for
// starting its job and a vote for waiting; the votes add up to the score of waiting.
type drltc struct {
	observation
	net     *neural.Net
	weights []float32
	// probabilities has an entry for each slot, and a last one for waiting.
	probabilities []float64
	dOut          []float32
}

// voteWeight keeps the sum of a few votes on the scale of one score.
const voteWeight = 0.25

func newDRLTC(weights []float32, step time.Duration) *drltc {
	net := neural.New(neural.Shape{Channels: tileBlocks, Rows: tileRows, Columns: tileWidth}).
		Convolve(8, 2, 2, 2).Rectify().Pool(2, 1).
		Convolve(16, 2, 2, 1).Rectify().Pool(2, 1).
		Dense(2)
	return &drltc{observation: observation{step: step}, net: net, weights: weights}
}

func (d *drltc) model() *Model {
	shape := map[string]float64{"slots": imageSlots, "rows": tileRows, "width": tileWidth, "step": d.step.Seconds()}
	return &Model{Shape: shape, Weights: slices.Clone(d.weights)}
}

func loadDRLTC(m *Model) (Policy, error) {
	step := m.Shape["step"]
	d := newDRLTC(m.Weights, time.Duration(math.Round(step*1e9)))
	switch {
	case m.Shape["slots"] != imageSlots || m.Shape["rows"] != tileRows || m.Shape["width"] != tileWidth:
		return nil, fault.Inputf("the model's shape is wrong: drltc reads %d slots of %d rows and width %d; train it again", imageSlots, tileRows, tileWidth)
	case !(step >= 1e-9 && step <= horizon.Seconds()):
		return nil, fault.Inputf("the model's shape is wrong: its step must be above 0 and under 250 years; train it again")
	case len(m.Weights) != d.net.Weights():
		return nil, fault.Inputf("the model's shape is wrong: it has %d weights, and drltc needs %d; train it again", len(m.Weights), d.net.Weights())
	case slices.ContainsFunc(m.Weights, func(w float32) bool { return !(w > -1e6 && w < 1e6) }):
		return nil, fault.Inputf("the model has a weight beyond a million, which no training gives; train it again")
	}
	return d, nil
}

var builtInDRLTC = builtInModel("drltc_model.json")

func addDRLTC(r *registry.Registry[Policy]) {
	addLearned(r, Description{
		Name: "drltc", Summary: "a convolutional network reads an image of the pool and of the first jobs by deadline, and may wait",
		Source: `Karthik and Sekhar, "Resource scheduling approach in cloud Testing as a Service using deep reinforcement learning algorithms"`,
	}, "tonnage train --policy drltc", func() (Policy, error) {
		m, err := builtInDRLTC()
		if err != nil {
			return nil, err
		}
		return m.New()
	})
}

// Choose takes the likeliest choice.
func (d *drltc) Choose(s *State) (Action, error) {
	d.evaluate(s)
	return d.action(slices.Index(d.probabilities, slices.Max(d.probabilities))), nil
}

func (d *drltc) action(choice int) Action {
	if choice == len(d.slots) {
		return Wait()
	}
	return d.slots[choice].start
}

// evaluate sets the probabilities. It reports whether there is more than one choice, as only
// then does it run the network.
func (d *drltc) evaluate(s *State) bool {
	d.fill(s)
	n, choices := len(d.slots), 0
	d.probabilities = append(d.probabilities[:0], make([]float64, n+1)...)
	for i, slot := range d.slots {
		if !slot.masked() {
			d.probabilities[i], choices = 1, choices+1
		}
	}
	// On an idle cluster, with no arrival in sight, a wait could last for any time. And
	// with jobs out of sight that could start, it would hold up what it has not seen.
	if (len(s.Running) > 0 || len(d.upcoming) > 0) && len(s.Startable) <= imageSlots {
		d.probabilities[n], choices = 1, choices+1
	}
	if choices == 1 {
		return false
	}
	var scores [imageSlots + 1]float64
	out := d.net.Forward(d.weights, d.draw(s))
	for i := range n {
		scores[i] = float64(out[i])
		scores[n] += voteWeight * float64(out[n+i])
	}
	softmax(d.probabilities, scores[:])
	return true
}

// softmax turns the entries that are not 0 into probabilities, by their scores.
func softmax(probabilities, scores []float64) {
	top, sum := math.Inf(-1), 0.0
	for i, open := range probabilities {
		if open > 0 {
			top = max(top, scores[i])
		}
	}
	for i, open := range probabilities {
		if open > 0 {
			probabilities[i] = math.Exp(scores[i] - top)
			sum += probabilities[i]
		}
	}
	for i := range probabilities {
		probabilities[i] /= sum
	}
}

// addGradient adds the gradient of the logarithm of a choice's probability, as last evaluated.
func (d *drltc) addGradient(gradient []float32, choice int) {
	slope := func(i int) float32 {
		if i == choice {
			return float32(1 - d.probabilities[i])
		}
		return float32(-d.probabilities[i])
	}
	n := len(d.slots)
	d.dOut = neural.Zeros(d.dOut, 2*n)
	for i := range n {
		d.dOut[i], d.dOut[n+i] = slope(i), voteWeight*slope(n)
	}
	d.net.Backward(d.weights, gradient, d.dOut)
}

// RunForeseeing is [Run] with all jobs known beforehand, as in drltc's paper: it sees
// the jobs of a set by deadline, arrived or not. Any other policy runs as usual.
func RunForeseeing(ctx context.Context, p *Problem, policy Policy) (Result, error) {
	d, ok := policy.(*drltc)
	if !ok {
		return Run(ctx, p, policy)
	}
	defer func() { d.upcoming = nil }()
	return runSets(ctx, p, d, func(jobs []int32) { d.foresee(p, jobs) })
}
