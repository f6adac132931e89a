package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/kernel"
	"github.com/tonnage/tonnage/plan"
)

const maxRounds = 5_000_000

// rounds measures the VMs and runs the controller at each interval.
type rounds struct {
	// active is false under the policy that never acts, which then costs nothing.
	active bool
	timer  kernel.Timer
	count  int
	// imbalance sums that of each round, under the goal balance.
	imbalance float64
	// knownEnd is the least that the run will last.
	knownEnd time.Duration
	// vms are those in the snapshot, in order of arrival.
	vms      []*vm
	snapshot cluster.Snapshot
	// controller is nil in a [Manual] run. Its searches end early once stop is done.
	controller *plan.Controller
	stop       context.Context
}

func (r *rounds) admit(v *vm) {
	if r.active && !v.listed {
		v.listed = true
		r.vms = append(r.vms, v)
	}
}

func (s *Simulation) startRounds(manual bool) (err error) {
	r, config := &s.rounds, &s.config
	if r.knownEnd = config.Duration; r.knownEnd == 0 {
		if n := len(config.Tasks); n > 0 {
			r.knownEnd = config.Tasks[s.tasks.index(int32(n-1))].Submit
		}
		if n := len(s.jobs.order); n > 0 {
			r.knownEnd = max(r.knownEnd, s.jobs.order[n-1].job.Submit)
		}
		for i := range config.VMs {
			if usage := config.VMs[i].Usage; usage != nil {
				r.knownEnd = max(r.knownEnd, usage.End)
			}
		}
	}
	options := *config.Controller
	if config.off() {
		options = plan.LoopOptions(plan.Energy)
	}
	if !manual {
		if config.off() && len(config.Spares) == 0 && config.Controller.Goal != plan.Balance {
			return nil
		}
		options.Seed, r.stop = config.Seed, context.Background()
		if r.controller, err = plan.NewController(options, config.Policy); err != nil {
			return err
		}
	}
	if r.knownEnd/config.Interval > maxRounds {
		return s.tooManyRounds()
	}
	r.active = true
	r.snapshot = cluster.Snapshot{
		Step: config.Interval, Hosts: slices.Clone(config.Hosts), Overcommit: config.Overcommit, Migration: s.migration,
		Spares: config.Spares, MinHostsOn: config.MinHostsOn,
	}
	r.timer = kernel.Timer{Priority: atRound, Fire: s.runRound}
	s.kernel.Set(&r.timer, config.Interval)
	return nil
}

func (s *Simulation) tooManyRounds() error {
	return fault.Inputf("the run needs more than %d rounds of %v; raise the interval, set a duration or use the policy none",
		maxRounds, s.config.Interval)
}

func (s *Simulation) runRound() {
	r, now := &s.rounds, s.kernel.Now()
	if r.count++; r.count > maxRounds {
		s.fail(s.tooManyRounds())
		return
	}
	s.kernel.Set(&r.timer, now+s.config.Interval)
	if r.controller == nil {
		s.takeSnapshot(true)
		return
	}
	if s.groupUnderWay() {
		return
	}
	s.dropPlan()
	s.takeSnapshot(true)
	steps, err := r.controller.Decide(r.stop, &r.snapshot)
	if err != nil {
		s.fail(fmt.Errorf("at %v, %w", now, err))
		return
	}
	if s.config.Controller.MovesPerHour != 0 {
		r.controller.Memory.Spend(now, len(steps.Moves))
	}
	s.carryOut(steps)
}

// dropPlan drops what is left of the last plan, which the next replaces.
func (s *Simulation) dropPlan() {
	s.dropWaiting()
	for i := range s.hosts {
		s.hosts[i].sleepWhenEmpty = false
	}
	var begun []*move
	for i := range s.hosts {
		for _, m := range s.hosts[i].moves {
			if m.from.index == i {
				begun = append(begun, m)
			}
		}
	}
	for _, m := range begun {
		m.then = nil
		s.dropIfQueued(m)
	}
}

// takeSnapshot brings the round's snapshot up to date, with one more sample of each VM if asked.
func (s *Simulation) takeSnapshot(measure bool) {
	r := &s.rounds
	snapshot := &r.snapshot
	snapshot.Time = s.kernel.Now()
	for i := range s.hosts {
		h, seen := &s.hosts[i], &snapshot.Hosts[i]
		seen.State, seen.Fenced, seen.Maintenance = h.seenState(), h.spec.Fenced || h.state == cluster.Unknown, h.spec.Maintenance || h.drains > 0
	}
	known := len(r.vms)
	r.vms = slices.DeleteFunc(r.vms, func(v *vm) bool {
		if v.life != present {
			v.listed = false
		}
		return v.life != present
	})
	changed := len(r.vms) != known || known != len(snapshot.VMs)
	snapshot.VMs, snapshot.Moving = slices.Grow(snapshot.VMs[:0], len(r.vms))[:len(r.vms)], snapshot.Moving[:0]
	for i, v := range r.vms {
		if measure {
			s.measure(v)
		}
		seen, seat := &snapshot.VMs[i], s.ledger.Seat(v.index)
		*seen = v.spec.model()
		seen.Size[cluster.CPU] = v.cores
		seen.Host, seen.GPUs, seen.MovedAt, v.seenAs = seat.Host, seat.GPUs, v.movedAt, i
		seen.History = cluster.History{CPU: slices.Clip(v.monitor.history.CPU), Memory: slices.Clip(v.monitor.history.Memory)}
		if m := v.move; m != nil {
			snapshot.Moving = append(snapshot.Moving, cluster.Move{VM: i, From: m.from.index, To: m.to.index, GPUs: s.ledger.TargetSeat(v.index).GPUs, Reason: m.reason})
		}
	}
	if changed {
		snapshot.Rules = s.presentRules()
	}
	if measure && s.config.Controller.Goal == plan.Balance {
		r.imbalance += plan.Imbalance(snapshot)
	}
}

func (s *Simulation) carryOut(steps cluster.Plan) {
	for _, h := range steps.PowerOn {
		s.wake(&s.hosts[h])
	}
	latest := make(map[*vm]*move, len(steps.Moves))
	for _, step := range steps.Moves {
		m := &move{
			vm: s.rounds.vms[step.VM], from: &s.hosts[step.From], to: &s.hosts[step.To], gpus: step.GPUs,
			reason: step.Reason, planned: s.kernel.Now(), inTurn: steps.InTurn,
		}
		if earlier := latest[m.vm]; earlier != nil {
			earlier.then, m.blocked = m, true
		}
		latest[m.vm] = m
		m.to.waiting = append(m.to.waiting, m)
	}
	for _, step := range steps.Moves {
		s.roomFreed(&s.hosts[step.To])
	}
	for _, h := range steps.PowerOff {
		s.hosts[h].sleepWhenEmpty = true
		s.sleepIfEmpty(&s.hosts[h])
	}
}
