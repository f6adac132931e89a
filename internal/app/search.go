package app

import (
	"context"
	"fmt"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/trace"
)

var errBestSoFar = fmt.Errorf("%w; this is the best answer found so far", interrupt.Err)

// Search says which policies to set side by side on one problem, and how long each may take.
type Search struct {
	Policies []string
	Effort   float64
	// Time, if set, replaces Effort. It counts from the call, reading included.
	Time time.Duration
	Seed uint64
}

// allowForReading shortens a time limit, since checking and printing take about as long as reading did.
func allowForReading(limit time.Duration, began time.Time) time.Duration {
	if limit == 0 {
		return 0
	}
	return max(limit-2*time.Since(began), time.Millisecond)
}

// buildPolicies finds a wrong policy or output before any time is spent.
func buildPolicies[P any](o Search, build func(spec string, seed uint64) (P, error), results report.Files, front Front) (policies []P, err error) {
	if len(o.Policies) == 0 {
		return nil, fault.Inputf("--policy is empty")
	}
	for _, spec := range o.Policies {
		policy, err := build(spec, o.Seed)
		if err != nil {
			return nil, err
		}
		policies = append(policies, policy)
	}
	if len(policies) > 1 {
		results = results.ForEach(o.Policies)
	}
	return policies, front.CheckOutputs(results, nil)
}

// A solver answers a problem by the policy with an index.
type solver[A any] func(policy int, limits booking.Options) (A, error)

// solveEach reads a problem and runs the policies in turn, since one may use every
// core. After an interruption it returns the answers that there are.
func solveEach[A any](ctx context.Context, o Search, doing string, front Front, gather func(answers []A, several bool) report.SideBySide,
	read func() (solver[A], error)) (*report.SideBySide, error) {
	began := time.Now()
	solve, err := interrupt.Await(ctx, read)
	if err != nil {
		return nil, err
	}
	var answers []A
	limit := allowForReading(o.Time, began)
	for i := 0; i < len(o.Policies) && err == nil; i++ {
		limits := booking.Options{Effort: o.Effort, Time: limit, Progress: front.Progress(doing, i, len(o.Policies))}
		answer, failure := awaitBest(ctx, func() (A, error) { return solve(i, limits) })
		switch {
		case failure == nil:
			if answers = append(answers, answer); ctx.Err() != nil {
				err = errBestSoFar
			} else if limits.Progress != nil {
				limits.Progress(1)
			}
		case ctx.Err() == nil:
			return nil, failure
		default:
			err = fmt.Errorf("%w before every policy had run", interrupt.Err)
		}
	}
	if answers == nil {
		return nil, err
	}
	return new(gather(answers, len(o.Policies) > 1)), err
}

func readHosts(path string, front Front) ([]cluster.Host, error) {
	hosts, warnings, err := trace.Hosts(path)
	front.Warn(warnings...)
	return hosts, err
}
