package app

import (
	"context"
	"fmt"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/snapshot"
)

// PlanOptions says which snapshot file to plan for, and how.
type PlanOptions struct {
	Snapshot string
	Control
	// Time, if set, ends the searches by the clock.
	Time time.Duration
}

// Plan plans the moves that reach a goal.
func Plan(ctx context.Context, o PlanOptions, front Front) (*snapshot.Plan, error) {
	options, err := o.options(plan.DefaultOptions(), settleOptions)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	s, err := readCluster(ctx, o.Snapshot, front)
	if err != nil {
		return nil, err
	}
	if s = s.ToDrain(options.Drain); o.Time > 0 {
		options.Time = max(o.Time-time.Since(began), time.Millisecond)
	}
	result, err := awaitBest(ctx, func() (plan.Result, error) { return plan.Make(ctx, s, options) })
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("%w; the plan is safe, but a longer search may find a better one", interrupt.Err)
	}
	return report.StoredPlan(s, options, result), err
}

// CheckOptions names a snapshot file and, optionally, a plan file.
type CheckOptions struct {
	Snapshot, Plan string
	// SpareHosts, if set, replaces the snapshot's rule.
	SpareHosts *int
}

// Checked is the findings of a check.
type Checked struct {
	report.Check
	basis *cluster.Snapshot
	plan  *snapshot.Plan
}

// Page shows the findings beside the hosts.
func (c *Checked) Page() page.Page { return c.Check.Page(c.basis, c.plan) }

// Check finds what is wrong with a cluster, or with a plan and the cluster that it leaves.
func Check(ctx context.Context, o CheckOptions, front Front) (*Checked, error) {
	s, err := readCluster(ctx, o.Snapshot, front)
	if err != nil {
		return nil, err
	}
	if err := setSpareHosts(s, o.SpareHosts); err != nil {
		return nil, err
	}
	return interrupt.Await(ctx, func() (_ *Checked, err error) {
		var p *snapshot.Plan
		if o.Plan != "" {
			if p, err = snapshot.ReadPlan(o.Plan, s); err != nil {
				return nil, err
			}
			var drained []string
			for _, host := range p.Drain {
				drained = append(drained, s.Hosts[host].ID)
			}
			s = s.ToDrain(drained)
		}
		return &Checked{report.NewCheck(s, p), s, p}, nil
	})
}

// readCluster reads a snapshot file, or a source that needs no flag, such as a site file.
func readCluster(ctx context.Context, name string, front Front) (*cluster.Snapshot, error) {
	if d, ok := driver.For(name); ok && d.SelfContained || !ok && (Source{Name: name}).isSource() {
		return Snapshot(ctx, SnapshotOptions{Source: Source{Name: name}}, front)
	} else if ok && len(d.Schemes) > 0 { // The address is not repeated, as it may hold a password.
		return nil, fault.Inputf("this command takes no address of the driver %s: give a site file, or a file from tonnage snapshot", d.Name)
	}
	return readSnapshot(ctx, name, front)
}

func readSnapshot(ctx context.Context, path string, front Front) (*cluster.Snapshot, error) {
	return interrupt.Await(ctx, func() (*cluster.Snapshot, error) {
		s, warnings, err := snapshot.Read(path)
		if err == nil {
			front.Warn(warnings...)
		}
		return s, withMixUp(err, path, snapshotFile.name)
	})
}
