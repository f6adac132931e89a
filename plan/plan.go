// Package plan turns a snapshot and a goal into an ordered list of moves that is
// safe at every step, with a reason for each move and for each VM that cannot move.
package plan

import "time"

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
	// MinGain is the least that a move must lower the imbalance, scaled by the
	// memory that it copies.
	MinGain float64
	// Cooldown is how long a VM that moved stays put, unless a repair needs it.
	Cooldown time.Duration
	// Policy is the consolidation policy of the goal Energy.
	Policy string
	// Effort scales the steps of the search for balance, where 1 is the default.
	Effort float64
	Seed   uint64
}
