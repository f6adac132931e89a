package app

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/live/site"
	"github.com/tonnage/tonnage/internal/live/watch"
	"github.com/tonnage/tonnage/plan"
)

// WatchOptions says which cluster to watch. Nothing changes unless Apply.Act is set.
type WatchOptions struct {
	Source  Source
	Control Control
	// Plan and History are set from the source and Control, and so is an Every of zero.
	watch.Options
}

// Watch plans round after round. The end of ctx is its usual end, and no error.
func Watch(ctx context.Context, o WatchOptions, front Front) error {
	_, err := awaitBest(ctx, func() (any, error) { return nil, o.run(ctx, front) })
	if errors.Is(err, interrupt.Err) {
		o.Log.Info("stopped")
		return nil
	}
	return err
}

func (o WatchOptions) run(ctx context.Context, front Front) error {
	s, watched, hangUp, err := o.open(ctx, front)
	if err != nil {
		return err
	}
	defer hangUp()
	if err = watch.Run(ctx, watched, o.Options); err == nil && s.Simulation() != nil && !o.Once {
		r := s.Simulation().Result()
		o.Log.Info("simulated", "duration", r.Duration, "energy_kwh", r.EnergyKWh, "migrations", r.Migrations, "unserved_share", r.UnservedShare)
	}
	return err
}

// open completes the options, and returns the site with what of it the watch may use.
func (o *WatchOptions) open(ctx context.Context, front Front) (s *site.Site, watched driver.Source, hangUp func(), err error) {
	o.Source.Seed = o.Control.Seed
	if s, hangUp, err = o.Source.open(ctx, &o.Apply.State, front); err != nil {
		return nil, nil, nil, err
	}
	defaults := watchOptions
	if o.Once {
		defaults = func(goal plan.Goal) plan.Options { return withBudget(settleOptions(goal)) }
	}
	usual, every := defaults(plan.Balance), 5*time.Minute
	if simulation := s.Simulation(); simulation != nil {
		usual, every = simulation.Options, simulation.Interval()
		o.Apply.Parallel = cmp.Or(o.Apply.Parallel, math.MaxInt) // The scenario limits each host's.
	}
	o.Reload, o.Terms, o.Every, o.History, watched = s.Reload, s.Terms, cmp.Or(o.Every, every), s.History(), s
	if o.Plan, err = o.Control.options(usual, defaults); err == nil && o.Apply.Act {
		watched, err = s.Cluster(o.Plan.Goal == plan.Energy || o.Plan.Goal == plan.Pack)
	}
	if err != nil {
		hangUp()
		return nil, nil, nil, err
	}
	return s, watched, hangUp, nil
}
