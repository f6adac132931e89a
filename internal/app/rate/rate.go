// Package rate builds the ratings of bnb-cf from a scenario's load.
package rate

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/tonnage/tonnage/internal/bnb"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

// Options holds the costs to rate with: Move in watts, and Charge in joules a node.
type Options struct {
	Horizon      time.Duration
	Move, Charge float64
	Progress     func(done float64)
}

// Build runs the scenario under the conventional setting, which gives each window
// its starting placement, and rates the windows on all cores. It also returns
// the run's warnings.
func Build(ctx context.Context, s *scenario.Scenario, o Options) (bnb.Ratings, []string, error) {
	ratings := bnb.Ratings{Horizon: o.Horizon.Seconds(), Move: o.Move, Charge: o.Charge}
	if !(o.Charge >= 0 && o.Charge <= bnb.MaxCharge) {
		return ratings, nil, fault.Inputf("charge: %g is not from 0 to %g", o.Charge, bnb.MaxCharge)
	}
	config, err := s.Config(fmt.Sprintf("bnb:horizon=%v:move=%g", o.Horizon, o.Move))
	if err != nil {
		return ratings, nil, err
	}
	// Windows are large, so only a few wait at a time.
	var waiting []*bnb.Window
	flush := func() {
		rated := make([]bnb.Rated, len(waiting))
		_ = parallel.Each(len(waiting), func(i int) error { // no job fails
			rated[i], _ = waiting[i].Rate(o.Move, o.Charge)
			return nil
		})
		ratings.Windows, waiting = append(ratings.Windows, rated...), nil
	}
	config.Progress = o.Progress
	config.Policy.(interface{ Controller() *bnb.Controller }).Controller().OnWindow = func(w *bnb.Window) {
		if waiting = append(waiting, w); len(waiting) >= 2*runtime.GOMAXPROCS(0) {
			flush()
		}
	}
	result, err := sim.Run(ctx, config)
	if err != nil {
		return ratings, nil, err
	}
	if result.Interrupted {
		return ratings, nil, errors.New("interrupted; no ratings were saved")
	}
	if flush(); len(ratings.Windows) == 0 {
		err = fault.Inputf("the load is too short to rate: a window takes %v after the first round", o.Horizon)
	}
	return ratings, result.Warnings, err
}
