// Package plan turns a snapshot and a goal into an ordered list of moves that is
// safe at every step, with a reason for each move and for each VM that cannot move.
package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/suggest"
)

// Goal is what a plan is for. Under every goal, broken rules and overfull hosts
// are repaired first.
type Goal string

// The goals.
const (
	// Balance evens out the hosts' shares of CPU and memory.
	Balance Goal = "balance"
	// Energy empties hosts so that they can sleep, by a consolidation policy.
	Energy Goal = "energy"
	// Repair moves only what breaks a rule or overfills a host.
	Repair Goal = "repair"
)

// Options says what to plan for, and how calm to be. Start from [DefaultOptions].
type Options struct {
	Goal Goal
	// Drain holds the ids of hosts to empty for maintenance.
	Drain []string
	// MaxMoves is the budget of moves; a negative one means any number.
	MaxMoves int
	// MinGain is the least that a move must lower the imbalance times the number of
	// hosts. It is asked once more for each 32 GiB that the move copies.
	MinGain float64
	// Cooldown is how long a VM that moved stays put, unless a repair needs it.
	Cooldown time.Duration
	// Policy is the consolidation policy of the goal Energy.
	Policy string
	// Effort scales the steps of the search for balance, where 1 is the default.
	Effort float64
	Seed   uint64
}

// DefaultOptions balances with no budget, moving only what is worth it.
func DefaultOptions() Options {
	return Options{Goal: Balance, MaxMoves: -1, MinGain: 0.002, Cooldown: 30 * time.Minute, Policy: "best", Effort: 1, Seed: 1}
}

// Result is a plan that has passed the checker, and what it changes.
type Result struct {
	cluster.Plan
	// Basis is the snapshot that the plan holds for: the one given, with the
	// drained hosts in maintenance.
	Basis *cluster.Snapshot
	// Before and After have an entry for each host.
	Before, After []HostUse
	// The imbalance is the variance of the share of CPU in use plus that of memory,
	// over the hosts that are awake and usable.
	ImbalanceBefore, ImbalanceAfter float64
	// OutOfMoves says that the budget kept something from being done.
	OutOfMoves bool
	// Notes tell of what a reader of the plan should know.
	Notes []string
}

// HostUse is how full a host is. Its shares count measured use, or a VM's size
// where there is none.
type HostUse struct {
	CPU, Memory float64
	VMs         int
	Awake       bool
}

// maxPasses bounds how often the planner goes over its own result.
const maxPasses = 12

// Make plans for a goal. Unless the budget runs out, or the cluster lacks its spare
// hosts, planning again once the plan has been carried out gives no moves. If ctx is
// cancelled, the search for balance stops at the best plan so far.
func Make(ctx context.Context, s *cluster.Snapshot, options Options) (Result, error) {
	basis, err := options.basis(s)
	if err != nil {
		return Result{}, fault.Input(err)
	}
	p := newPlanner(basis, options)
	result := Result{Basis: basis, Before: p.uses(), ImbalanceBefore: p.imbalance()}
	for range maxPasses {
		changed, err := p.pass(ctx)
		if err != nil {
			return Result{}, err
		}
		if !changed {
			break
		}
	}
	p.start, p.startMark = basis, 0
	p.keepSpares()
	p.shorten()
	result.Plan = cluster.Order(basis, p.planFrom(basis, 0))
	result.Blocked = p.blockedVMs()
	if err := cluster.Check(basis, result.Plan); err != nil {
		return Result{}, fmt.Errorf("the plan fails its check: %w", err)
	}
	result.After, result.ImbalanceAfter, result.OutOfMoves, result.Notes = p.uses(), p.imbalance(), p.outOfMoves, p.notes()
	return result, nil
}

// pass plans from where the last pass ended, as a new plan would. So once a pass
// changes nothing, neither would planning again.
func (p *planner) pass(ctx context.Context) (changed bool, err error) {
	p.start, p.startMark, p.roomSearches = p.current(), len(p.moves), maxRoomSearches
	p.repair()
	switch p.Goal {
	case Balance:
		p.balance(ctx)
	case Energy:
		err = p.consolidate()
	}
	p.keepSpares()
	for i := range p.start.VMs {
		changed = changed || p.start.VMs[i].Host != p.ledger.Host(i)
	}
	if !changed {
		p.rollBack(p.startMark)
	}
	for h, awake := range p.awake {
		changed = changed || p.start.Hosts[h].State.Awake() != awake
	}
	return changed && ctx.Err() == nil, err
}

func (o *Options) basis(s *cluster.Snapshot) (*cluster.Snapshot, error) {
	if o.Goal != Balance && o.Goal != Energy && o.Goal != Repair {
		return nil, fmt.Errorf("unknown goal %q; choose from balance, energy, repair", o.Goal)
	}
	if !(o.MinGain >= 0 && o.MinGain < 1e9 && o.Effort >= 0 && o.Effort <= 1e6) || o.Cooldown < 0 {
		return nil, errors.New("the least gain, the cooldown and the effort cannot be negative or endless")
	}
	if err := s.Validate(); err != nil {
		return nil, err
	}
	basis := *s
	basis.Hosts = slices.Clone(s.Hosts)
	ids := make([]string, len(s.Hosts))
	for i := range s.Hosts {
		ids[i] = s.Hosts[i].ID
	}
	for _, id := range o.Drain {
		i := slices.Index(ids, id)
		if i >= 0 {
			basis.Hosts[i].Maintenance = true
		} else if nearest := suggest.Nearest(id, ids); nearest != "" {
			return nil, fmt.Errorf("there is no host %q to drain; did you mean %q?", id, nearest)
		} else {
			return nil, fmt.Errorf("there is no host %q to drain", id)
		}
	}
	return &basis, nil
}
