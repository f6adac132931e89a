package schedule

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/plugin/registry"
)

// best is the policy "best". A model gives it a network, a rule for logs, or both.
type best struct {
	// model is nil for the built-in one of the state's goal.
	model   *Model
	scorer  scorer
	rule    logRule
	shifter shifter
	// starved is the last set in which the network kept a job too long.
	starved *history
}

const (
	// logSpread is the ratio of the longest expected run time to the shortest from which
	// jobs may be a log's. Real logs reach thousands, and DeepRM's sets 15.
	logSpread = 100
	// starving is a wait that the rule for logs would soon end, and the network might not.
	starving = 4 * day
)

// likeALog reports whether the jobs so far are for the rule for logs. Once they are, they stay so.
func (p *best) likeALog(s *State) bool {
	past := &s.Past
	if s.Now-s.Waiting[0].Submit > starving && past.longest/logSpread >= past.shortest {
		p.starved = s.history
	}
	return s.Goal == Slowdown && (s.Bounded || past.named || p.starved == s.history)
}

// part is the network, the rule, or the plan for carbon and cost.
type part interface {
	Policy
	Recaller
}

func (p *best) part(s *State) (part, error) {
	if s.Goal.Shifts() {
		return &p.shifter, nil
	}
	m := p.model
	if m == nil {
		var err error
		if m, err = builtInBest[s.Goal](); err != nil {
			return nil, err
		}
	}
	n, t := m.parts()
	if t != nil && (n == nil || p.likeALog(s)) {
		p.rule.terms = t
		return &p.rule, nil
	}
	p.scorer.network = n
	return &p.scorer, nil
}

// parts splits the weights of a valid model for best, which has the network's first. Either may be nil.
func (m *Model) parts() (n *network, t *terms) {
	if len(m.Weights) >= weightCount {
		n = (*network)(m.Weights)
	}
	if len(m.Weights) != weightCount {
		t = (*terms)(m.Weights[len(m.Weights)-termCount:])
	}
	return n, t
}

func (*best) searches() {}

func (p *best) Choose(s *State) (Action, error) {
	part, err := p.part(s)
	if err != nil {
		return Wait(), err
	}
	return part.Choose(s)
}

func (p *best) Recall(s *State) time.Duration {
	part, _ := p.part(s) // Choose came first, and did not fail.
	return part.Recall(s)
}

// shapeOf returns the Shape of a model with that many weights, or nil if none has.
func shapeOf(weights int) map[string]float64 {
	return map[int]map[string]float64{
		weightCount:             {"features": features, "hidden": hiddenUnits},
		termCount:               {"terms": termCount},
		weightCount + termCount: {"features": features, "hidden": hiddenUnits, "terms": termCount},
	}[weights]
}

func loadBest(m *Model) (Policy, error) {
	if shape := shapeOf(len(m.Weights)); shape == nil || !maps.Equal(m.Shape, shape) {
		return nil, fault.Inputf("the model does not have the shape of one for best: train it again")
	}
	// Larger terms could overflow, and leave the rule with no number to go by.
	const largestTerm = 1e6
	if _, t := m.parts(); t != nil && slices.ContainsFunc(t[:], func(term float32) bool { return max(term, -term) > largestTerm }) {
		return nil, fault.Inputf("the model has a term that no training gives: train it again")
	}
	return &best{model: m}, nil
}

var (
	slowdownNetwork, logTerms = builtInModel("best_slowdown.json"), builtInModel("best_logs.json")

	builtInBest = map[Goal]func() (*Model, error){
		Deadlines: builtInModel("best_deadlines.json"),
		Slowdown: sync.OnceValues(func() (*Model, error) {
			n, err := slowdownNetwork()
			t, other := logTerms()
			if err = cmp.Or(err, other); err != nil {
				return nil, err
			}
			return &Model{Policy: "best", Shape: shapeOf(weightCount + termCount), Weights: slices.Concat(n.Weights, t.Weights)}, nil
		}),
	}
)

func addBest(r *registry.Registry[Policy]) {
	addLearned(r, Description{Name: "best", Source: registry.Original, Summary: "learns run times from each user's past, starts short jobs first, and keeps room for them"},
		"tonnage train", func() (Policy, error) { return new(best), nil })
}
