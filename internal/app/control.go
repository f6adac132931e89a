package app

import (
	"cmp"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/plan"
)

// Control holds the controller's settings. What is empty or nil was not stated.
type Control struct {
	Goal                   plan.Goal
	Drain                  []string
	Policy                 string
	MaxMoves, MovesPerHour *int
	MinGain, Effort        *float64
	Cooldown               *time.Duration
	Seed                   uint64
}

// options lays the settings over the usual ones, or for another goal over that goal's defaults.
func (c Control) options(usual plan.Options, defaults func(plan.Goal) plan.Options) (plan.Options, error) {
	o := usual
	if c.Goal == "" && len(c.Drain) > 0 {
		c.Goal = plan.Repair
	}
	if c.Goal != "" && c.Goal != usual.Goal {
		o = defaults(c.Goal)
	}
	switch {
	case c.MaxMoves != nil && *c.MaxMoves < 0:
		return o, fault.Inputf("--max-moves cannot be negative; leave it out for any number")
	case c.MovesPerHour != nil && *c.MovesPerHour < 0:
		return o, fault.Inputf("--moves-per-hour cannot be negative; 0 means any number")
	case c.Policy != "" && c.Policy != "best" && o.Goal != plan.Energy:
		return o, fault.Inputf("--policy chooses how to consolidate, so it needs --goal energy")
	}
	o.Drain, o.Policy, o.Seed = c.Drain, cmp.Or(c.Policy, o.Policy), c.Seed
	o.MaxMoves, o.Cooldown = *cmp.Or(c.MaxMoves, &o.MaxMoves), *cmp.Or(c.Cooldown, &o.Cooldown)
	o.MinGain, o.Effort = *cmp.Or(c.MinGain, &o.MinGain), *cmp.Or(c.Effort, &o.Effort)
	o.MovesPerHour = *cmp.Or(c.MovesPerHour, &o.MovesPerHour)
	return o, nil
}

// watchOptions returns the defaults of watch, and so of a replay.
func watchOptions(goal plan.Goal) plan.Options { return withBudget(plan.LoopOptions(goal)) }

func withBudget(o plan.Options) plan.Options {
	o.MovesPerHour = plan.ByFleet
	return o
}

// settleOptions returns the defaults of a round that no other follows.
func settleOptions(goal plan.Goal) plan.Options {
	o := plan.DefaultOptions()
	o.Goal = goal
	return o
}
