package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/state"
)

// eviction is a run on a cluster that chooses each target itself. It keeps only what the plan
// empties, and after each batch of evictions decides again from where their replacements landed.
type eviction struct {
	*run
	evictor driver.Evictor
	// closed holds the hosts that the run keeps cordoned, and begun those that it has evicted from.
	closed map[string]driver.Purpose
	begun  map[string]bool
	// order holds the moves, the largest first, since small VMs fit in the gaps that are left.
	order []int
}

func (r *run) evict(ctx context.Context, evictor driver.Evictor) ([]Step, error) {
	e := &eviction{run: r, evictor: evictor, closed: map[string]driver.Purpose{}, begun: map[string]bool{}}
	now, err := r.look(ctx)
	if err = cmp.Or(err, r.sameCluster(now)); err != nil {
		return nil, err
	}
	e.survey(now)
	if err := r.takeOver(now); err != nil {
		return nil, err
	} else if !r.Act {
		return r.steps, cmp.Or(e.rehearse(now), failures(r.steps))
	}
	err = e.act(ctx, now)
	// No cordon may outlast its purpose, even after Ctrl-C.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer cancel()
	maps.DeleteFunc(e.closed, func(_ string, why driver.Purpose) bool { return why == driver.Emptying })
	if err = errors.Join(err, e.liftUnneeded(last)); ctx.Err() != nil {
		return r.steps, errors.Join(fmt.Errorf("interrupted (%w); the same command finishes the rest", context.Cause(ctx)), err)
	}
	if err = errors.Join(err, failures(r.steps), r.pause); err == nil && len(r.plan.Drain) > 0 {
		now, err = r.look(ctx)
	}
	if err == nil {
		err = r.unfinished(now)
	}
	return r.steps, err
}

// survey finds what is done already, and which hosts to cordon.
func (e *eviction) survey(now view) {
	for _, host := range e.plan.Drain {
		e.closed[e.plan.Basis.Hosts[host].ID] = driver.Drained
	}
	seen := map[string]bool{}
	for i, step := range e.steps {
		host, exists := now.hosts[step.Host]
		switch {
		case step.Action == Move:
			// A VM is evicted once, and one that has kept its name is another by now.
			if e.order = append(e.order, i); seen[step.VM] || now.place(step.VM) != step.From || e.journal.Last[i].Stage == state.Done {
				e.steps[i].Status = DoneBefore
			}
			if from, exists := now.hosts[step.From]; exists && now.Hosts[from].Maintenance {
				e.closed[step.From] = driver.Drained // The site file or the state folder says so.
			}
			seen[step.VM] = true
		case step.Action == PowerOn && now.state(step.Host) == cluster.On, step.Action == PowerOff && (!exists || now.state(step.Host) == cluster.Off):
			e.steps[i].Status = DoneBefore
		case step.Action == PowerOn && !exists:
			e.set(i, Refused, "the host is gone")
		case step.Action == PowerOff && (now.Hosts[host].KeepOn || !now.Hosts[host].Usable()):
			e.set(i, Refused, "it must now stay, or has been cordoned by others")
			e.giveUp(step.Host, Held, "its host is not to be freed")
		case step.Action == PowerOff:
			e.closed[step.Host] = cmp.Or(e.closed[step.Host], driver.Emptying)
		}
	}
	slices.SortStableFunc(e.order, func(a, b int) int {
		x, y := e.planned(e.steps[a].VM).Size, e.planned(e.steps[b].VM).Size
		return slices.Compare(y[:], x[:])
	})
}

// giveUp ends the steps that would empty a host, unless it is drained, and reopens it.
func (e *eviction) giveUp(host string, status Status, cause string) {
	if e.closed[host] == driver.Drained {
		return
	}
	delete(e.closed, host)
	for i, step := range e.steps {
		if step.Status == Planned && (step.From == host || step.Action == PowerOff && step.Host == host) {
			e.set(i, status, cause)
		}
	}
}

func (e *eviction) act(ctx context.Context, now view) error {
	if err := e.noteDrains(); err != nil {
		return err
	}
	for i, step := range e.steps {
		if step.Action == PowerOn && step.Status == Planned && !e.mustSleepOn(i) {
			if err := e.end(ctx, i, e.evictor.Cordon(ctx, step.Host, e.closed[step.Host])); err != nil {
				return err
			}
		}
	}
	open := !e.deferAll()
	if err := e.liftUnneeded(ctx); err != nil {
		return err
	}
	if open {
		if err := e.cordon(ctx, now); err != nil {
			return err
		}
	}
	for len(e.waiting("")) > 0 {
		batch, err := e.nextBatch(ctx)
		if err == nil && e.mayStart() { // Choosing may have taken a while.
			err = e.evictAll(ctx, batch)
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		e.deferAll()
	}
	return e.leaveFreed(ctx)
}

// cordon closes the hosts that are to be emptied.
func (e *eviction) cordon(ctx context.Context, now view) error {
	if len(e.closed) == 0 {
		return nil
	}
	cordons, err := e.evictor.Cordons(ctx)
	for _, host := range slices.Sorted(maps.Keys(e.closed)) {
		if _, exists := now.hosts[host]; exists && err == nil && cordons[host] != e.closed[host] {
			err = e.evictor.Cordon(ctx, host, e.closed[host])
		}
	}
	return err
}

// deferAll reports whether nothing more may start, and then marks what is left.
func (e *eviction) deferAll() bool {
	if e.mayStart() {
		return false
	}
	for i, step := range e.steps {
		if step.Status == Planned {
			e.putOff(i)
		}
	}
	maps.DeleteFunc(e.closed, func(_ string, why driver.Purpose) bool { return why == driver.Emptying })
	return true
}

// liftUnneeded ends the cordons of this run, or of one that was killed, whose hosts are not being emptied.
func (e *eviction) liftUnneeded(ctx context.Context) error {
	cordons, err := e.evictor.Cordons(ctx)
	for _, host := range slices.Sorted(maps.Keys(cordons)) {
		if cordons[host] == driver.Emptying && e.closed[host] == driver.Open {
			err = errors.Join(err, e.evictor.Cordon(ctx, host, driver.Open))
		}
	}
	return err
}

// evictAll makes some evictions at once. After one that fails, no more are begun: a workload is short of a replica.
func (e *eviction) evictAll(ctx context.Context, batch []int) (err error) {
	landed, causes := make([]driver.Location, len(batch)), make([]error, len(batch))
	for _, i := range batch {
		if err := e.note(i, state.Begun, e.steps[i].String()); err != nil {
			return err
		}
	}
	var evictions sync.WaitGroup
	for n, i := range batch {
		step := e.steps[i]
		e.begun[step.From] = true
		e.set(i, UnderWay, "")
		evictions.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, e.MoveTimeout)
			defer cancel()
			if causes[n] = e.evictor.Move(ctx, step.VM, step.From, step.Host); causes[n] == nil {
				landed[n], causes[n] = e.evictor.Locate(ctx, step.VM)
			}
		})
	}
	evictions.Wait()
	for n, i := range batch {
		err = errors.Join(err, e.settle(ctx, i, landed[n], causes[n]))
	}
	return cmp.Or(err, e.liftUnneeded(ctx))
}

func (e *eviction) settle(ctx context.Context, i int, at driver.Location, cause error) error {
	step := &e.steps[i]
	switch {
	case cause != nil && ctx.Err() != nil:
		return nil
	case errors.Is(cause, driver.ErrNotEvicted):
		e.refuse(i, cause.Error())
		return e.note(i, state.Failed, step.String()+": "+cause.Error())
	case cause != nil:
		for j, other := range e.steps {
			if other.Status == Planned && other.Action == Move {
				e.set(j, Held, "the eviction of "+step.VM+" has failed")
			}
		}
		return e.end(ctx, i, cause)
	}
	// The cooldown passes to the replacement, lest it be evicted in its turn.
	if err := e.folder.Update(func(m *state.Memory) { m.Land(at.As, e.clock.Now()) }); err != nil {
		return err
	}
	if at.Host == step.From {
		return e.end(ctx, i, fmt.Errorf("the cluster started its replacement, %s, on the same host", at.As))
	}
	step.Host = at.Host
	e.set(i, Done, "")
	return e.note(i, state.Done, step.String()+", as "+at.As)
}

// refuse gives a move up, and with it the others that would free the same host.
func (e *eviction) refuse(i int, cause string) {
	step := e.steps[i]
	if e.set(i, Refused, cause); e.closed[step.From] == driver.Emptying {
		e.giveUp(step.From, Held, step.VM+" holds "+step.From)
	}
}

// leaveFreed makes the cordons of the hosts that are seen to be empty outlast the run.
func (e *eviction) leaveFreed(ctx context.Context) error {
	if !slices.ContainsFunc(e.steps, func(s Step) bool { return s.Status == Planned }) {
		return nil
	}
	now, err := e.look(ctx)
	if err != nil {
		return err
	}
	ledger := cluster.NewLedger(now.Snapshot)
	for i, step := range e.steps {
		host, exists := now.hosts[step.Host]
		switch {
		case step.Status != Planned:
		case exists && ledger.Held(host) > 0:
			if !e.heldBack(i) {
				e.set(i, Refused, fmt.Sprintf("%d VMs are on it", ledger.Held(host)))
			}
		case exists && e.closed[step.Host] == driver.Emptying:
			err = errors.Join(err, e.end(ctx, i, e.evictor.Cordon(ctx, step.Host, driver.Freed)))
		default:
			err = errors.Join(err, e.end(ctx, i, nil))
		}
	}
	return err
}
