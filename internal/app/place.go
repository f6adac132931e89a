package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

// PlaceOptions names a file of requests and one of hosts.
type PlaceOptions struct {
	Requests, Hosts string
	Overcommit      cluster.Overcommit
	// Online takes the rows in order, each without knowledge of the later ones.
	Online bool
	Search
}

// Place gives each VM a host.
func Place(ctx context.Context, o PlaceOptions, front Front) (*report.SideBySide, error) {
	gather := func(runs []report.Placement, several bool) report.SideBySide {
		front.Warn(report.BrokenPromises(runs)...)
		return report.Placements(runs, several)
	}
	return solveEach(ctx, o.Search, "placing", front, gather, func() (solver[report.Placement], error) {
		policies, err := buildPolicies(o.Search, place.New, report.PlacementFiles, front)
		if err != nil {
			return nil, err
		}
		problem, clock, err := o.read(front)
		return func(i int, limits place.Options) (report.Placement, error) {
			result, err := place.Solve(ctx, problem, policies[i], limits)
			if errors.Is(err, place.ErrNotOnline) {
				err = fmt.Errorf("policy %s: %w", o.Policies[i], err)
			}
			return report.Placement{Result: result, Policy: o.Policies[i], Problem: problem, Clock: clock, Interrupted: ctx.Err() != nil}, err
		}, err
	})
}

func (o PlaceOptions) read(front Front) (*place.Problem, trace.Clock, error) {
	file, warnings, err := trace.Requests(o.Requests, trace.RequestOptions{Forever: true})
	if err != nil {
		return nil, file.Clock, err
	}
	front.Warn(warnings...)
	if file.Shares {
		return nil, file.Clock, fault.Inputf("%s gives sizes as shares of a machine: placement needs the columns cpu and memory", o.Requests)
	}
	if slices.ContainsFunc(file.Requests, func(r workload.Request) bool { return r.MaxDelay > 0 }) {
		front.Warn(o.Requests + ": max_delay is not used, since placement starts each request on time; tonnage admit uses it")
	}
	hosts, err := readHostsFor(o.Hosts, file.Requests, needsOfRequest, front)
	return &place.Problem{Hosts: hosts, Requests: file.Requests, Overcommit: o.Overcommit, Online: o.Online, Unit: file.Clock.Unit}, file.Clock, err
}
