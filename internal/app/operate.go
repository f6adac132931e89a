package app

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"slices"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/input/named"
	"github.com/tonnage/tonnage/internal/input/suggest"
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

// open also settles the state folder, which is the site's own if none is given. A
// simulation starts afresh, and so has a new one until hangUp.
func (from Source) open(ctx context.Context, folder *string, front Front) (s *site.Site, hangUp func(), err error) {
	s, err = interrupt.Await(ctx, func() (*site.Site, error) {
		file := cmp.Or(from.File, from.Name)
		if err := front.CheckOutputs(nil, func() []string { return named.InFile(file, nil) }); err != nil {
			return nil, err
		}
		s, err := site.Open(ctx, from.Name, from.Options)
		return s, withMixUp(err, file, "site file")
	})
	if err != nil {
		return nil, nil, err
	}
	var own state.Folder
	temporary := ""
	switch {
	case *folder != "":
	case s.Simulation() != nil:
		temporary, err = os.MkdirTemp("", "tonnage")
	default:
		own, err = s.Folder(ctx)
	}
	if err != nil {
		return nil, nil, errors.Join(err, s.Close())
	}
	*folder = cmp.Or(*folder, temporary, string(own))
	s.State = state.Folder(*folder)
	// The work is over by then, so errors are of no use.
	return s, func() { _, _ = os.RemoveAll(temporary), interrupt.Do(ctx, s.Close) }, nil
}

// SnapshotOptions says which cluster to read.
type SnapshotOptions struct {
	Source Source
	State  string
	// History is nil for as much as the site asks for.
	History *time.Duration
}

// Snapshot reads a cluster, and changes nothing in it.
func Snapshot(ctx context.Context, o SnapshotOptions, front Front) (*cluster.Snapshot, error) {
	s, hangUp, err := o.Source.open(ctx, &o.State, front)
	if err != nil {
		return nil, err
	}
	defer hangUp()
	history := *cmp.Or(o.History, new(s.History()))
	now, err := interrupt.Await(ctx, func() (*cluster.Snapshot, error) { return apply.Remember(s, o.State).Snapshot(ctx, history) })
	if err != nil {
		return nil, err
	}
	front.Warn(slices.Concat(now.Warnings, now.Unmatched)...)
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
	s, hangUp, err := o.Source.open(ctx, &o.State, front)
	if err != nil {
		return nil, err
	}
	defer hangUp()
	c, err := s.Cluster(len(p.PowerOn)+len(p.PowerOff) > 0)
	if err != nil {
		return nil, err
	}
	o.Progress = logSteps(front)
	steps, err := awaitBest(ctx, func() ([]apply.Step, error) { return apply.Run(ctx, c, p, o.Options) })
	result := &report.Applied{Version: 1, Acted: o.Act && steps != nil, Steps: append([]apply.Step{}, steps...)}
	if err != nil {
		result.Error = err.Error()
	}
	return result, err
}

// CordonOptions says which hosts of a cluster to cordon, or to uncordon.
type CordonOptions struct {
	Source Source
	State  string
	Hosts  []string
	// Drain also asks for their VMs to leave, and Lift ends both.
	Drain, Lift bool
}

// Cordon changes which hosts tonnage keeps VMs off. It notes that in the state folder, and
// changes nothing in the cluster.
func Cordon(ctx context.Context, o CordonOptions, front Front) (*report.Cordons, error) {
	s, hangUp, err := o.Source.open(ctx, &o.State, front)
	if err != nil {
		return nil, err
	}
	defer hangUp()
	now, err := interrupt.Await(ctx, func() (*cluster.Snapshot, error) { return s.Snapshot(ctx, 0) })
	if err != nil {
		return nil, err
	}
	memory, err := s.State.Memory()
	if err != nil {
		return nil, err
	}
	known := slices.Sorted(maps.Keys(memory.Cordoned))
	for _, h := range now.Hosts {
		if known = append(known, h.ID); o.Lift && (h.Maintenance || h.Cordoned) && slices.Contains(o.Hosts, h.ID) {
			front.Warn(h.ID + " still takes no VMs, since the cluster or the site file says so")
		}
	}
	for _, host := range o.Hosts {
		if !slices.Contains(known, host) {
			return nil, suggest.Unknown("host", host, known)
		}
	}
	result := &report.Cordons{Version: 1}
	return result, s.State.Update(func(m *state.Memory) {
		for _, host := range o.Hosts {
			if m.Cordon(host, o.Drain, s.Clock().Now()); o.Lift {
				delete(m.Cordoned, host)
			}
		}
		result.Hosts = m.Cordoned
	})
}

// WatchOptions says which cluster to watch. Nothing changes unless Apply.Act is set.
type WatchOptions struct {
	Source  Source
	Control Control
	// Plan and History are set from the source and Control, and so is an Every of zero.
	watch.Options
}

// Watch plans round after round. The end of ctx is its usual end, and no error.
func Watch(ctx context.Context, o WatchOptions, front Front) error {
	_, err := awaitBest(ctx, func() (any, error) { return nil, o.run(ctx, front) })
	if errors.Is(err, interrupt.Err) {
		o.Log.Info("stopped")
		return nil
	}
	return err
}

func (o WatchOptions) run(ctx context.Context, front Front) error {
	o.Source.Seed = o.Control.Seed
	s, hangUp, err := o.Source.open(ctx, &o.Apply.State, front)
	if err != nil {
		return err
	}
	defer hangUp()
	defaults := watchOptions
	if o.Once {
		defaults = func(goal plan.Goal) plan.Options { return withBudget(settleOptions(goal)) }
	}
	usual, every := defaults(plan.Balance), 5*time.Minute
	simulation := s.Simulation()
	o.Reload = s.Reload
	if simulation != nil {
		usual, every = simulation.Options, simulation.Interval()
		o.Apply.Parallel = cmp.Or(o.Apply.Parallel, math.MaxInt) // The scenario limits each host's.
	}
	if o.Plan, err = o.Control.options(usual, defaults); err != nil {
		return err
	}
	var watched driver.Source = s
	if o.Every, o.History = cmp.Or(o.Every, every), s.History(); o.Apply.Act {
		if watched, err = s.Cluster(o.Plan.Goal == plan.Energy || o.Plan.Goal == plan.Pack); err != nil {
			return err
		}
	}
	if err = watch.Run(ctx, watched, o.Options); err == nil && simulation != nil && !o.Once {
		r := simulation.Result()
		o.Log.Info("simulated", "duration", r.Duration, "energy_kwh", r.EnergyKWh, "migrations", r.Migrations, "unserved_share", r.UnservedShare)
	}
	return err
}
