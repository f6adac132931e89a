package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// search returns a plan that repairs and then pursues the goal, and has passed the checker.
func (p *planner) search(ctx context.Context) (cluster.Plan, error) {
	awake := slices.Clone(p.awake)
	if err := p.passes(ctx); err != nil {
		return cluster.Plan{}, err
	}
	// The baselines run as published, and moves for the sake of load are not to be undone.
	repaired := slices.ContainsFunc(p.moves, func(m cluster.Move) bool { return m.Reason != emptied || !awake[m.To] })
	if p.Goal == Energy && p.controller.settles && p.Policy == "best" && len(p.moves) > 1 && !repaired && len(p.basis.Spares)+p.basis.MinHostsOn == 0 {
		// From a shorter plan the policy may empty one more host, and that plan may be shortened in turn.
		for on := math.Inf(1); p.hostsNeeded() < on; {
			on = p.hostsNeeded()
			if err := p.settleShorter(ctx, awake); err != nil {
				return cluster.Plan{}, err
			}
		}
	}
	p.start, p.startMark = p.basis, 0
	p.keepSpares(p.basis.HardSpares())
	p.shorten()
	for _, m := range p.moves {
		if from := &p.basis.Hosts[m.From]; from.State == cluster.Off && from.Maintenance {
			p.awake[m.From] = true // Nothing can leave a host while it is off.
		}
	}
	plan := p.planFrom(p.basis, 0)
	plan.InTurn, plan.Blocked = p.inTurn, p.blockedVMs()
	if err := cluster.NewLedger(p.basis).Replay(plan); err != nil {
		return plan, fmt.Errorf("the plan fails its check: %w", err)
	}
	return plan, nil
}

// passes goes on until one changes nothing.
func (p *planner) passes(ctx context.Context) error {
	for range maxPasses {
		changed, err := p.pass(ctx)
		if err != nil || !changed || p.leavesLoad || p.controller.pending != nil || p.Time > 0 && time.Since(p.began) > p.Time*2/3 {
			return err
		}
	}
	return nil
}

// settleShorter is [planner.shortenEmptying], whose result the policy may not be content with.
// So the policy has the last word, and the first plan stands unless that ends better.
func (p *planner) settleShorter(ctx context.Context, awakeBefore []bool) error {
	moved := func() (count int) {
		for vm := range p.basis.VMs {
			if p.moved(vm) {
				count++
			}
		}
		return count
	}
	moves, awake, on, before := slices.Clone(p.moves), slices.Clone(p.awake), p.hostsNeeded(), moved()
	if p.shortenEmptying(ctx, 0, awakeBefore); len(p.moves) == len(moves) {
		return nil
	}
	shorter, cut := len(p.moves), p.outOfMoves
	if err := p.passes(ctx); err != nil {
		return err
	}
	if len(p.moves) > shorter && cmp.Or(cmp.Compare(p.hostsNeeded(), on), moved()-before) >= 0 {
		p.rollBack(0)
		p.redo(moves...)
		p.outOfMoves = cut
		copy(p.awake, awake)
	}
	return nil
}

// pass plans from where the last pass ended, as a new plan would. So once a pass
// changes nothing, neither would planning again.
func (p *planner) pass(ctx context.Context) (changed bool, err error) {
	start, mark := p.current(), len(p.moves)
	p.start, p.startMark, p.roomSearches = start, mark, maxRoomSearches
	restarts := p.basis.Migration.Restart
	p.repair(ctx)
	for _, m := range p.moves[mark:] {
		p.repaired = append(p.repaired, m.VM)
	}
	if restarts {
		p.keepForWaiting()
	}
	switch p.Goal {
	case Balance:
		p.balance(ctx)
	case Energy:
		err = p.consolidate()
	case Pack:
		if restarts {
			p.free(ctx)
		} else {
			p.pack(ctx)
		}
	}
	p.keepSpares(p.basis.Spares)
	for i := range start.VMs {
		changed = changed || start.VMs[i].Host != p.ledger.Host(i)
	}
	if !changed {
		p.rollBack(mark)
	}
	for h, awake := range p.awake {
		changed = changed || start.Hosts[h].State.Awake() != awake
	}
	return changed && ctx.Err() == nil, err
}
