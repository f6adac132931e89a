package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/plugin/registry"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/sim"
)

// A decider is a kind of policy that a scenario has besides consolidation.
type decider struct {
	key scenario.Decider
	// name is the value of --vary, and function what a user's file defines.
	name, function string
	baselines      []string
	known          func() []registry.Description
}

var otherDeciders = []decider{
	{scenario.Jobs, "jobs", "pick", []string{"fcfs", "easy", "sjf", "best"}, schedule.Policies},
	{scenario.Placement, "placement", "place", []string{"fcfs", "best-fit", "best"}, place.Policies},
	{scenario.Admission, "admission", "admit", []string{"fcfs", "best"}, admit.Policies},
}

func (o SimulateOptions) compareAs(ctx context.Context, d decider, front Front) (*report.Comparison, error) {
	policies := o.Policies
	if len(policies) == 0 {
		policies = d.baselines
	}
	under, err := interrupt.Await(ctx, func() (func(string) (sim.Config, error), error) {
		if err := front.CheckOutputs(nil, o.inputs); err != nil {
			return nil, err
		}
		under, warnings, err := scenario.Vary(ctx, o.Path, o.Options, d.key)
		front.Warn(warnings...)
		return under, withMixUp(err, o.Path, scenarioFile.name)
	})
	if err != nil {
		return nil, err
	}
	var goal schedule.Goal
	runs, err := trial{func(policy string) (sim.Config, error) {
		config, err := under(policy)
		goal = config.Batch.Goal
		return config, err
	}, policies, o.Records, report.RunFiles.ForEach(policies), o.inputs}.run(ctx, front)
	if runs == nil {
		return nil, err
	}
	return &report.Comparison{Runs: runs, Varied: d.name, Goal: goal}, err
}

func isAgent(policy string) bool { return policyName(policy) == "agent" }

// withOtherKind says what to do about a policy that was taken for one of consolidation, and is not.
func withOtherKind(err error, policies []string, remedy func(decider) string) error {
	if !fault.IsInput(err) {
		return err
	}
	for _, policy := range policies {
		named := func(d registry.Description) bool { return d.Name == policyName(policy) }
		var ways []string
		for _, d := range otherDeciders {
			if !slices.ContainsFunc(consolidate.Policies(), named) && slices.ContainsFunc(d.known(), named) {
				ways = append(ways, "for "+d.name+", "+remedy(d))
			}
		}
		if len(ways) > 0 {
			return fault.Inputf("%s is no consolidation policy; %s", policy, strings.Join(ways, "; "))
		}
	}
	if strings.Contains(err.Error(), "no function consolidate") {
		for _, d := range otherDeciders {
			err = fmt.Errorf("%w\nif it defines %s, %s", err, d.function, remedy(d))
		}
	}
	return err
}
