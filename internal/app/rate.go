package app

import (
	"context"
	"fmt"
	"time"

	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/sim"
)

// RateOptions holds the load to rate on, and the settings of bnb-cf to rate for.
type RateOptions struct {
	Scenario
	Horizon time.Duration
	// Move is in watts, and Charge in joules a search node.
	Move, Charge float64
}

// Rate builds the ratings of bnb-cf. It runs the scenario under bnb's conventional
// setting, which gives each window its starting placement.
func Rate(ctx context.Context, o RateOptions, front Front) (*consolidate.Ratings, error) {
	s, err := o.load(ctx, front)
	if err != nil {
		return nil, err
	}
	ratings, err := interrupt.Await(ctx, func() (*consolidate.Ratings, error) {
		config, err := s.Config(fmt.Sprintf("bnb:horizon=%v:move=%g", o.Horizon, o.Move))
		if err != nil {
			return nil, err
		}
		ratings, err := consolidate.Rate(config.Policy, o.Charge)
		if err != nil {
			return nil, err
		}
		config.Progress = front.Progress("rating", 0, 1)
		result, err := sim.Run(ctx, config)
		if err != nil || result.Interrupted {
			return nil, err
		}
		if front.Warn(result.Warnings...); ratings.Windows() == 0 {
			return nil, fault.Inputf("the load is too short to rate: a window takes %v after the first round", o.Horizon)
		}
		return ratings, nil
	})
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%w; no ratings were saved", interrupt.Err)
	}
	return ratings, err
}
