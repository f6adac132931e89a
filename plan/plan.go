// Package plan is the controller. It turns a snapshot and a goal into an ordered list of
// moves that is safe at every step, with a reason for each move and for each VM that
// cannot move: once with [Make], or round after round with a [Controller].
package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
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
	// Pack leaves the fewest hosts on, and then takes the fewest moves.
	Pack Goal = "pack"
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
	// MovesPerHour is a further budget, for the moves in [Controller.Memory] and those of a
	// round together. Zero means any number, and [ByFleet] a modest one.
	MovesPerHour int
	// MinGain is the least that a move must lower the imbalance times the number of
	// hosts. It is asked once more for each 32 GiB that the move copies.
	MinGain float64
	// Cooldown is how long a VM that moved stays put, unless a repair needs it.
	Cooldown time.Duration
	// Policy is the consolidation policy of the goal Energy.
	Policy string
	// Effort scales the steps of the searches, where 1 is the default. Time, if set, ends them
	// by the clock instead.
	Effort float64
	Time   time.Duration
	Seed   uint64
}

// DefaultOptions balances with no budget, moving only what is worth it.
func DefaultOptions() Options {
	return Options{Goal: Balance, MaxMoves: -1, MinGain: 0.002, Cooldown: 30 * time.Minute, Policy: "best", Effort: 1, Seed: 1}
}

// LoopOptions returns the defaults of a [Controller]. Consolidation policies have no cooldown
// but their own, so that those from the literature run as published.
func LoopOptions(goal Goal) Options {
	o := DefaultOptions()
	if o.Goal = goal; goal == Energy {
		o.Cooldown = 0
	}
	return o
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
	// HostsOn is how many hosts the plan leaves awake, and no plan leaves fewer than HostsBound.
	// Both are set under the goals Energy and Pack.
	HostsOn, HostsBound int
	// Repaired lists the VMs that move for the sake of a repair or a drain, and not only of the goal.
	Repaired []int
	// OutOfMoves says that the budget kept something from being done.
	OutOfMoves bool
	// Unfinished says, in a sentence each, what else than the blocked VMs was asked for and
	// is not done.
	Unfinished []string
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

func (o *Options) validate() error {
	if o.Goal != Balance && o.Goal != Energy && o.Goal != Pack && o.Goal != Repair {
		return fmt.Errorf("unknown goal %q; choose from balance, energy, pack, repair", o.Goal)
	}
	if !(o.MinGain >= 0 && o.MinGain < 1e9 && o.Effort >= 0 && o.Effort <= 1e6) || o.Cooldown < 0 || o.MovesPerHour < ByFleet {
		return errors.New("the least gain, the cooldown, the budget and the effort cannot be negative or endless")
	}
	return nil
}

func (o *Options) coolingDown(vm *cluster.VM, now time.Duration) bool {
	return vm.MovedAt != 0 && o.Cooldown > 0 && now-vm.MovedAt < o.Cooldown
}

// drain puts the hosts with some ids in maintenance.
func drain(hosts []cluster.Host, drained []string) error {
	for _, id := range drained {
		if i := slices.IndexFunc(hosts, func(h cluster.Host) bool { return h.ID == id }); i >= 0 {
			hosts[i].Maintenance = true
			continue
		}
		ids := make([]string, len(hosts))
		for i := range hosts {
			ids[i] = hosts[i].ID
		}
		if nearest := suggest.Nearest(id, ids); nearest != "" {
			return fmt.Errorf("there is no host %q to drain; did you mean %q?", id, nearest)
		}
		return fmt.Errorf("there is no host %q to drain", id)
	}
	return nil
}
