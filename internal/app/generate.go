package app

import (
	"context"

	"github.com/tonnage/tonnage/internal/interrupt"
)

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
