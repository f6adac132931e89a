package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/internal/report"
)

// sizeFleet finds the fewest machines in up to half the time, and tries each size in the rest.
func (f *admitFlags) sizeFleet(cmd *cobra.Command, problem *admit.Problem, policy admit.Policy) error {
	allowForReading(&f.options.Time, f.began)
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	meter := newProgress(cmd.ErrOrStderr(), "sizing", 2)
	deadline, options := time.Now().Add(f.options.Time), f.options
	options.Time, options.Progress = options.Time/2, meter.reporter(0)
	fewest, err := admit.Fewest(ctx, problem, options)
	if err != nil {
		meter.clear()
		return err
	}
	if options.Progress = meter.reporter(1); options.Time > 0 {
		options.Time = max(time.Until(deadline), time.Millisecond)
	}
	span, _ := f.sizes()
	sizes, err := admit.Sizes(ctx, problem, policy, span.from, span.to, options)
	meter.clear()
	if errors.Is(err, context.Canceled) {
		err = errSearchInterrupted
	} else if err != nil {
		return err
	}
	sizing := report.NewSizing(f.policies[0], problem, sizes, fewest)
	sizing.Interrupted = err != nil
	return errors.Join(show(cmd, f.json, sizing, sizing.Table()), savePage(cmd, sizing.Page), err)
}
