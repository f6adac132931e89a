package app

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/named"
	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/site"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/report"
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
	warnIfClosed(s, front)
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
	// Why is for the audit log.
	Why string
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
	by := audit.Entry{Time: s.Clock().Now(), Actor: audit.User("cordon"), Why: o.Why}
	if o.Lift {
		by.Via = "uncordon"
		err = s.State.Uncordon(o.Hosts, by)
	} else {
		err = s.State.Cordon(o.Hosts, o.Drain, by)
	}
	if err == nil {
		memory, err = s.State.Memory()
	}
	if err != nil {
		return nil, err
	}
	return &report.Cordons{Version: 1, Hosts: memory.Cordoned}, nil
}

// PauseOptions says on which cluster to pause all changes, or to resume them.
type PauseOptions struct {
	Source Source
	State  string
	Lift   bool
	Why    string
}

// Pause keeps every command from beginning a step on a cluster, or lets them again. It notes that in
// the state folder. Given one that exists, it reads no site file, which may be the very thing that is broken.
func Pause(ctx context.Context, o PauseOptions, front Front) (*report.Paused, error) {
	by := audit.Entry{Time: time.Now(), Actor: audit.User("pause"), Why: o.Why}
	if o.Source.Name == "" || isFolder(o.State) {
		if err := checkFolder(o.State); err != nil {
			return nil, err
		}
	} else {
		s, hangUp, err := o.Source.open(ctx, &o.State, front)
		if err != nil {
			return nil, err
		}
		defer hangUp()
		by.Time = s.Clock().Now()
	}
	if o.Lift {
		by.Via = "resume"
	}
	if err := state.Folder(o.State).SetPause(!o.Lift, by); err != nil {
		return nil, err
	}
	return &report.Paused{Version: 1, Paused: !o.Lift, State: o.State}, nil
}

// warnIfClosed tells whoever acts by hand that the controller would not.
func warnIfClosed(s *site.Site, front Front) {
	if why := s.Terms().Calendar.Closed(s.Clock().Now()); why != "" {
		front.Warn(why + "; that binds watch and serve, and this command goes ahead")
	}
}
