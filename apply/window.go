package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/state"
)

// triesOfATarget is how many moves to one host may fail in a run: one may be its VM's fault.
const triesOfATarget = 2

type landing struct {
	step int
	err  error
}

// window keeps up to Parallel moves going. Only its own goroutine touches the steps.
type window struct {
	*run
	landed chan landing
	flying int
	// group numbers, from 1, the VMs that must stay together.
	group map[string]int
}

func (r *run) moveVMs(ctx context.Context) (err error) {
	w := window{run: r, landed: make(chan landing), group: make(map[string]int)}
	for n, vms := range r.plan.Basis.Groups() {
		for _, vm := range vms {
			w.group[r.plan.Basis.VMs[vm].ID] = n + 1
		}
	}
	for i, step := range r.steps {
		if step.Action == Move && step.Status == UnderWay {
			w.launch(ctx, i, r.rejoin)
		}
	}
	for {
		if err == nil {
			err = w.fill(ctx)
		}
		if w.flying == 0 {
			return err
		}
		r.clock.Busy(-1) // The move that lands hands its count over.
		l := <-w.landed
		w.flying--
		if r.Rejoin && errors.Is(l.err, errNeverAsked) {
			// The request may wait in a queue that is not shown, so no other plan may move the VM yet.
			_, unkept := r.abandon(r.steps[l.step].VM)
			err = errors.Join(err, unkept)
		} else if !errors.Is(l.err, errUnseen) {
			delete(r.holding, l.step)
			if l.err != nil && ctx.Err() == nil {
				err = errors.Join(err, r.folder.Update(func(m *state.Memory) { delete(m.Moving, r.steps[l.step].VM) }))
			}
		}
		if errors.Is(l.err, errNeverAsked) {
			r.steps[l.step].Status = Planned
			continue
		}
		err = errors.Join(err, r.end(ctx, l.step, l.err))
	}
}

func (w *window) launch(ctx context.Context, i int, follow func(context.Context, int, Step) error) {
	w.flying++
	w.holding[i] = true
	w.set(i, UnderWay, "")
	w.clock.Busy(+1)
	go func(step Step) {
		w.landed <- landing{i, w.finish(ctx, step, w.callOff(ctx, step, follow(ctx, i, step)))}
	}(w.steps[i])
}

// fill starts the moves that are ready, in the plan's order, while there is room.
func (w *window) fill(ctx context.Context) error {
	first := len(w.plan.PowerOn)
	for i := first; i < first+len(w.plan.Moves) && w.flying < w.Parallel && ctx.Err() == nil; i++ {
		if w.steps[i].Status != Planned || !w.ready(i) {
			continue
		}
		if w.takenAlong(ctx, w.steps[i]) {
			w.launch(ctx, i, w.rejoin)
			continue
		}
		if w.deferred(i) {
			continue
		}
		if err := w.check(ctx, i); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			w.set(i, Refused, err.Error())
			continue
		}
		if w.deferred(i) { // The check may have taken a while.
			continue
		}
		if err := w.record(i, state.Begun); err != nil {
			return err
		}
		w.launch(ctx, i, w.move)
	}
	return nil
}

// takenAlong reports whether the cluster is itself moving a VM after those that it
// must stay with, as Proxmox's HA manager does.
func (w *window) takenAlong(ctx context.Context, step Step) bool {
	if w.group[step.VM] == 0 {
		return false
	}
	at, err := w.cluster.Locate(ctx, step.VM)
	return err == nil && (at.Moving || at.Host == step.Host)
}

// ready reports whether a move has nothing to wait for, and holds back one that would wait in vain.
func (w *window) ready(i int) bool {
	step, failed := w.steps[i], 0
	for _, other := range w.steps {
		if other.Action == Move && other.Status == Failed && other.Host == step.Host {
			failed++
		}
	}
	if failed >= triesOfATarget {
		w.set(i, Held, fmt.Sprintf("%d moves to %s have failed", failed, step.Host))
		return false
	}
	if stuck := w.stuckMates(i); len(stuck) > 0 {
		w.set(i, Held, fmt.Sprintf("it needs the step %q, which is not done", w.steps[stuck[0]]))
		return false
	}
	ready := !w.heldBack(i) && !slices.ContainsFunc(w.needs(i), func(j int) bool { return !w.steps[j].done() })
	return ready && !slices.ContainsFunc(w.steps, func(other Step) bool {
		return other.Action == Move && other.Status == UnderWay && w.inTurn(step, other)
	})
}

// inTurn reports whether two moves must not overlap. While disks are being copied to a host, its
// storage cannot say how much room will be left.
func (w *window) inTurn(a, b Step) bool {
	if w.plan.InTurn {
		return a.From == b.From || a.From == b.Host || a.Host == b.From || a.Host == b.Host
	}
	return a.Host == b.Host && w.planned(a.VM).Disks() != nil && w.planned(b.VM).Disks() != nil
}

// stuckMates returns the moves given up among the VMs that this one must stay with,
// unless some of them have left already.
func (w *window) stuckMates(i int) (stuck []int) {
	group := w.group[w.steps[i].VM]
	if group == 0 {
		return nil
	}
	for j, other := range w.steps {
		if w.group[other.VM] != group || other.Status == Planned {
			continue
		}
		if !other.stopped() {
			return nil
		}
		stuck = append(stuck, j)
	}
	return stuck
}

// check judges a move against the cluster as it is now.
func (r *run) check(ctx context.Context, i int) error {
	now, err := r.lookAhead(ctx)
	if err == nil {
		_, err = r.judge(now, cluster.NewLedger(now.Snapshot), i)
	}
	if err != nil {
		return err
	}
	return r.canMove(ctx, r.steps[i])
}

// drained puts the plan's drained hosts in maintenance.
func (r *run) drained(now view) view {
	for _, host := range r.plan.Drain {
		if i, ok := now.hosts[r.plan.Basis.Hosts[host].ID]; ok {
			now.Hosts[i].Maintenance = true
		}
	}
	return now
}

// lookAhead returns a fresh snapshot in which the drained hosts are in maintenance
// and this run's moves hold room on both hosts, whatever the driver shows of them.
func (r *run) lookAhead(ctx context.Context) (view, error) {
	now, err := r.look(ctx)
	if err != nil {
		return now, err
	}
	for _, i := range slices.Sorted(maps.Keys(r.holding)) {
		step := r.steps[i]
		from, hasFrom := now.hosts[step.From]
		to, hasTo := now.hosts[step.Host]
		if !hasFrom || !hasTo {
			return now, fmt.Errorf("a host of the step %q is gone", step)
		}
		vm, ok := now.vms[step.VM]
		if !ok { // Hosts are not all read at one instant, so it can slip between them.
			vm, now.VMs = len(now.VMs), append(now.VMs, r.plan.Basis.VMs[r.moveOf(i).VM])
			now.Stopped = slices.DeleteFunc(now.Stopped, func(other cluster.StoppedVM) bool { return other.ID == step.VM })
		}
		now.VMs[vm].Host, now.VMs[vm].GPUs = from, 0
		now.Moving = append(slices.DeleteFunc(now.Moving, func(m cluster.Move) bool { return m.VM == vm }), cluster.Move{VM: vm, From: from, To: to})
	}
	return r.drained(now), nil
}
