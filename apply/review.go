package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
)

// review replays what is left of the plan on the cluster as it is now, and refuses the steps
// that are no longer safe there. It returns the cluster that the other moves would leave.
func (r *run) review(now view) view {
	start := r.projected(now)
	for {
		steps, kept := r.replay(start)
		if r.refuseBreaches(start, steps, kept) || r.refuseForSpares(start, steps, kept) {
			continue
		}
		after := *start.Snapshot
		after.VMs = slices.Clone(start.VMs)
		for _, m := range kept.Moves {
			after.VMs[m.VM].Host, after.VMs[m.VM].GPUs = m.To, 0
		}
		return view{&after, start.hosts, start.vms}
	}
}

// projected returns the cluster once the plan's hosts are awake and its moves under way have landed.
func (r *run) projected(now view) view {
	s := *now.Snapshot
	s.Hosts, s.VMs, s.Moving = slices.Clone(s.Hosts), slices.Clone(s.VMs), slices.Clone(s.Moving)
	for i, step := range r.steps {
		host, exists := now.hosts[step.Host]
		vm, runs := now.vms[step.VM]
		switch {
		case step.Action == PowerOn && step.Status == Planned && now.state(step.Host) == cluster.Unknown:
			r.set(i, Refused, "the host does not answer, and is not known to sleep")
		case step.Action == PowerOn && exists && !step.stopped():
			s.Hosts[host].State = cluster.On
		case step.Action == Move && step.Status == UnderWay && exists && runs:
			s.VMs[vm].Host, s.VMs[vm].GPUs = host, 0
			s.Moving = slices.DeleteFunc(s.Moving, func(m cluster.Move) bool { return m.VM == vm })
		}
	}
	return view{&s, now.hosts, now.vms}
}

// replay judges the planned moves one after another, and returns those that may go ahead, with their steps.
func (r *run) replay(v view) (steps []int, kept cluster.Plan) {
	ledger := cluster.NewLedger(v.Snapshot)
	for i, step := range r.steps {
		if step.Action != Move || step.Status != Planned || r.heldBack(i) {
			continue
		}
		move, err := r.judge(v, ledger, i)
		if err != nil {
			r.set(i, Refused, err.Error())
			continue
		}
		ledger.Put(move.VM, move.Seat())
		steps, kept.Moves = append(steps, i), append(kept.Moves, move)
	}
	return steps, kept
}

// judge returns a step as a move on the ledger of a cluster, or why it may not be made there.
func (r *run) judge(v view, ledger *cluster.Ledger, i int) (cluster.Move, error) {
	step := r.steps[i]
	for _, host := range []string{step.From, step.Host} {
		if _, exists := v.hosts[host]; !exists {
			return cluster.Move{}, fmt.Errorf("the host %s is gone", host)
		} else if v.state(host) != cluster.On {
			return cluster.Move{}, fmt.Errorf("the host %s is %s", host, v.state(host))
		}
	}
	vm, runs := v.vms[step.VM]
	move, planned := cluster.Move{VM: vm, From: v.hosts[step.From], To: v.hosts[step.Host]}, r.plan.Basis.VMs[r.moveOf(i).VM]
	switch {
	case planned.Stopped && (!runs || !v.VMs[vm].Stopped || ledger.Host(vm) != move.From):
		return move, fmt.Errorf("the VM is no longer stopped on %s, or the site file lacks move_stopped", step.From)
	case !runs || ledger.Host(vm) != move.From || v.VMs[vm].Stopped != planned.Stopped:
		return move, fmt.Errorf("the VM no longer runs on %s", step.From)
	case planned.Name != "" && v.VMs[vm].Name != planned.Name:
		return move, fmt.Errorf("the VM is named %q, and the plan was for %q", v.VMs[vm].Name, planned.Name)
	case v.VMs[vm].DiskBytes() > planned.DiskBytes():
		return move, fmt.Errorf("it now has %s of local disks to copy, which is more than the plan showed", cluster.Storage.Format(v.VMs[vm].DiskBytes()))
	case ledger.Target(vm) != cluster.NoHost:
		return move, errMovedByOthers
	case !ledger.Allows(move):
		return move, errors.New(ledger.Obstacle(vm, move.To, cluster.Checked))
	}
	return move, nil
}

var errMovedByOthers = errors.New("something else is moving the VM")

// refuseBreaches refuses the moves of a hard rule that only the plan's end would show to be broken.
func (r *run) refuseBreaches(v view, steps []int, kept cluster.Plan) (any bool) {
	before, after := cluster.NewLedger(v.Snapshot), cluster.NewLedger(v.Snapshot)
	for _, m := range kept.Moves {
		after.Put(m.VM, m.Seat())
	}
	for n, m := range kept.Moves {
		for _, rule := range after.RulesOf(m.VM) {
			if !v.Rules[rule].Prefer && after.Broken(rule) > before.Broken(rule) && r.steps[steps[n]].Status == Planned {
				r.set(steps[n], Refused, "it would break the rule "+v.Describe(rule))
				any = true
			}
		}
	}
	return any
}

// refuseForSpares refuses the first move that costs the spare hosts, if the moves together do.
func (r *run) refuseForSpares(v view, steps []int, kept cluster.Plan) bool {
	whole := cluster.Check(v.Snapshot, kept)
	if whole == nil || len(steps) == 0 {
		return false
	}
	for n := range steps {
		if err := cluster.Check(v.Snapshot, cluster.Plan{Moves: kept.Moves[:n+1]}); errors.Is(err, cluster.ErrNoSpare) {
			r.set(steps[n], Refused, err.Error())
			return true
		}
	}
	r.set(steps[len(steps)-1], Refused, whole.Error())
	return true
}

// preview makes the checks that a run would leave until each step's turn, and that change nothing.
func (r *run) preview(ctx context.Context, now, after view) {
	after.Hosts = slices.Clone(after.Hosts)
	for i, step := range r.steps {
		if step.Status != Planned || r.heldBack(i) {
			continue
		}
		var err error
		switch _, canSwitch := r.cluster.(driver.Switch); {
		case step.Action == Move && now.place(step.VM) == step.From:
			err = r.canMove(ctx, step)
		case step.Action == PowerOn && !canSwitch:
			err = errNoSwitch
		case step.Action == PowerOff:
			// The plan's own moves have yet to empty the host.
			if err = r.canSleep(ctx, step.Host); errors.Is(err, driver.ErrInUse) {
				err = nil
			}
			if err = cmp.Or(after.staysOn(step.Host), err); err == nil {
				after.Hosts[after.hosts[step.Host]].State = cluster.Off
			}
		}
		if err != nil {
			r.set(i, Refused, err.Error())
		}
	}
}

// canMove asks the cluster itself about a move.
func (r *run) canMove(ctx context.Context, step Step) error {
	switch at, err := r.locate(ctx, step.VM); {
	case err != nil:
		return err
	case at.Moving || at.Host != step.From:
		return errMovedByOthers
	}
	if checker, ok := r.cluster.(driver.Checker); ok {
		return checker.CanMove(ctx, step.VM, step.From, step.Host)
	}
	return nil
}

// unfinished returns why a cluster is not as the plan's drains and repairs asked, or nil.
func (r *run) unfinished(v view) error {
	ledger := cluster.NewLedger(v.Snapshot)
	for _, drained := range r.plan.Drain {
		id := r.plan.Basis.Hosts[drained].ID
		switch host, exists := v.hosts[id]; {
		case !exists:
		case v.Hosts[host].Doubt() != "":
			return fmt.Errorf("%w: %s %s, so what it holds is unknown", ErrUnfinished, id, v.Hosts[host].Doubt())
		case ledger.Held(host) > 0:
			return fmt.Errorf("%w: %s is left with %d of its VMs", ErrUnfinished, id, ledger.Held(host))
		}
	}
	if len(r.plan.Blocked) > 0 {
		return fmt.Errorf("%w: %s is blocked", ErrUnfinished, r.plan.Basis.VMs[r.plan.Blocked[0].VM].Title())
	} else if len(r.plan.Unfinished) > 0 {
		return fmt.Errorf("%w. %s", ErrUnfinished, r.plan.Unfinished[0])
	}
	return nil
}
