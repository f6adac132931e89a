package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/kernel"
)

const maxRounds = 5_000_000

// rounds runs the consolidation policy at each interval.
type rounds struct {
	// active is false under the policy that never acts, which then costs nothing.
	active bool
	timer  kernel.Timer
	count  int
	// knownEnd is the least that the run will last.
	knownEnd time.Duration
	// vms are those in the snapshot, in order of arrival.
	vms      []*vm
	snapshot cluster.Snapshot
	checker  cluster.Ledger
}

func (r *rounds) admit(v *vm) {
	if r.active && !v.listed {
		v.listed = true
		r.vms = append(r.vms, v)
	}
}

func (s *Simulation) startRounds() error {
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
	if _, none := config.Policy.(consolidate.None); none && len(config.Spares) == 0 {
		return nil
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
	if s.groupUnderWay() {
		return
	}
	s.takeSnapshot()
	plan, err := s.config.Policy.Plan(&r.snapshot)
	if err != nil {
		s.fail(fmt.Errorf("the policy failed at %v: %w", now, err))
		return
	}
	plan = cluster.KeepSpares(&r.snapshot, plan)
	if len(plan.PowerOn)+len(plan.Moves)+len(plan.PowerOff) == 0 {
		return
	}
	r.checker.Reset(&r.snapshot)
	if err := r.checker.Replay(plan); err != nil {
		s.fail(fmt.Errorf("the policy's plan at %v is not safe: %w", now, err))
		return
	}
	s.carryOut(plan)
}

// takeSnapshot also drops what is left of the last plan, which the next replaces.
func (s *Simulation) takeSnapshot() {
	r := &s.rounds
	snapshot := &r.snapshot
	snapshot.Time = s.kernel.Now()
	s.dropWaiting()
	for i := range s.hosts {
		h := &s.hosts[i]
		h.sleepWhenEmpty = false
		snapshot.Hosts[i].State = h.seenState()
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
		if m := v.move; m != nil {
			m.then = nil
			s.dropIfQueued(m)
		}
		s.measure(v)
		seen := &snapshot.VMs[i]
		*seen = v.spec.model()
		seen.Size[cluster.CPU] = v.cores
		seen.Host, seen.MovedAt, v.seenAs = s.ledger.Host(v.index), v.movedAt, i
		seen.History = cluster.History{CPU: slices.Clip(v.watch.history.CPU), Memory: slices.Clip(v.watch.history.Memory)}
		if m := v.move; m != nil {
			snapshot.Moving = append(snapshot.Moving, cluster.Move{VM: i, From: m.from.index, To: m.to.index, Reason: m.reason})
		}
	}
	if changed {
		snapshot.Rules = s.presentRules()
	}
}

func (s *Simulation) carryOut(plan cluster.Plan) {
	for _, h := range plan.PowerOn {
		s.wake(&s.hosts[h])
	}
	latest := make(map[*vm]*move, len(plan.Moves))
	for _, step := range plan.Moves {
		m := &move{
			vm: s.rounds.vms[step.VM], from: &s.hosts[step.From], to: &s.hosts[step.To],
			reason: step.Reason, planned: s.kernel.Now(), inTurn: plan.InTurn,
		}
		if earlier := latest[m.vm]; earlier != nil {
			earlier.then, m.blocked = m, true
		}
		latest[m.vm] = m
		m.to.waiting = append(m.to.waiting, m)
	}
	for _, step := range plan.Moves {
		s.roomFreed(&s.hosts[step.To])
	}
	for _, h := range plan.PowerOff {
		s.hosts[h].sleepWhenEmpty = true
		s.sleepIfEmpty(&s.hosts[h])
	}
}
