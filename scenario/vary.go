package scenario

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/sim"
)

// A Decider is the key of one of a scenario's policies.
type Decider string

// The deciders that [Vary] takes. [Scenario.Config] varies consolidation.
const (
	Placement Decider = "placement"
	Jobs      Decider = "jobs.policy"
	Admission Decider = "reservations.policy"
)

// Vary is [Load] for runs that differ in one decider's policy. Each call of under, from one goroutine, returns a run
// with that policy in place of the file's. It is the caller's own, so it may be a program, and its paths start from the working folder.
func Vary(ctx context.Context, path string, options Options, varied Decider) (under func(policy string) (sim.Config, error), warnings []string, err error) {
	doc, err := yamlfile.Read(path)
	if err != nil {
		return nil, nil, err
	}
	l, err := read(ctx, doc, filepath.Dir(path), options, varied)
	switch {
	case err != nil:
	case varied == Jobs && l.file.Jobs == nil:
		err = fault.Inputf("the scenario has no jobs to schedule")
	case varied == Admission && l.file.Reservations == nil:
		err = fault.Inputf("the scenario has no reservations to admit")
	case varied != Admission:
		err = l.addReservations(ctx, &l.scenario.config)
	}
	if err = cmp.Or(err, doc.Err()); err != nil {
		return nil, nil, err
	}
	return func(policy string) (sim.Config, error) {
		s := l.scenario
		switch varied {
		case Placement:
			s.placement = policy
		case Jobs:
			s.jobPolicy = policy
		case Admission:
			s.config.VMs, l.file.Reservations.Policy = slices.Clone(s.config.VMs), policy
			if err := cmp.Or(l.addReservations(ctx, &s.config), doc.Err()); err != nil {
				return sim.Config{}, err
			}
		}
		return s.Config("")
	}, l.scenario.Warnings, nil
}
