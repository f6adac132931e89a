package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/app/replay"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/named"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/internal/plugin/process"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

// Scenario is a scenario file, and what to change in it.
type Scenario struct {
	Path string
	scenario.Options
}

func (s Scenario) inputs() []string { return named.InFile(s.Path, s.Set) }

func (s Scenario) load(ctx context.Context, front Front) (*scenario.Scenario, error) {
	// Like any reading, it is given up only when the wait for it is.
	loading, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	return interrupt.Await(ctx, func() (*scenario.Scenario, error) {
		if err := front.CheckOutputs(nil, s.inputs); err != nil {
			return nil, err
		}
		loaded, err := scenario.Load(loading, s.Path, s.Options)
		if err == nil {
			front.Warn(loaded.Warnings...)
		}
		return loaded, withMixUp(err, s.Path, scenarioFile.name)
	})
}

// SimulateOptions says what to simulate.
type SimulateOptions struct {
	Scenario
	// Policies is empty for the scenario's own and, in a comparison, the usual baselines.
	Policies []string
	// Vary is the kind of the policies, consolidation if it is empty, or else placement, jobs or admission.
	Vary string
	// Records keeps what saving the result, or its page, needs.
	Records bool
}

// Simulate runs a scenario under one policy.
func Simulate(ctx context.Context, o SimulateOptions, front Front) (*report.Run, error) {
	if len(o.Policies) > 1 {
		return nil, fault.Inputf("simulate takes one policy; for several, use tonnage compare")
	}
	s, err := o.load(ctx, front)
	if err != nil {
		return nil, err
	}
	policy := cmp.Or(cmp.Or(o.Policies...), s.Policy)
	runs, err := trial{s.Config, []string{policy}, o.Records, report.RunFiles, o.inputs}.run(ctx, front)
	if runs == nil {
		return nil, withOtherKind(err, o.Policies, func(d decider) string { return "give it with --set " + string(d.key) + "=" + policy })
	}
	return &runs[0], err
}

// Compare runs a scenario under several policies.
func Compare(ctx context.Context, o SimulateOptions, front Front) (*report.Comparison, error) {
	if i := slices.IndexFunc(otherDeciders, func(d decider) bool { return d.name == o.Vary }); i >= 0 {
		return o.compareAs(ctx, otherDeciders[i], front)
	}
	s, err := o.load(ctx, front)
	if err != nil {
		return nil, err
	}
	policies := o.Policies
	if len(policies) == 0 {
		if policies = []string{"none", "thr-mmt", "mad-mmt", "lr-mmt"}; s.Options().Goal != plan.Energy {
			policies = []string{"none", "best"}
		} else if !slices.Contains(policies, s.Policy) {
			policies = append(policies, s.Policy)
		}
	}
	if o.Vary == "" && slices.ContainsFunc(policies, isAgent) {
		if config, _ := s.Config("none"); len(config.Batch.Jobs) > 0 || config.Placement != nil {
			return nil, fault.Inputf("say what the agent decides: add --vary consolidation, --vary placement or --vary jobs")
		}
	}
	runs, err := trial{s.Config, policies, o.Records, report.RunFiles.ForEach(policies), o.inputs}.run(ctx, front)
	if runs == nil {
		return nil, withOtherKind(err, o.Policies, func(d decider) string { return "add --vary " + d.name })
	}
	return &report.Comparison{Runs: runs}, err
}

// ReplayOptions says which snapshot file's history to replay, and under which policies besides none.
type ReplayOptions struct {
	Snapshot string
	replay.Options
	Control  Control
	Policies []string
	// Price is that of a kWh, in any currency.
	Price   float64
	Records bool
}

// Replay finds what each policy would have saved on a cluster's own history.
func Replay(ctx context.Context, o ReplayOptions, front Front) (*report.Replay, error) {
	if o.Price < 0 || o.Price > 1e15 {
		return nil, fault.Inputf("--energy-price must be from 0 to 1e15")
	}
	controller, err := o.Control.options(watchOptions(plan.Energy), watchOptions)
	if err != nil {
		return nil, err
	}
	if len(o.Policies) == 0 {
		if o.Policies = []string{"best"}; controller.Goal == plan.Energy {
			o.Policies = append(o.Policies, "thr-mmt", "lr-mmt")
		}
	}
	s, err := readCluster(ctx, o.Snapshot, front)
	if err != nil {
		return nil, err
	}
	past, assumptions, err := replay.Config(s, o.Options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Snapshot, err)
	}
	under := func(policy string) (config sim.Config, err error) {
		config = past
		config.Seed, config.Controller = controller.Seed, &controller
		config.Policy, err = scenario.PolicyFor(controller.Goal, policy, controller.Seed)
		return config, err
	}
	others := slices.DeleteFunc(slices.Clone(o.Policies), func(spec string) bool { return strings.EqualFold(spec, "none") })
	policies := append([]string{"none"}, others...)
	runs, err := trial{under, policies, o.Records, report.RunFiles.ForEach(policies), nil}.run(ctx, front)
	if runs == nil {
		return nil, err
	}
	return new(report.NewReplay(runs, o.Price, assumptions)), err
}

// trial is one data centre under several policies, of which the first is the reference.
type trial struct {
	config   func(policy string) (sim.Config, error)
	policies []string
	records  bool
	results  report.Files
	inputs   func() []string
}

// configure finds a wrong policy or output before any time is spent on a run.
func (t trial) configure(front Front) (configs []sim.Config, err error) {
	for i, policy := range t.policies {
		config, err := t.config(policy)
		if err != nil {
			return nil, err
		}
		config.Records, config.Progress = t.records, front.Progress("simulating", i, len(t.policies))
		configs = append(configs, config)
	}
	if err := front.CheckOutputs(t.results, t.inputs); err != nil {
		return nil, err
	}
	var policies []any
	for _, config := range configs {
		policies = append(policies, config.Policy, config.Placement, config.Batch.Policy)
	}
	if err = process.Start(policies...); err != nil {
		process.Close(policies...)
	}
	return configs, err
}

// run simulates on all cores. After an interruption it returns the runs that have figures.
func (t trial) run(ctx context.Context, front Front) (runs []report.Run, err error) {
	configs, err := interrupt.Await(ctx, func() ([]sim.Config, error) { return t.configure(front) })
	if err != nil {
		return nil, err
	}
	all, absent := make([]report.Run, len(configs)), make([]string, len(configs))
	err = parallel.Each(len(configs), func(i int) (err error) {
		if i > 0 && ctx.Err() != nil {
			absent[i] = "not started"
			return nil
		}
		all[i].Policy = t.policies[i]
		all[i].Result, err = awaitBest(ctx, func() (sim.Result, error) { return sim.Run(ctx, configs[i]) })
		if errors.Is(err, interrupt.Err) && i > 0 {
			absent[i] = "cut off in a round"
			return nil
		} else if err != nil && !fault.IsInput(err) {
			return fmt.Errorf("%s: %w", t.policies[i], err)
		}
		return err
	})
	partial := fmt.Errorf("%w; the figures cover only the time simulated so far", interrupt.Err)
	for i, run := range all {
		switch absent[i] {
		case "":
			runs = append(runs, run)
		case absent[i-1]: // The first run is never absent.
			partial = fmt.Errorf("%w, %s", partial, t.policies[i])
		default:
			partial = fmt.Errorf("%w; %s: %s", partial, absent[i], t.policies[i])
		}
	}
	front.Warn(report.Warnings(runs)...)
	switch {
	case err != nil:
		return nil, err
	case len(runs) < len(all) || slices.ContainsFunc(runs, func(r report.Run) bool { return r.Interrupted }):
		return runs, partial
	}
	return runs, nil
}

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
