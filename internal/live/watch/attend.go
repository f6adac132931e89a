package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/maintain"
	"github.com/tonnage/tonnage/internal/live/state"
)

const (
	// attendEvery, by the wall, is how long a person may wait for the watch between two rounds.
	attendEvery = 200 * time.Millisecond
	// A proposal that still holds is not replaced while it is being read: for readingTime by the
	// cluster's clock, and for leastReading by the wall's, which counts where a simulation runs fast.
	readingTime  = 15 * time.Minute
	leastReading = 30 * time.Second
	// retryEvery spares the cluster while another run holds its lock.
	retryEvery = 30 * time.Second
)

// wait passes the time until the next round, and meanwhile does what the desk is asked.
func (w *watcher) wait(ctx context.Context, d time.Duration) error {
	if w.Desk == nil {
		return w.clock.Sleep(ctx, d)
	}
	for due := w.clock.Now().Add(d); ; {
		if err := w.attend(ctx); err != nil && ctx.Err() == nil {
			w.Log.Error("approved order", "cause", err.Error())
		}
		left := due.Sub(w.clock.Now())
		if w.Desk.again.Swap(false) || left <= 0 {
			return ctx.Err()
		}
		if err := w.clock.Sleep(ctx, min(left, time.Duration(float64(attendEvery)*w.Desk.speed()))); err != nil {
			return err
		}
	}
}

// offer proposes a round's plan, unless the one that is being read still holds.
func (w *watcher) offer(fresh *Order) {
	if fresh.stopped.Load() {
		fresh = nil
	} else if fresh.failed() {
		fresh = fresh.rest()
	}
	w.Desk.edit(func(b *Board) {
		switch old := b.Proposed; {
		case b.Approved != nil:
		case old != nil && old.Asker != "" && w.beingRead(old) && old.fits(b.Sight):
		case fresh == nil:
			b.Proposed = nil
		case old != nil && old.shape == fresh.shape && old.Asker == "" && !old.begun() && !fresh.begun():
			fresh.ID, fresh.shown, fresh.Made = old.ID, old.shown, old.Made
			b.Proposed = fresh
		case old != nil && !fresh.begun() && len(fresh.Plan.PowerOn) <= len(old.Plan.PowerOn) && w.beingRead(old) && old.fits(b.Sight):
		case fresh.shape == w.Desk.rejected:
			b.Proposed = nil
		default:
			if b.Last != nil && b.Last.ID == fresh.ID { // A simulated clock may not have moved.
				fresh.ID = newID(fresh.ID, fresh.Made)
			}
			fresh.shown, b.Proposed = time.Now(), fresh
		}
	})
}

func (w *watcher) beingRead(o *Order) bool {
	if o.Asker != "" {
		return time.Since(o.shown) < readingTime
	}
	return o.Left() > 0 && (w.clock.Now().Sub(o.Made) < readingTime || time.Since(o.shown) < leastReading)
}

// fits reports whether the hosts, and the VMs that the order moves, are as it left them.
func (o *Order) fits(now *Sight) bool {
	states, places := map[string]cluster.State{}, map[string]string{}
	for _, h := range o.Plan.Basis.Hosts {
		states[h.ID] = h.State
	}
	for _, step := range o.Steps {
		switch _, met := places[step.VM]; {
		case step.Action == apply.Move && step.done():
			places[step.VM] = step.Host
		case step.Action == apply.Move && !met:
			places[step.VM] = step.From
		case step.Action == apply.PowerOn && step.done():
			states[step.Host] = cluster.On
		case step.Action == apply.PowerOff && step.done():
			states[step.Host] = cluster.Off
		}
	}
	for vm, host := range places {
		if i, runs := now.VM(vm); runs && (now.VMs[i].Host == cluster.NoHost || now.Hosts[now.VMs[i].Host].ID != host) {
			return false
		} else if !runs && !slices.ContainsFunc(now.Stopped, func(s cluster.StoppedVM) bool { return s.ID == vm && s.Terms != nil }) {
			return false
		}
	}
	return len(states) == len(now.Hosts) && !slices.ContainsFunc(now.Hosts, func(h cluster.Host) bool { return states[h.ID] != h.State })
}

// attend checks a new approval, and carries the approved order out if it may.
func (w *watcher) attend(ctx context.Context) error {
	var o *Order
	var verdict chan error
	var lifts []audit.Entry
	closed, alone := w.closed(), w.Terms().Approve
	w.Desk.edit(func(b *Board) {
		o, verdict, w.Desk.verdict = b.Approved, w.Desk.verdict, nil
		b.Closed, b.Alone = closed, alone
		lifts, w.Desk.lifts = w.Desk.lifts, nil
	})
	for _, e := range lifts {
		if err := w.lift(ctx, e); err != nil {
			w.Log.Error("uncordon", "host", e.Host, "cause", err.Error())
		}
	}
	if o == nil {
		return nil
	}
	mayStart := func() bool {
		return !o.stopped.Load() && w.closed() == "" && !w.clock.Now().Before(w.retry) && w.folder.Paused() == nil
	}
	checked := verdict != nil || mayStart()
	if checked {
		err := w.verify(ctx, o)
		if err != nil && ctx.Err() == nil {
			outcome := audit.Refused
			if errors.Is(err, ErrConflict) {
				outcome = Stale
			}
			w.Desk.again.Store(true)
			err = errors.Join(err, w.close(o, outcome, err.Error()))
		}
		if verdict != nil {
			verdict <- err
		}
		if err != nil {
			return err
		}
	}
	if o.stopped.Load() {
		return w.close(o, Stopped, "")
	} else if !checked || !mayStart() {
		return nil
	}
	err := w.execute(ctx, o)
	if errors.Is(err, state.ErrBusy) {
		w.retry = w.clock.Now().Add(retryEvery)
	}
	waits := errors.Is(err, apply.ErrPaused) || errors.Is(err, maintain.ErrDeferred) || errors.Is(err, state.ErrBusy) || o.Plan != nil && o.deferred()
	switch {
	case ctx.Err() != nil:
		return nil
	case o.stopped.Load() && (o.Plan == nil || o.Left() > 0):
		return w.close(o, Stopped, "")
	case waits && o.count(func(s Step) bool { return s.Status == apply.Failed || s.Status == apply.Refused && o.Plan != nil }) == 0:
		// A maintenance plans afresh what was refused.
		return nil
	case err != nil && (o.Plan == nil || !errors.Is(err, apply.ErrUnfinished)):
		return w.close(o, audit.Failed, err.Error())
	}
	return w.close(o, audit.Done, text(err))
}

// lift ends a drain in a cluster that keeps cordons of its own.
func (w *watcher) lift(ctx context.Context, e audit.Entry) error {
	evictor, keeps := w.cluster.(driver.Evictor)
	if !keeps {
		return nil
	}
	defer w.Desk.again.Store(true)
	if cordons, err := evictor.Cordons(ctx); err != nil || cordons[e.Host] != driver.Drained {
		return err
	}
	e.Action, e.What, e.Why = "return", "let the cluster use "+e.Host+" again", cmp.Or(e.Why, "its drain is lifted")
	return audit.Around(w.Apply.State, e, w.clock.Now, func() error { return evictor.Cordon(ctx, e.Host, driver.Open) })
}

func (w *watcher) execute(ctx context.Context, o *Order) error {
	if o.Plan != nil {
		return w.carryOut(ctx, o, o.Who)
	}
	defer w.running(ctx, o)()
	job := maintain.Options{Hosts: o.Hosts, OnlyResume: o.resumes, Apply: w.applyOptions(ctx, o, o.Who)}
	if job.Apply.Name = ""; !o.resumes { // Each wave is a plan of its own.
		job.Since = o.Made
	}
	job.Log = func(line string) {
		w.Log.Info("maintenance", "step", line)
		w.Monitor.active.SetToCurrentTime()
		w.glanceSeldom(ctx, betweenSteps)
	}
	job.Waiting = func() { w.glanceSeldom(ctx, whileWaiting) }
	return w.Desk.Maintain(ctx, job)
}

// verify reads the site file and the cluster again, and refuses an order unless each of its steps
// would be made just as it was shown.
func (w *watcher) verify(ctx context.Context, o *Order) error {
	if w.Reload != nil {
		if err := w.Reload(ctx); err != nil {
			return err
		}
	}
	if o.Plan == nil {
		return nil
	}
	part, places, err := o.part()
	if err != nil {
		return err
	}
	options := w.Apply
	options.Act, options.Name = false, o.ID
	steps, err := apply.Run(ctx, w.cluster.(driver.Cluster), part, options)
	if steps == nil {
		return fmt.Errorf("the plan cannot be checked: %w", err)
	}
	for n, found := range steps {
		switch shown := o.Steps[places[n]]; {
		case shown.done() && found.Status != apply.DoneBefore:
			return conflict("the plan is stale: the step %q has been undone", shown.Step)
		case !shown.done() && found.Status != apply.Planned:
			if found.Status == apply.Refused {
				w.note(found) // Or the controller would propose the same again.
			}
			return conflict("the plan is stale: %s: %s", shown.Step, cmp.Or(found.Cause, "something else has made that step"))
		}
	}
	return nil
}
