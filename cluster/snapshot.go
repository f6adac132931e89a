package cluster

import (
	"math"
	"time"
)

// Snapshot is a cluster at one instant, with its past and nothing of its
// future. A policy reads it and must neither change it nor keep it: the
// simulator reuses its memory for the next round.
type Snapshot struct {
	// Time is when the snapshot was taken, counted from the start of a
	// simulation or from the Unix epoch.
	Time time.Duration
	// Step is the time between the samples of each VM's history.
	Step    time.Duration
	Hosts   []Host
	VMs     []VM
	Stopped []StoppedVM
	// Moving lists the moves under way. Their VMs hold room on both hosts and
	// cannot be moved again until they land.
	Moving     []Move
	Overcommit Overcommit
	Migration  Migration
	Rules      []Rule
	// Spares lists the failures that must be survived (N+1).
	Spares []Spare
	// MinHostsOn is the quorum: how many hosts must stay awake, also after a failure of Spares.
	MinHostsOn int
	// Grid tells of price, carbon and power. It is nil where nothing is known of them, and is not stored.
	Grid Grid `json:"-"`
	// Source says where the snapshot was taken. It never holds a secret.
	Source string
	// Unmatched tells of the VMs that rules name, and that are not known to exist.
	Unmatched []string
	// Warnings lists what its source left out or left in doubt.
	Warnings []string
}

// Overcommit says how many times over a host may be allocated. Zero means 1.
// CPU counts as cores x speed.
type Overcommit struct {
	CPU    float64
	Memory float64
	// CPUUsed is how far a move may raise a host's measured use of CPU, as a multiple of
	// what it has. Memory that is in use can never be given twice.
	CPUUsed float64
}

// Unlimited returns the overcommit ratio that never keeps a VM out.
func Unlimited() float64 { return math.Inf(1) }

func (o *Overcommit) limitsUse() bool { return o.CPUUsed <= math.MaxFloat64 }

// preloaded is how many VMs' newest samples are fetched together: more than a processor
// can wait for at once, and far fewer than its nearest cache holds.
const preloaded = 64

// Preload speeds up a loop that reads the newest sample of each VM in turn, if it is called
// for each. Every history lies elsewhere in memory, and is fetched several times sooner by a
// loop that does nothing else. It changes nothing.
func (s *Snapshot) Preload(vm int) {
	if vm%preloaded == 0 {
		fetchNewest(s.VMs[vm:])
	}
}

//go:noinline
func fetchNewest(vms []VM) (sum float32) {
	for i := range vms[:min(len(vms), preloaded)] {
		if cpu := vms[i].History.CPU; len(cpu) > 0 {
			sum += cpu[len(cpu)-1]
		}
		if memory := vms[i].History.Memory; len(memory) > 0 {
			sum += memory[len(memory)-1]
		}
	}
	return sum
}

// Migration is how a live move behaves. The zero value moves VMs at once and
// for free.
type Migration struct {
	// LinkShare is the part of a host's link that moves may use, up to 1.
	LinkShare float64
	// Slowdown is the part of its CPU that a VM loses while it moves.
	Slowdown float64
	// Contend makes the moves into and out of a host divide its share.
	Contend bool
	// Parallel is the most moves that a host takes part in at once; zero means any number.
	Parallel int
	// HoldSource keeps the VM's room on its source until the move ends.
	HoldSource bool
	// Restart says that a move is an eviction: the VM stops, and the cluster starts another
	// in its place, on a host of its own choice. The other fields are then zero.
	Restart bool
}

// LiveMigration returns the usual model: half the link, shared among up to four
// moves, a tenth of the VM's CPU, and room held on both hosts.
func LiveMigration() Migration {
	return Migration{LinkShare: 0.5, Slowdown: 0.1, Contend: true, Parallel: 4, HoldSource: true}
}

// DefaultBandwidth is the link assumed for moves when a host states none.
const DefaultBandwidth = 10 * Gbit

// BytesPerSecond returns how fast all moves together can cross a host's link.
func (m Migration) BytesPerSecond(h *Host) float64 {
	if m.LinkShare == 0 {
		return math.Inf(1)
	}
	link := h.Size[Bandwidth]
	if link == 0 {
		link = DefaultBandwidth
	}
	return m.LinkShare * float64(link) / 8
}

// Seconds returns how long a move takes when it has both links to itself.
func (m Migration) Seconds(vm *VM, from, to *Host) float64 {
	return float64(vm.ToCopy()) / min(m.BytesPerSecond(from), m.BytesPerSecond(to))
}
