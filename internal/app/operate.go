package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/named"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/live/site"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/live/watch"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/snapshot"
)

// Source says how to reach a cluster.
type Source struct {
	// Name is a SOURCE of the manual.
	Name string
	site.Options
}

// open also settles the state folder, which is the site's own if none is given.
func (from Source) open(ctx context.Context, folder *string, front Front) (*site.Site, error) {
	s, err := interrupt.Await(ctx, func() (*site.Site, error) {
		file := cmp.Or(from.File, from.Name)
		if err := front.CheckOutputs(nil, func() []string { return named.InFile(file, nil) }); err != nil {
			return nil, err
		}
		s, err := site.Open(ctx, from.Name, from.Options)
		return s, withMixUp(err, file, "site file")
	})
	if err != nil || *folder != "" {
		return s, err
	}
	own, err := state.Default(s.Key)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	*folder = string(own)
	return s, nil
}

// hangUp ignores errors, as the work is over.
func hangUp(ctx context.Context, s *site.Site) { _ = interrupt.Do(ctx, s.Close) }

// SnapshotOptions says which cluster to read.
type SnapshotOptions struct {
	Source Source
	State  string
	// History is nil for as much as the site asks for.
	History *time.Duration
}

// Snapshot reads a cluster, and changes nothing in it.
func Snapshot(ctx context.Context, o SnapshotOptions, front Front) (*cluster.Snapshot, error) {
	s, err := o.Source.open(ctx, &o.State, front)
	if err != nil {
		return nil, err
	}
	defer hangUp(ctx, s)
	history := *cmp.Or(o.History, new(s.History()))
	now, err := interrupt.Await(ctx, func() (*cluster.Snapshot, error) { return apply.Remember(s, o.State).Snapshot(ctx, history) })
	if err != nil {
		return nil, err
	}
	front.Warn(now.Warnings...)
	return now, nil
}

// ApplyOptions says which plan file to carry out, and where. Nothing changes unless Act is set.
type ApplyOptions struct {
	Plan   string
	Source Source
	apply.Options
}

// Apply carries a plan out. It has a result even if steps fail, and one without
// steps if the cluster is not fit for the plan.
func Apply(ctx context.Context, o ApplyOptions, front Front) (*report.Applied, error) {
	p, err := interrupt.Await(ctx, func() (*snapshot.Plan, error) { return snapshot.ReadPlan(o.Plan, nil) })
	if err != nil {
		return nil, err
	}
	s, err := o.Source.open(ctx, &o.State, front)
	if err != nil {
		return nil, err
	}
	defer hangUp(ctx, s)
	c, err := s.Cluster(len(p.PowerOn)+len(p.PowerOff) > 0)
	if err != nil {
		return nil, err
	}
	o.Progress = func(step apply.Step) {
		front.Log(strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", step, step.Status, step.Cause), ": "))
	}
	steps, err := awaitBest(ctx, func() ([]apply.Step, error) { return apply.Run(ctx, c, p, o.Options) })
	result := &report.Applied{Version: 1, Acted: o.Act && steps != nil, Steps: append([]apply.Step{}, steps...)}
	if err != nil {
		result.Error = err.Error()
	}
	return result, err
}

// WatchOptions says which cluster to watch. Nothing changes unless Apply.Act is set.
type WatchOptions struct {
	Source Source
	watch.Options
}

// Watch plans round after round. The end of ctx is its usual end, and no error.
func Watch(ctx context.Context, o WatchOptions, front Front) error {
	if o.Every < time.Second || o.Every > 24*time.Hour {
		return fault.Inputf("--every must be from 1s to 24h")
	}
	_, err := awaitBest(ctx, func() (any, error) { return nil, o.run(ctx, front) })
	if errors.Is(err, interrupt.Err) {
		o.Log.Info("stopped")
		return nil
	}
	return err
}

func (o WatchOptions) run(ctx context.Context, front Front) error {
	s, err := o.Source.open(ctx, &o.Apply.State, front)
	if err != nil {
		return err
	}
	defer hangUp(ctx, s)
	var watched driver.Source = s
	if o.Seed = s.History(); o.Apply.Act {
		if watched, err = s.Cluster(o.Plan.Goal == plan.Energy); err != nil {
			return err
		}
	}
	return watch.Run(ctx, watched, o.Options)
}
