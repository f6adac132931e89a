package plan

import (
	"context"
	"fmt"

	"github.com/tonnage/tonnage/cluster"
)

// search returns a plan that repairs and then pursues the goal, and has passed the checker.
func (p *planner) search(ctx context.Context) (cluster.Plan, error) {
	for range maxPasses {
		changed, err := p.pass(ctx)
		if err != nil {
			return cluster.Plan{}, err
		}
		if !changed || p.leavesLoad {
			break
		}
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
	p.repair()
	switch p.Goal {
	case Balance:
		p.balance(ctx)
	case Energy:
		err = p.consolidate()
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
