package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/trace"
)

// AdmitOptions names a file of requests, and either a file of hosts or a number of equal machines.
type AdmitOptions struct {
	Requests, Hosts string
	Machines        int
	Overcommit      cluster.Overcommit
	Prices          trace.RequestOptions
	Search
	// ExportLP, if set, is a file to write the problem to before it is solved.
	ExportLP string
}

// Admit chooses the reservations that earn the most.
func Admit(ctx context.Context, o AdmitOptions, front Front) (*report.SideBySide, error) {
	return solveEach(ctx, o.Search, "admitting", front, report.Admissions, func() (solver[report.Admission], error) {
		policies, err := buildPolicies(o.Search, admit.New, report.AdmissionFiles, front)
		if err != nil {
			return nil, err
		}
		problem, file, err := o.read(front)
		if err == nil && o.ExportLP != "" {
			err = source.WriteFile(o.ExportLP, func(w io.Writer) error { return admit.WriteLP(w, problem) })
		}
		return func(i int, limits admit.Options) (report.Admission, error) {
			result, err := admit.Solve(ctx, problem, policies[i], limits)
			return report.Admission{Result: result, Policy: o.Policies[i], Problem: problem, File: file, Interrupted: ctx.Err() != nil}, err
		}, err
	})
}

// FleetOptions asks what the first policy earns on each number of hosts from From to To.
type FleetOptions struct {
	AdmitOptions
	From, To int
}

// SizeFleet finds the fewest machines in up to half the time, and tries each size in the rest.
func SizeFleet(ctx context.Context, o FleetOptions, front Front) (*report.Sizing, error) {
	return awaitBest(ctx, func() (*report.Sizing, error) {
		began := time.Now()
		policies, err := buildPolicies(o.Search, admit.New, nil, front)
		if err != nil {
			return nil, err
		}
		problem, _, err := o.read(front)
		if err != nil {
			return nil, err
		}
		limit := allowForReading(o.Time, began)
		deadline := time.Now().Add(limit)
		limits := admit.Options{Effort: o.Effort, Time: limit / 2, Progress: front.Progress("sizing", 0, 2)}
		fewest, err := admit.Fewest(ctx, problem, limits)
		if err != nil {
			return nil, err
		}
		if limits.Progress = front.Progress("sizing", 1, 2); limit > 0 {
			limits.Time = max(time.Until(deadline), time.Millisecond)
		}
		sizes, err := admit.Sizes(ctx, problem, policies[0], o.From, o.To, limits)
		if errors.Is(err, context.Canceled) {
			err = errBestSoFar
		} else if err != nil {
			return nil, err
		}
		sizing := report.NewSizing(o.Policies[0], problem, sizes, fewest)
		sizing.Interrupted = err != nil
		return &sizing, err
	})
}

func (o AdmitOptions) read(front Front) (*admit.Problem, *trace.RequestFile, error) {
	file, warnings, err := trace.Requests(o.Requests, o.Prices)
	if err != nil {
		return nil, nil, err
	}
	front.Warn(warnings...)
	switch priced := len(o.Prices.Prices) > 0 || o.Prices.PriceFile != ""; {
	case file.Shares && o.Machines == 0:
		return nil, nil, fault.Inputf("%s gives sizes as shares of a machine: use --machines in place of --hosts, or give it the columns cpu and memory", o.Requests)
	case !file.Shares && o.Machines > 0:
		return nil, nil, fault.Inputf("%s gives sizes in cores, so the machines need sizes too: use --hosts with a file of id,cpu,memory", o.Requests)
	case file.Priced > 0 && file.Priced < len(file.Requests) && !priced:
		return nil, nil, fault.Inputf("%s: %d of its %d requests have no weight, and cannot be set against those that have: give them one, or prices with --price",
			source.Name(o.Requests), file.Priced, len(file.Requests))
	case file.Priced > 0 && !priced:
		front.Warn(fmt.Sprintf("%s: %d of %d requests have no weight, and earn their share or cores times their duration; --price sets prices", source.Name(o.Requests), file.Priced, len(file.Requests)))
	case file.Priced == 0 && priced:
		front.Warn(o.Requests + ": every request has a weight, so the prices are not used")
	}
	problem := &admit.Problem{Requests: file.Requests, Hosts: trace.Machines(o.Machines), Overcommit: o.Overcommit}
	if !file.Shares {
		problem.Hosts, err = readHostsFor(o.Hosts, problem.Requests, needsOfRequest, front)
	}
	return problem, &file, err
}
