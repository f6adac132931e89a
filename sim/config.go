// Package sim simulates a data centre, exactly between events: work and energy
// are integrated, never sampled, and the cost of a run follows its events.
//
// Describe the fleet and its load in a [Config] and call [Run], or drive a
// [Simulation] one event at a time.
package sim

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/workload"
)

// Config describes one run. The simulator only reads its slices, so runs with
// different policies may share them and go side by side.
type Config struct {
	// Hosts start on if a VM is placed there at time 0, if they are needed as spares
	// or if they are to be kept on; and off otherwise.
	Hosts []cluster.Host
	// StartAwake also starts the hosts whose State is awake, though they are empty.
	StartAwake bool
	VMs        []VM
	// Tasks may be in any order. They run on the VMs that have no usage series.
	Tasks []workload.Task
	// Binding gives a VM to each task that names none.
	Binding    Binding
	Overcommit cluster.Overcommit
	// Rules bind first placement and every policy. They index VMs and Hosts.
	Rules []cluster.Rule
	// Spares lists the failures that must be survived. Spare hosts are turned on at
	// time 0 and at each round, under any policy.
	Spares []cluster.Spare
	// MinHostsOn is how many hosts a policy must leave awake, as for a quorum.
	MinHostsOn int
	// Migration is how moves behave; nil means [cluster.LiveMigration].
	Migration *cluster.Migration
	PreCopy   PreCopy
	// Network, if set, carries the Flows, the tasks' data and the moves. Without one, tasks' data
	// arrives at once, and moves have their hosts' links to themselves.
	Network *Network
	// Flows may be in any order. A host that is an end of one stays on.
	Flows []workload.Flow
	// Shortfall is what a lack of memory does.
	Shortfall Shortfall
	// SwapPenalty is p in the speed of work that swaps, 1 / (1 + p x short / asked).
	// Zero means 4.
	SwapPenalty float64
	// Controller says what the controller pursues; nil means [plan.LoopOptions] for energy.
	// Under another goal every host starts on. The policy that it names is not used.
	Controller *plan.Options
	// Policy consolidates the fleet, under the goal energy, where nil means [consolidate.None].
	// Under any goal, None turns the controller off.
	Policy consolidate.Policy
	// Drains put hosts in maintenance for a time.
	Drains []Drain
	// Placement chooses the hosts of arriving VMs, but for together groups; nil means
	// first fit by expected demand.
	Placement place.Policy
	// These are each left out by their zero value.
	Batch       Batch
	Failures    Failures
	Autoscale   Autoscale
	Tariff      Tariff
	Checkpoints Checkpoints
	// Supply, like Tariff, is that of the one site of a run that lists no Sites.
	Supply Supply
	Sites  []Site
	// RackPowerCap is the most watts of the hosts of each rack; zero means any.
	RackPowerCap float64
	// Refused is how many reservations admission turned away; the result repeats it.
	Refused int
	// Interval is the time between the controller's rounds; zero means 5 minutes.
	Interval time.Duration
	// Duration ends the run; zero means when the last task or sample does.
	Duration time.Duration
	// Seed feeds the random utilisation models and the genetic binding.
	Seed uint64
	// Records asks for [Result.Records]: a row for each task, VM, host and move.
	Records bool
	// Progress, if set, is told now and then how much of the run is done, from 0 to 1.
	Progress func(done float64)
}

// VM is a virtual machine and what drives it.
type VM struct {
	ID     string
	Size   cluster.Resources
	Needs  *cluster.Needs
	Labels cluster.Labels
	// Speed is the MIPS of one vCPU; zero means [cluster.DefaultSpeed].
	Speed   float64
	Sharing Sharing
	// Usage drives the VM in place of tasks, from its first sample to its end.
	Usage *workload.Series
	// Arrive and Leave bound the life of a VM that runs tasks. A Leave of zero
	// means that it stays.
	Arrive, Leave time.Duration
	// MinMemory is what ballooning leaves the VM, in bytes, if it asks for that much.
	MinMemory int64
	// MemoryShares weighs the VM when ballooning divides the rest; zero means 1.
	MemoryShares float64
	// Host, if set, is the id of the host that the VM starts on. At time 0 it goes
	// there even if it does not fit, as in a real cluster; later, only if it does.
	Host string
	// OnDemand says that a VM for tasks runs only while autoscaling needs it. Tasks
	// that name no VM then go to the least busy one.
	OnDemand bool
	// MaxCPU, if set, is the most vCPUs, in millionths, that autoscaling may grow it to.
	MaxCPU int64
	// Reserved says that the VM stands for a reservation, which earns Revenue if it gets a host.
	Reserved bool
	Revenue  float64
	// DirtyRate, if set, replaces that of [Config.PreCopy].
	DirtyRate int64
	// Fixed says why the VM never moves once placed, and is empty if it may.
	Fixed string
	// Terms is nil for a VM that neither waits nor boots, and is free.
	Terms *Terms
}

// Sharing is how a VM's tasks divide its cores.
type Sharing uint8

// The ways to share a VM.
const (
	// TimeShared runs all tasks at once, and slows them alike when cores are short.
	TimeShared Sharing = iota
	// SpaceShared gives each task cores of its own; the first queued task that fits starts.
	SpaceShared
	// StrictOrder is SpaceShared where no task overtakes another.
	StrictOrder
)

// Shortfall is what happens to work that gets less memory than it asks for.
type Shortfall uint8

// The effects of a memory shortfall.
const (
	// Report only counts it.
	Report Shortfall = iota
	// Wait holds a task still until it has all that it asks for.
	Wait
	// Swap slows the work by [Config.SwapPenalty].
	Swap
)
