package driver

import (
	"context"
	"sync"
)

type memoKey struct{}

// WithMemo marks the calls of one plan's run, which takes a snapshot before every step. Among
// them a driver may reuse what seldom changes, as long as [Checker.CanMove] reads its VM afresh.
func WithMemo(ctx context.Context) context.Context {
	return context.WithValue(ctx, memoKey{}, new(sync.Map))
}

// Memo returns where a driver may keep answers until the run ends, or nil outside a run.
func Memo(ctx context.Context) *sync.Map {
	memo, _ := ctx.Value(memoKey{}).(*sync.Map)
	return memo
}
