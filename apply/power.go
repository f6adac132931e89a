package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/state"
)

var errNoSwitch = errors.New("this cluster cannot switch its hosts")

// await waits for a host to reach a state.
func (r *run) await(ctx context.Context, host string, goal cluster.State, limit time.Duration) error {
	var err error
	r.poll(ctx, limit, func() bool {
		var now view
		if now, err = r.look(ctx); err == nil && now.state(host) != goal {
			err = fmt.Errorf("the host is not %s after %s", goal, limit)
		}
		return err == nil
	})
	return cmp.Or(ctx.Err(), err)
}

// awaitBooting waits for the hosts of moves that something else is waking, and returns the cluster as it is then.
// One that does not come up has its moves refused.
func (r *run) awaitBooting(ctx context.Context, now view) (view, error) {
	booting := func(id string) bool {
		return now.state(id) == cluster.Booting && !slices.Contains(r.plan.PowerOn, r.basis.hosts[id])
	}
	waited := map[string]bool{}
	for _, step := range r.steps {
		for _, host := range []string{step.From, step.Host} {
			if r.Act && step.Action == Move && step.Status == Planned && booting(host) && !waited[host] {
				waited[host], _ = true, r.await(ctx, host, cluster.On, powerTimeout)
			}
		}
	}
	if len(waited) == 0 {
		return now, nil
	}
	return r.lookAhead(ctx)
}

// wakeHosts asks all the hosts before it waits for any, so they boot side by side.
func (r *run) wakeHosts(ctx context.Context) error {
	for i := range r.plan.PowerOn {
		if r.steps[i].done() || r.steps[i].stopped() {
			continue
		}
		if err := r.wake(ctx, i); err != nil {
			return err
		}
	}
	for i := range r.plan.PowerOn {
		if r.steps[i].Status == UnderWay {
			cause := r.await(ctx, r.steps[i].Host, cluster.On, powerTimeout)
			if cause == nil {
				r.awaitServices(ctx, r.steps[i].Host)
			}
			if err := r.end(ctx, i, cmp.Or(cause, ctx.Err())); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitServices gives a host that has just come up time to reach the storage and networks of
// the VMs that are bound for it. If it does not, their moves are refused with the reason.
func (r *run) awaitServices(ctx context.Context, id string) {
	r.poll(ctx, servicesTimeout, func() bool {
		now, err := r.look(ctx)
		host, exists := now.hosts[id]
		if err != nil || !exists {
			return err == nil
		}
		ledger, h := cluster.NewLedger(now.Snapshot), &now.Hosts[host]
		return h.Cordoned || h.Usable() && !slices.ContainsFunc(r.steps, func(step Step) bool {
			vm, runs := now.vms[step.VM]
			return step.Action == Move && step.Status == Planned && step.Host == id && runs && ledger.Misfit(vm, host).Refused()
		})
	})
}

func (r *run) wake(ctx context.Context, i int) error {
	power, ok := r.cluster.(driver.Switch)
	if !ok {
		r.set(i, Refused, errNoSwitch.Error())
		return nil
	}
	if r.steps[i].Status == Planned && r.mustSleepOn(i) {
		return nil
	}
	host := r.steps[i].Host
	r.set(i, UnderWay, "")
	if r.pending(i) && r.await(ctx, host, cluster.On, r.patience(i)) == nil {
		return nil
	}
	if r.plan.Basis.Hosts[r.plan.PowerOn[i]].State == cluster.ShuttingDown {
		// A host that is still going down would miss the call.
		if err := r.await(ctx, host, cluster.Off, powerTimeout); err != nil {
			return r.end(ctx, i, err)
		}
	}
	if ctx.Err() != nil || r.mustSleepOn(i) {
		return ctx.Err()
	}
	if err := r.record(i, state.Begun); err != nil {
		return err
	}
	if err := power.PowerOn(ctx, host); err != nil {
		return r.end(ctx, i, err)
	}
	return r.record(i, state.Asked)
}

// patience is how long to wait for a host that an earlier run may have switched.
func (r *run) patience(i int) time.Duration {
	limit, last := time.Minute, r.journal.Last[i]
	if last.Stage == state.Asked {
		limit = powerTimeout
	}
	return limit - r.since(last.Time)
}

// sleepHosts lets each host go down before it judges the next, as quorum needs.
func (r *run) sleepHosts(ctx context.Context) error {
	for i, step := range r.steps {
		if step.Action != PowerOff || step.done() || step.Status == Deferred || ctx.Err() != nil || step.Status == Planned && r.heldBack(i) {
			continue
		}
		if err := r.sleep(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) sleep(ctx context.Context, i int) error {
	host := r.steps[i].Host
	forget := func(m *state.Memory) { delete(m.Asleep, host) }
	if r.pending(i) {
		if err := r.await(ctx, host, cluster.Off, r.patience(i)); err == nil || ctx.Err() != nil {
			return r.end(ctx, i, err)
		}
		if err := r.folder.Update(forget); err != nil {
			return err
		}
	}
	// A host is not judged before the moves that were deferred, lest it be refused for their lack.
	if r.deferred(i) {
		return nil
	}
	// The look at the host comes last, so that it is as fresh as can be.
	means := r.canSleep(ctx, host)
	now, err := r.lookAhead(ctx)
	if err == nil {
		err = cmp.Or(now.staysOn(host), means)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		r.set(i, Refused, err.Error())
		return nil
	} else if r.deferred(i) {
		return nil
	}
	if err := r.record(i, state.Begun); err != nil {
		return err
	}
	sleeper := sleeperOf(now.Snapshot, now.hosts[host], r.clock.Now())
	if err := r.folder.Update(func(m *state.Memory) { m.Asleep[host] = sleeper }); err != nil {
		return err
	}
	r.set(i, UnderWay, "")
	cause := r.powerOff(ctx, i)
	if cause != nil && ctx.Err() == nil {
		err = r.folder.Update(forget)
	}
	return errors.Join(err, r.end(ctx, i, cause))
}

func (r *run) powerOff(ctx context.Context, i int) error {
	host := r.steps[i].Host
	power, ok := r.cluster.(driver.Switch)
	if !ok {
		return errNoSwitch
	}
	if err := power.PowerOff(ctx, host); err != nil {
		// A host that goes down at once cuts the connection that asked it to.
		if r.await(ctx, host, cluster.Off, grace) != nil {
			return err
		}
		return nil
	}
	return errors.Join(r.record(i, state.Asked), r.await(ctx, host, cluster.Off, powerTimeout))
}

// canSleep gives a reason that will last in place of one that moves may end.
func (r *run) canSleep(ctx context.Context, host string) error {
	power, ok := r.cluster.(driver.Switch)
	if !ok {
		return errNoSwitch
	}
	err := power.CanSleep(ctx, host)
	if err != nil && !errors.Is(err, driver.ErrInUse) {
		return err
	}
	return cmp.Or(power.CanWake(ctx, host), err)
}

// staysOn returns why a host may not be powered off.
func (v view) staysOn(host string) error {
	if v.state(host) != cluster.On {
		return fmt.Errorf("the host is %s", v.state(host))
	}
	if v.Hosts[v.hosts[host]].KeepOn {
		return errors.New("it is not allowed to sleep")
	}
	if doubted := v.Doubted(); doubted != nil && doubted[v.hosts[host]] != cluster.NoHost {
		other := &v.Hosts[doubted[v.hosts[host]]]
		return fmt.Errorf("no host sleeps while %s %s", other.ID, other.Doubt())
	}
	return v.needs(host)
}

// needs returns why the cluster needs a host.
func (v view) needs(id string) error {
	ledger, host := cluster.NewLedger(v.Snapshot), v.hosts[id]
	if held := ledger.Held(host); held > 0 {
		return fmt.Errorf("it is not empty: the number of VMs on it is %d", held)
	}
	// One that is still booting may never come up.
	settled := *v.Snapshot
	settled.Hosts = slices.Clone(v.Hosts)
	awake := make([]bool, len(v.Hosts))
	for i := range awake {
		if awake[i] = i != host && v.Hosts[i].State == cluster.On; v.Hosts[i].State == cluster.Booting {
			settled.Hosts[i].State = cluster.Off
		}
	}
	if err := cluster.Check(&settled, cluster.Plan{PowerOff: []int{host}}); err != nil && !errors.Is(err, cluster.ErrNoSpare) {
		return err
	}
	if !v.Hosts[host].Usable() {
		return nil
	}
	// A move under way may land or fail, and the spare hosts must do for both.
	if settled.Moving = nil; len(v.Moving) > 0 {
		return cmp.Or(v.spare(ledger, host, awake), v.spare(cluster.NewLedger(&settled), host, awake))
	}
	return v.spare(ledger, host, awake)
}

// spare returns why a host is needed as a spare, beside those that stay awake.
func (v view) spare(ledger *cluster.Ledger, host int, awake []bool) error {
	for _, f := range ledger.Unsurvivable(v.HardSpares(), awake) {
		// A failure in another group of hosts is no reason to keep this one.
		for vm := range v.VMs {
			if slices.Contains(f.Hosts, ledger.Destination(vm)) && !ledger.Misfit(vm, host).Refused() {
				return fmt.Errorf("it is needed as a spare: without it, losing %s would not be survived", v.Hosts[f.Hosts[0]].ID)
			}
		}
	}
	return nil
}
