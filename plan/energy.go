package plan

import (
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
)

// consolidate adds one round of the consolidation policy, as far as the budget goes.
func (p *planner) consolidate() error {
	policy, err := consolidate.New(p.Policy, p.Seed)
	if err != nil {
		return err
	}
	now := p.current()
	for i := range now.VMs {
		if vm := &now.VMs[i]; vm.Fixed == "" && p.coolingDown(i) {
			vm.Fixed = "it moved a short while ago"
		}
	}
	round, err := policy.Plan(now)
	if err == nil {
		round = cluster.KeepSpares(now, round)
		err = cluster.Check(now, round)
	}
	if err != nil {
		return fmt.Errorf("policy %s: %w", p.Policy, err)
	}
	mark := len(p.moves)
	p.redo(round.Moves...)
	// Half of a host's moves would save nothing, so the budget cuts between hosts.
	if keep := p.MaxMoves - mark; keep < len(round.Moves) {
		for keep > 0 && round.Moves[keep].From == round.Moves[keep-1].From {
			keep--
		}
		p.rollBack(mark + keep)
		p.outOfMoves = true
	} else {
		for _, host := range round.PowerOn {
			p.awake[host] = true
		}
	}
	p.wakeTargets(mark)
	for _, host := range round.PowerOff {
		// Someone is about to work on a host in maintenance.
		if p.ledger.Held(host) == 0 && !p.basis.Hosts[host].Maintenance {
			p.awake[host] = false
		}
	}
	return nil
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
		s.VMs[i].Host, s.VMs[i].GPUs, s.VMs[i].MovedAt = seat.Host, seat.GPUs, 0
	}
	return &s
}
