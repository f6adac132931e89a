package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/state"
)

// closed says why nothing but waking hosts may begin now, and is empty if all may.
func (w *watcher) closed() string {
	now, terms := w.clock.Now(), w.Terms()
	switch {
	case terms.Unreadable != nil:
		return "the site file cannot be read: " + terms.Unreadable.Error()
	case !w.Hours.Contain(now):
		return "it is outside the hours " + w.Hours.String()
	case w.controller.Memory.Halted(w.now()):
		return fmt.Sprintf("tonnage has halted for a while, after %d steps in a row failed", w.controller.Memory.Streak.Count)
	}
	return terms.Calendar.Closed(now)
}

// actAlone makes the steps of a fresh plan that need no person.
func (w *watcher) actAlone(ctx context.Context, o *Order) error {
	kinds, who := w.Terms().Approve, "standing approval"
	if kinds == nil && w.Desk == nil {
		kinds, who = allKinds, audit.User("").Who
	}
	chosen := o.choose(func(s Step) bool { return s.isOf(kinds) })
	part, err := apply.Part(o.Plan, chosen)
	if err != nil {
		return err
	}
	if left := len(o.Steps) - len(apply.Steps(part)); left > 0 && w.Desk == nil {
		w.Log.Info("not approved", "steps", left)
	}
	if part.Empty() && (w.drained || len(part.Drain) == 0) && (!part.Basis.Migration.Restart || w.tidy) {
		return nil
	} else if part.Empty() {
		who = audit.User("").Who // What is left is what the command line asked for.
	}
	why := w.closed()
	if why != "" && !w.controller.Memory.Halted(w.now()) {
		if w.Log.Info("outside the hours", "cause", why); len(part.PowerOn)+len(part.Drain) == 0 && !part.Basis.Migration.Restart {
			return nil
		}
	}
	if err := w.folder.Paused(); err != nil {
		w.Log.Info("paused", "cause", err.Error())
		return err
	}
	o.approve(chosen, who)
	defer w.Desk.lock(o.withdraw)
	err = w.carryOut(ctx, o, who)
	w.drained = w.drained || w.tidy && why == ""
	return err
}

// applyOptions returns those for one order, which the desk shows as it runs.
func (w *watcher) applyOptions(ctx context.Context, o *Order, who string) apply.Options {
	options := w.Apply
	options.Who, options.Via, options.Name = who, cmp.Or(w.Apply.Via, "watch"), o.ID
	options.MayStart = func() bool {
		why := w.closed()
		w.Desk.edit(func(b *Board) { b.Closed = why })
		return why == "" && !o.stopped.Load()
	}
	options.Progress = func(step apply.Step) {
		w.note(step)
		w.Desk.lock(func() { o.note(step) })
		w.glanceSeldom(ctx, betweenSteps)
	}
	return options
}

// running shows an order as the one in hand, until the function that it returns is called.
func (w *watcher) running(ctx context.Context, o *Order) (ended func()) {
	w.Monitor.running.Set(1)
	w.Desk.edit(func(b *Board) { b.Running = o })
	return func() {
		w.glance(ctx)
		w.Monitor.running.Set(0)
		w.Desk.edit(func(b *Board) { b.Running = nil })
	}
}

// carryOut makes the approved steps of an order.
func (w *watcher) carryOut(ctx context.Context, o *Order, who string) error {
	part, places, err := o.part()
	if err != nil {
		return err
	}
	moves, at := 0, max(o.Plan.Basis.Time, w.now().Truncate(w.Every))
	if w.closed() == "" {
		moves = o.count(func(s Step) bool { return s.By != "" && s.Action == apply.Move && !s.done() })
	}
	if moves > 0 {
		// The budget is spent first, so that no kill can make it go further.
		w.controller.Memory.Spend(at, moves)
		if err := w.keepMemory(); err != nil {
			return err
		}
	}
	options := w.applyOptions(ctx, o, who)
	if err := w.folder.SetRunning(state.Running{Name: o.ID, Actor: audit.Actor{Who: who, Via: options.Via}, Plan: part}); err != nil {
		return err
	}
	ended := w.running(ctx, o)
	steps, err := apply.Run(ctx, w.cluster.(driver.Cluster), part, options)
	w.Desk.lock(func() {
		for n, step := range steps {
			o.Steps[places[n]].settle(step)
		}
	})
	if ended(); steps == nil && moves > 0 {
		w.controller.Memory.Spend(at, -moves) // Nothing was asked for.
	}
	w.tidy = err == nil || errors.Is(err, apply.ErrUnfinished)
	if ctx.Err() != nil {
		return cmp.Or(w.keepMemory(), w.save(), err)
	}
	return cmp.Or(w.folder.ClearRunning(), w.keepMemory(), w.save(), err)
}

// rejoin sees to their end the steps that an earlier watch had begun when it was stopped or killed.
// Its other steps lapse, since the cluster has had time to change.
func (w *watcher) rejoin(ctx context.Context) error {
	left, err := w.folder.Running()
	if err != nil {
		return fmt.Errorf("%w; once no VM is moving, delete running.json in the state folder", err)
	}
	if left.Name != "" {
		o := NewOrder(left.Plan, nil)
		o.ID = left.Name
		o.approve(slices.Repeat([]bool{true}, len(o.Steps)), left.Who)
		options := w.applyOptions(ctx, o, left.Who)
		options.Via, options.Rejoin = left.Via, true
		ended := w.running(ctx, o)
		steps, err := apply.Run(ctx, w.cluster.(driver.Cluster), left.Plan, options)
		if ended(); ctx.Err() != nil || steps == nil && !fault.IsInput(err) {
			return cmp.Or(ctx.Err(), err)
		}
		w.Desk.lock(func() {
			for i, step := range steps {
				o.Steps[i].settle(step)
			}
		})
		o.Who, o.via = left.Who, left.Via
		if err := cmp.Or(w.close(o, Interrupted, "tonnage was stopped in the middle of it"), w.folder.ClearRunning()); err != nil {
			return err
		}
	}
	err = w.endLapsed(ctx)
	w.rejoined = err == nil
	return err
}

// endLapsed ends an approval that a kill has left open in the audit log. A desk holds one at a time.
func (w *watcher) endLapsed(ctx context.Context) error {
	var open audit.Entry
	err := audit.Each(ctx, w.Apply.State, audit.Filter{Text: Via}, func(e audit.Entry) error {
		if e.Action == "approve" && e.Outcome == audit.Done {
			open = e
		} else if e.Action == "end" && e.Plan == open.Plan {
			open = audit.Entry{}
		}
		return nil
	})
	if err != nil || open.Plan == "" {
		return err
	}
	open.Action, open.What, open.Why = "end", strings.TrimPrefix(open.What, "approve "), ""
	return audit.Add(w.Apply.State, open.Cut(w.clock.Now()))
}

// leave ends an approval that has not been acted on, since it does not outlast the watch.
func (w *watcher) leave() error {
	var o *Order
	w.Desk.edit(func(b *Board) { o = b.Approved })
	if left, err := w.folder.Running(); o == nil || err != nil || left.Name == o.ID {
		return nil //nolint:nilerr // The next watch accounts for a plan that was running.
	}
	return w.close(o, Interrupted, "tonnage was stopped before it was done")
}

// close puts the end of an order on record.
func (w *watcher) close(o *Order, outcome, cause string) error {
	e := audit.Entry{Time: w.clock.Now(), Actor: audit.Actor{Who: o.Who, Via: cmp.Or(o.via, w.Apply.Via, "watch")}, Action: "end", Plan: o.ID, Outcome: outcome, Cause: cause}
	w.Desk.lock(func() { o.Outcome, o.Cause, e.What = outcome, cause, o.account() })
	w.Desk.edit(func(b *Board) {
		if b.Last = o; b.Approved == o {
			b.Approved = nil
		}
	})
	w.told.waiting = time.Time{} // The next plan is news.
	w.Log.Info("ended", "what", e.What, "outcome", outcome, "cause", cause)
	return audit.Add(w.Apply.State, e)
}

// note tells the controller of a step that has ended.
func (w *watcher) note(step apply.Step) {
	w.Monitor.active.SetToCurrentTime()
	if w.logStep(step); step.Status == apply.UnderWay {
		return
	}
	w.Monitor.steps.WithLabelValues(string(step.Action), string(step.Status)).Inc()
	memory, done := &w.controller.Memory, step.Status == apply.Done
	switch {
	case !done && step.Status != apply.Failed && step.Status != apply.Refused:
		return
	case step.Action == apply.Move:
		memory.Moved(step.VM, step.Host, w.now(), done)
	default:
		memory.Switched(step.Host, step.Action == apply.PowerOn, w.now(), done)
	}
	if step.Status != apply.Refused {
		memory.Tried(w.now(), done)
	}
	vm := slices.IndexFunc(w.past.VMs, func(vm cluster.VM) bool { return vm.ID == step.VM })
	if vm >= 0 && done && !w.past.Migration.Restart {
		// Its new host may be silent in the next round.
		w.past.VMs[vm].GPUs = 0 // They were its source's.
		w.past.VMs[vm].Host = slices.IndexFunc(w.past.Hosts, func(h cluster.Host) bool { return h.ID == step.Host })
	}
}
