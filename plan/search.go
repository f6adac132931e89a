package plan

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// search returns a plan that repairs and then pursues the goal, and has passed the checker.
func (p *planner) search(ctx context.Context) (cluster.Plan, error) {
	awake := slices.Clone(p.awake)
	for range maxPasses {
		changed, err := p.pass(ctx)
		if err != nil {
			return cluster.Plan{}, err
		}
		if !changed || p.leavesLoad || p.controller.pending != nil || p.Time > 0 && time.Since(p.began) > p.Time*2/3 {
			break
		}
	}
	// The baselines run as published, and moves for the sake of load are not to be undone.
	repaired := slices.ContainsFunc(p.moves, func(m cluster.Move) bool { return m.Reason != emptied || !awake[m.To] })
	if p.Goal == Energy && p.controller.settles && p.Policy == "best" && len(p.moves) > 1 && !repaired && len(p.basis.Spares)+p.basis.MinHostsOn == 0 {
		p.shortenEmptying(ctx, 0, awake)
	}
	p.start, p.startMark = p.basis, 0
	p.keepSpares(p.basis.HardSpares())
	p.shorten()
	plan := p.planFrom(p.basis, 0)
	plan.InTurn, plan.Blocked = p.inTurn, p.blockedVMs()
	if err := cluster.NewLedger(p.basis).Replay(plan); err != nil {
		return plan, fmt.Errorf("the plan fails its check: %w", err)
	}
	return plan, nil
}

// pass plans from where the last pass ended, as a new plan would. So once a pass
// changes nothing, neither would planning again.
func (p *planner) pass(ctx context.Context) (changed bool, err error) {
	start, mark := p.current(), len(p.moves)
	p.start, p.startMark, p.roomSearches = start, mark, maxRoomSearches
	p.repair(ctx)
	switch p.Goal {
	case Balance:
		p.balance(ctx)
	case Energy:
		err = p.consolidate()
	case Pack:
		p.pack(ctx)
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
