package plan

import (
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// consolidate adds one round of the consolidation policy, as far as the budget goes.
func (p *planner) consolidate() error {
	now := p.current()
	for i := 0; i < len(p.moves) && p.leavesLoad; i++ {
		now.VMs[p.moves[i].VM].Fixed = "it is being moved for a repair"
	}
	p.controller.ledger.Reset(now)
	round, cut, err := p.controller.consolidate(now, p.MaxMoves-len(p.moves))
	if err == nil {
		p.inTurn, p.outOfMoves = round.InTurn && p.leavesLoad, p.outOfMoves || cut
		p.adopt(round)
	}
	return err
}

// adopt makes a whole plan that has passed the checker the planner's own.
func (p *planner) adopt(plan cluster.Plan) {
	p.redo(plan.Moves...)
	for _, host := range plan.PowerOn {
		p.awake[host] = true
	}
	for _, host := range plan.PowerOff {
		p.awake[host] = false
	}
}

// current returns the cluster as the plan so far leaves it.
func (p *planner) current() *cluster.Snapshot {
	s := *p.basis
	s.Hosts, s.VMs = slices.Clone(s.Hosts), slices.Clone(s.VMs)
	for h := range s.Hosts {
		if host := &s.Hosts[h]; p.awake[h] && !host.State.Awake() {
			host.State = cluster.On
		} else if !p.awake[h] && host.State.Awake() {
			host.State = cluster.Off
		}
	}
	for i := range s.VMs {
		seat := p.ledger.Seat(i)
		s.VMs[i].Host, s.VMs[i].GPUs = seat.Host, seat.GPUs
	}
	return &s
}
