package app

import (
	"context"
	"fmt"

	"github.com/tonnage/tonnage/internal/app/backtest"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/trace"
)

// ForecastOptions names a usage trace, whose Format is recognised if it is empty.
type ForecastOptions struct {
	Trace, Format string
	backtest.Options
}

// Forecast tests how well each model predicts a trace.
func Forecast(ctx context.Context, o ForecastOptions, front Front) (*backtest.Result, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	return interrupt.Await(ctx, func() (*backtest.Result, error) {
		series, warnings, err := trace.Usage(o.Trace, o.Format)
		if err != nil {
			return nil, err
		}
		front.Warn(warnings...)
		result, err := backtest.Run(series, o.Options)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.Trace, err)
		}
		return &result, nil
	})
}

// Generator is one of the generators of package workload.
type Generator[T any] interface {
	Generate(seed uint64) (T, error)
}

// GenerateOptions says what to draw.
type GenerateOptions[T any] struct {
	Generator Generator[T]
	Seed      uint64
}

// Generate makes tasks, jobs or usage.
func Generate[T any](ctx context.Context, o GenerateOptions[T], _ Front) (*T, error) {
	data, err := interrupt.Await(ctx, func() (T, error) { return o.Generator.Generate(o.Seed) })
	if err != nil {
		return nil, err
	}
	return &data, nil
}
