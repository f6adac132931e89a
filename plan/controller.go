package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/plugin/process"
)

const (
	// maxPasses bounds how often the planner goes over its own result.
	maxPasses = 12
	// spareRepairEvery is how often a loop under the goal Energy looks for moves that would
	// restore its spare hosts, which costs more than all else in a round. Sleeping hosts
	// are woken for that in every round.
	spareRepairEvery = time.Hour
)

// Controller decides what one cluster does, round after round: it repairs, pursues the
// goal, keeps the spare hosts, and checks the plan. The simulator, replay and watch each
// keep one for a whole run, so its policy keeps its forecasts. It serves one goroutine.
type Controller struct {
	// Memory is for whoever carries the plans out to keep up to date.
	Memory Memory

	options Options
	policy  consolidate.Policy
	// settles says that no round follows, so the policy is asked until it has nothing to add.
	settles bool
	// pending, if set, marks the hosts from which VMs would have to move again.
	pending []bool
	ledger  cluster.Ledger
	// fresh says that the ledger is still that of the last snapshot given to Decide.
	fresh          bool
	spareRepairDue time.Duration
}

// NewController returns a controller that has seen no round. Start the options from
// [LoopOptions]. If policy is nil, it is the one that they name.
func NewController(options Options, policy consolidate.Policy) (*Controller, error) {
	err := options.validate()
	if err == nil && policy == nil && options.Goal == Energy {
		policy, err = consolidate.New(options.Policy, options.Seed)
	}
	if err != nil {
		return nil, fault.Input(err)
	}
	return &Controller{options: options, policy: policy}, nil
}

// Make is [Controller.Settle] on a new controller.
func Make(ctx context.Context, s *cluster.Snapshot, options Options) (Result, error) {
	c, err := NewController(options, nil)
	if err != nil {
		return Result{}, err
	}
	return c.Settle(ctx, s)
}

// Settle is a round that no other follows, and so goes on until the cluster has
// settled. Unless the budget runs out, or the cluster lacks its spare hosts, planning
// again once the plan has been carried out gives no moves. If ctx is cancelled, the
// search for balance stops at the best plan so far.
func (c *Controller) Settle(ctx context.Context, s *cluster.Snapshot) (Result, error) {
	c.settles = true
	defer func() { c.settles = false }()
	return c.Round(ctx, s)
}

// Round returns the next round's plan in the order that a cluster needs, and what it changes.
func (c *Controller) Round(ctx context.Context, s *cluster.Snapshot) (Result, error) {
	if err := s.Validate(); err != nil {
		return Result{}, fault.Input(err)
	}
	basis, err := c.basis(s)
	if err != nil {
		return Result{}, fault.Input(err)
	}
	p := c.newPlanner(basis)
	result := Result{Basis: basis, Before: p.uses(), ImbalanceBefore: p.moments().variance()}
	if c.options.Goal == Energy || c.options.Goal == Pack {
		result.HostsBound = p.hostsBound()
	}
	var plan cluster.Plan
	if c.fresh = false; c.onlyConsolidates(basis, nil) {
		if plan, p.outOfMoves, err = c.consolidate(basis, p.MaxMoves); err == nil {
			p.adopt(plan)
		}
	} else {
		plan, err = p.search(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	result.Plan = cluster.Order(basis, plan)
	result.After, result.ImbalanceAfter, result.OutOfMoves, result.Notes = p.uses(), p.moments().variance(), p.outOfMoves, p.notes()
	result.Unfinished, result.Repaired = p.unfinished(&result), p.repaired
	if verdict := p.verdict(plan.Blocked); verdict != "" {
		result.Notes = slices.Insert(result.Notes, 0, verdict)
	}
	for _, awake := range p.awake {
		if awake && (c.options.Goal == Energy || c.options.Goal == Pack) {
			result.HostsOn++
		}
	}
	return result, nil
}

// Decide returns the steps of [Controller.Round] alone, for a snapshot that is known to be
// valid. Describing them can cost more than finding them.
// Moved lists the VMs that have moved since the last call, as [cluster.Ledger.Follow] asks, or is nil.
func (c *Controller) Decide(ctx context.Context, s *cluster.Snapshot, moved []int) (cluster.Plan, error) {
	basis, err := c.basis(s)
	asGiven := err == nil && len(s.VMs) > 0 && &basis.VMs[0] == &s.VMs[0]
	if !c.fresh || !asGiven {
		moved = nil
	}
	switch c.fresh = false; {
	case err != nil:
		return cluster.Plan{}, fault.Input(err)
	case c.onlyConsolidates(basis, moved):
		plan, _, err := c.consolidate(basis, c.budget(basis))
		c.fresh = asGiven && c.options.Cooldown == 0
		return plan, err
	}
	return c.newPlanner(basis).search(ctx)
}

// basis returns the snapshot with what the controller adds to it: its drains, and what
// would only be refused, or fail again.
func (c *Controller) basis(s *cluster.Snapshot) (*cluster.Snapshot, error) {
	basis := *s
	doubted := s.Doubted()
	if doubted != nil || len(c.options.Drain) > 0 {
		basis.Hosts = slices.Clone(s.Hosts)
	}
	for host, other := range doubted {
		basis.Hosts[host].KeepOn = basis.Hosts[host].KeepOn || other != cluster.NoHost
	}
	c.Memory.restrain(&basis)
	return &basis, drain(basis.Hosts, c.options.Drain)
}

// fixing returns a copy of some VMs in which those that pass a test must not move.
func fixing(vms []cluster.VM, why string, test func(*cluster.VM) bool) []cluster.VM {
	vms = slices.Clone(vms)
	for i := range vms {
		if vm := &vms[i]; vm.Fixed == "" && test(vm) {
			vm.Fixed = why
		}
	}
	return vms
}

// onlyConsolidates reports whether a round is the policy's alone, as most of a loop's are.
// If so, it leaves the ledger fresh from the snapshot.
func (c *Controller) onlyConsolidates(s *cluster.Snapshot, moved []int) bool {
	if c.settles || c.options.Goal != Energy {
		return false
	}
	if moved != nil {
		c.ledger.Follow(s, moved)
	} else {
		c.ledger.Reset(s)
	}
	if _, off := c.policy.(consolidate.None); off && len(c.options.Drain) == 0 {
		return true
	}
	if c.ledger.NeedsRepair() {
		return false
	}
	if len(s.Spares) == 0 || s.Time < c.spareRepairDue {
		return true
	}
	c.spareRepairDue = s.Time + spareRepairEvery
	usable := make([]bool, len(s.Hosts))
	for i := range usable {
		usable[i] = s.Hosts[i].Usable() || s.Hosts[i].State.Awake()
	}
	return c.ledger.FewerUnsurvivable(s.Spares, usable, 1)
}

// consolidate asks the policy, and checks its plan on the ledger, which must be fresh from s.
// It also reports whether the budget cut the plan short.
func (c *Controller) consolidate(s *cluster.Snapshot, budget int) (plan cluster.Plan, cut bool, err error) {
	shown := *s
	if c.options.Cooldown > 0 || c.settles {
		shown.VMs = fixing(s.VMs, "it moved a short while ago", func(vm *cluster.VM) bool { return c.options.coolingDown(vm, s.Time) })
	}
	policy := c.policy
	if c.settles {
		// Planning again would start from a new policy, whose own pacing the cooldown replaces.
		if policy, err = consolidate.New(c.options.Policy, c.options.Seed); err != nil {
			return plan, false, err
		}
		defer process.Close(policy)
		for i := range shown.VMs {
			shown.VMs[i].MovedAt = 0
		}
	}
	if borrower, ok := policy.(consolidate.Borrower); ok && c.options.Cooldown == 0 && !c.settles {
		c.ledger.Try(func() { plan = borrower.PlanOn(s, &c.ledger) })
	} else if plan, err = policy.Plan(&shown); err != nil {
		return plan, false, fmt.Errorf("the policy failed: %w", err)
	}
	// Someone is about to work on a host that is drained or cordoned.
	plan.PowerOff = slices.DeleteFunc(slices.Clone(plan.PowerOff), func(host int) bool {
		return host >= 0 && host < len(s.Hosts) && (s.Hosts[host].Maintenance || s.Hosts[host].Cordoned)
	})
	if plan = cluster.KeepSpares(&shown, plan); len(plan.Moves) > budget {
		// Half of a host's moves would save nothing, unless later rounds make the rest.
		keep := budget
		for keep > 0 && plan.Moves[keep].From == plan.Moves[keep-1].From {
			keep--
		}
		if keep == 0 && !c.settles {
			keep = budget
		}
		plan, cut = cluster.KeepSpares(&shown, withoutHalfGroups(&shown, plan, keep)), true
	}
	if plan.Empty() {
		return plan, cut, nil
	}
	if c.options.Cooldown > 0 {
		c.ledger.Reset(&shown)
	}
	if c.ledger.Try(func() { err = c.ledger.Replay(plan) }); err != nil {
		return plan, cut, fmt.Errorf("the policy's plan is not safe: %w", err)
	}
	return plan, cut, nil
}

// withoutHalfGroups returns at most some of a plan's first moves, ending where no rule is half mended.
func withoutHalfGroups(s *cluster.Snapshot, plan cluster.Plan, keep int) cluster.Plan {
	for ; keep > 0 && len(s.Rules) > 0; keep-- {
		if err := cluster.NewLedger(s).Replay(plan.FirstMoves(keep)); err == nil || errors.Is(err, cluster.ErrNoSpare) {
			break
		}
	}
	return plan.FirstMoves(keep)
}
