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
	// idleSince is the last round before which anything happened, and events the count of them at the latest.
	idleSince time.Duration
	events    int
	// history is how many rounds a VM's history reaches back at least, once there are that many.
	history int
	// knownEnd is the least that the run will last.
	knownEnd time.Duration
	// vms are those in the snapshot, in order of arrival.
	vms []*vm
	// thinned says that some of them may have left.
	thinned   bool
	sightings []sighting
	// moved lists the snapshot's VMs whose place may have changed, and onlyMoved says that no more has.
	moved     []int
	onlyMoved bool
	snapshot  cluster.Snapshot
	// controller is nil in a [Manual] run. Its searches end early once stop is done.
	controller *plan.Controller
	stop       context.Context
}

// admit has the rounds look at a VM that has got a host.
func (s *Simulation) admit(v *vm) {
	if r := &s.rounds; r.active && !v.listed {
		v.listed, v.monitor.hasMemory = true, v.player == nil && s.tasks.askMemory || v.player != nil && v.player.memory != nil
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
	if r.active, r.history = true, maxHistory; !manual {
		r.history = config.historyNeeded()
	}
	r.snapshot = cluster.Snapshot{
		Step: config.Interval, Hosts: slices.Clone(config.Hosts), Overcommit: config.Overcommit, Migration: s.migration,
		Spares: config.Spares, MinHostsOn: config.MinHostsOn, Grid: s.Grid(),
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
	var moved []int
	if r.onlyMoved {
		moved = r.moved
	}
	steps, err := r.controller.Decide(r.stop, &r.snapshot, moved)
	if err != nil {
		s.fail(fmt.Errorf("at %v, %w", now, err))
		return
	}
	if s.config.Controller.MovesPerHour != 0 {
		r.controller.Memory.Spend(now, len(steps.Moves))
	}
	s.carryOut(steps)
	s.rest(!steps.Empty())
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
