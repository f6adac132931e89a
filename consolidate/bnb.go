package consolidate

import (
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate/internal/bnb"
	"github.com/tonnage/tonnage/forecast"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/plugin/registry"
)

const (
	bnbSource = `Ha, Kobayashi and Samejima, "A High-speed Scheduling Method of Virtual Machine Placement with Search Parameter Estimation"`
	// bnbMaxSteps bounds the work of a forecast when samples are very close together.
	bnbMaxSteps = 500
)

func addBnB(r *registry.Registry[Policy]) {
	usual := bnb.Conventional
	common := []registry.Setting{
		{Name: "horizon", Kind: registry.Duration, Default: fmt.Sprint(bnb.DefaultHorizon.Minutes(), "m"), Min: 300, Max: 4 * 3600, Help: "how far ahead the cost is forecast"},
		{Name: "move", Kind: registry.Number, Default: fmt.Sprint(bnb.DefaultMove), Max: 1e6, Help: "the cost of a move, as watts drawn for 5 minutes"},
	}
	r.Add(Description{
		Name: "bnb", Summary: "places a few VMs at a time by branch and bound on forecasts", Source: bnbSource,
		Settings: slices.Concat([]registry.Setting{
			{Name: "k", Kind: registry.Integer, Default: fmt.Sprint(usual.K), Min: 1, Max: 16, Help: "the VMs in a search"},
			{Name: "n", Kind: registry.Integer, Default: fmt.Sprint(usual.N), Min: 1, Max: 64, Help: "the hosts that they may move to"},
			{Name: "lambda", Kind: registry.Duration, Default: fmt.Sprint(usual.Lambda.Minutes(), "m"), Min: 60, Max: 24 * 3600, Help: "the time between searches, such as 10m"},
		}, common),
	}, func(v registry.Values, _ uint64) (Policy, error) {
		return newBnB(v, bnb.Setting{Lambda: v.Duration("lambda"), K: v.Int("k"), N: v.Int("n")}), nil
	})
	r.Add(Description{
		Name: "bnb-cf", Summary: "bnb, with k, n and lambda chosen by what did well on similar load", Source: bnbSource,
		Settings: slices.Concat([]registry.Setting{
			{Name: "ratings", Kind: registry.Path, Help: "a file from tonnage rate; without one it rates the past as it goes"},
			{Name: "neighbours", Kind: registry.Integer, Default: "10", Min: 1, Max: 1e6, Help: "how many of the most similar windows count"},
			{Name: "charge", Kind: registry.Number, Default: fmt.Sprint(bnb.DefaultCharge), Max: bnb.MaxCharge, Help: "joules charged for a search node, when there is no file"},
		}, common),
	}, newFilteredBnB)
}

// bnbPolicy feeds a controller with each VM's autoregressive forecast.
type bnbPolicy struct {
	controller bnb.Controller
	models     tracker[forecast.Model]
}

func newBnB(v registry.Values, setting bnb.Setting) *bnbPolicy {
	return &bnbPolicy{
		controller: bnb.Controller{Setting: setting, Horizon: v.Duration("horizon"), MoveWatts: v.Float("move")},
		models: tracker[forecast.Model]{
			create:  func(*cluster.Snapshot) forecast.Model { return forecast.NewAutoregressive() },
			observe: func(model forecast.Model, cpu, _ float64) { model.Observe(cpu) },
		},
	}
}

func newFilteredBnB(v registry.Values, _ uint64) (Policy, error) {
	p := newBnB(v, bnb.Conventional)
	c, path := &p.controller, v.Text("ratings")
	c.Neighbours = v.Int("neighbours")
	if path == "" {
		c.Learn(v.Float("charge"))
		return p, nil
	}
	ratings, err := bnb.Load(path)
	if err != nil {
		return nil, err
	}
	if ratings.Horizon != c.Horizon.Seconds() || ratings.Move != c.MoveWatts {
		return nil, fault.Inputf("%s was rated with horizon=%v:move=%g: give the policy the same, or rate again",
			path, time.Duration(ratings.Horizon*float64(time.Second)), ratings.Move)
	}
	if charge := v.Float("charge"); charge != bnb.DefaultCharge && charge != ratings.Charge {
		return nil, fault.Inputf("%s was rated with a charge of %g: leave charge out, or rate again with --charge", path, ratings.Charge)
	}
	c.Windows = ratings.Windows
	return p, nil
}

// Plan implements [Policy].
func (p *bnbPolicy) Plan(s *cluster.Snapshot) (cluster.Plan, error) {
	if !readable(s) {
		return cluster.Plan{}, s.Validate()
	}
	p.models.update(s, nil)
	moves := p.controller.Moves(s, func(vm, steps int) float64 {
		share := 1.0 // with nothing measured, the VM's size stands in
		if estimate := p.models.states[vm].Forecast(min(steps, bnbMaxSteps)); estimate.Samples > 0 {
			// A trend may run past what the VM has, but counts only as far as it has been seen to.
			share = max(0, min(estimate.Mean, max(1, newestShare(s.VMs[vm].History.CPU))))
		}
		return share * s.VMs[vm].MIPS()
	})
	return withPower(s, moves), nil
}

// Counters tells of the effort so far.
func (p *bnbPolicy) Counters() map[string]int64 {
	c := &p.controller
	counters := map[string]int64{"searches": c.Searches, "search_nodes": c.SearchNodes}
	if c.RatingNodes > 0 {
		counters["rating_nodes"] = c.RatingNodes
	}
	return counters
}
