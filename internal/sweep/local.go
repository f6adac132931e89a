package sweep

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tonnage/tonnage/internal/input/named"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/internal/plugin/process"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

type loader func() (*scenario.Scenario, error)

// RunHere does the unfinished runs on all cores. A run that fails is recorded, and is no error.
func (f *Folder) RunHere(ctx context.Context) error {
	todo, base, policies := f.Unfinished(), f.sweep.inputs.base, len(f.sweep.design.Policies)
	loaders := make([]loader, len(todo))
	for k, i := range todo {
		if k > 0 && todo[k-1]/policies == i/policies {
			loaders[k] = loaders[k-1]
		} else {
			loaders[k] = sync.OnceValues(func() (*scenario.Scenario, error) { return load(ctx, base, f.sweep.runs[i]) })
		}
	}
	var ended atomic.Int64
	return parallel.Each(len(todo), func(k int) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		r := execute(ctx, base, f.sweep.runs[todo[k]], loaders[k])
		loaders[k] = nil // a scenario is freed with its last run
		if ctx.Err() != nil && (r.Result == nil || r.Result.Interrupted) {
			return ctx.Err()
		}
		f.records[todo[k]] = r
		f.report(len(todo) - int(ended.Add(1)))
		return writeJSON(recordPath(f.path, r.Run), r)
	})
}

func execute(ctx context.Context, base string, r Run, load loader) *record {
	result, err := simulate(ctx, named.InSpec(base, r.spec(), nil), load)
	if err != nil {
		return failure(r, portable(base, err.Error()))
	}
	for i, warning := range result.Warnings {
		result.Warnings[i] = portable(base, warning)
	}
	return &record{Version: version, Run: r, Result: &result}
}

// configure returns a run under a policy that a file named, and not the user.
func configure(ctx context.Context, loaded *scenario.Scenario, policy string) (sim.Config, error) {
	if err := process.ConsentOf(ctx).Permit(policy); err != nil {
		return sim.Config{}, err
	}
	return loaded.Config(policy)
}

func simulate(ctx context.Context, policy string, load loader) (result sim.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	loaded, err := load()
	if err != nil {
		return result, err
	}
	config, err := configure(ctx, loaded, policy)
	if err != nil {
		return result, err
	}
	if result, err = sim.Run(ctx, config); err != nil {
		return result, err
	}
	result.Warnings = slices.Concat(loaded.Warnings, result.Warnings)
	_, err = json.Marshal(result) // refuses a figure that is not finite
	return result, err
}
