package cluster

import (
	"math"
	"time"
)

// NoHost is the host of a VM that has none.
const NoHost = -1

// VM is one virtual machine.
type VM struct {
	ID string
	// Name is what people call it, where the id is a number or the like. It need not be unique.
	Name string
	// Host is the index of the host that runs the VM, or NoHost. A VM that is
	// moving runs on its source until the move ends.
	Host int
	// Size and Needs are what is allocated to the VM.
	Size  Resources
	Needs *Needs
	// GPUs is the devices of its host that it holds. If it is empty, the ledger chooses.
	GPUs Devices
	// Speed is the MIPS of one vCPU; zero means DefaultSpeed.
	Speed   float64
	History History
	// Fixed says why the VM must never move, and is empty if it may.
	Fixed string
	// Stopped says that it does not run, and is here only to leave a host in maintenance.
	Stopped bool
	// MovedAt is when it last moved, on the snapshot's clock, or 0.
	MovedAt time.Duration
	// Labels holds what rules may select it by, and what a driver knows of it.
	Labels Labels
}

// Title returns the VM's id, and its name if that says more, as in "101 (db-1)".
func (v *VM) Title() string {
	if v.Name == "" || v.Name == v.ID {
		return v.ID
	}
	return v.ID + " (" + v.Name + ")"
}

// History is a VM's measured demand, as shares of its size, oldest first.
// Samples are [Snapshot.Step] apart, the last ends at [Snapshot.Time], and NaN
// marks a gap. Either series is empty where nothing was measured.
type History struct {
	CPU    []float32
	Memory []float32
}

// CoreSpeed returns the MIPS of one vCPU.
func (v *VM) CoreSpeed() float64 { return speedOrDefault(v.Speed) }

// MIPS returns the speed of all vCPUs together.
func (v *VM) MIPS() float64 { return float64(v.Size[CPU]) / float64(Core) * v.CoreSpeed() }

// Demand returns the MIPS that the VM was last measured to want. Without a
// measurement its size stands in.
func (v *VM) Demand() float64 { return latestOr(v.History.CPU, 1) * v.MIPS() }

// MemoryDemand returns the bytes that the VM was last measured to want. Without
// a measurement its size stands in.
func (v *VM) MemoryDemand() float64 { return latestOr(v.History.Memory, 1) * float64(v.Size[Memory]) }

// read makes d the demand of a VM, whose CPU counts as cores x speed.
func (d *Demand) read(vm *VM, o *Overcommit) {
	d.size, d.cores, d.needs = vm.Size, vm.Size[CPU], vm.Needs
	d.size[CPU] = Instructions(d.cores, vm.CoreSpeed())
	d.measure(&vm.History, o)
}

// memoryMeasured reports whether any sample of memory is more than a gap.
func (h *History) memoryMeasured() bool { return !math.IsNaN(latestOr(h.Memory, math.NaN())) }

// useLimitsMemory reports whether allocation alone could overfill a host that measurements speak
// of: hosts use memory of their own, or it is overcommitted and some VM's use is known.
func (s *Snapshot) useLimitsMemory() bool {
	for i := range s.Hosts {
		if s.Hosts[i].OwnMemory > s.Hosts[i].Reserved {
			return true
		}
	}
	for i := 0; s.Overcommit.Memory > 1 && i < len(s.VMs); i++ {
		if s.VMs[i].History.memoryMeasured() {
			return true
		}
	}
	return false
}

// mostUse is the largest multiple of its size that a VM's use counts as. It keeps sums
// within an int64.
const mostUse = 2

func (d *Demand) measure(h *History, o *Overcommit) {
	// Where its use limits nothing it is not read, which would miss the processor's cache for each VM.
	if d.use[CPU] = 0; o.limitsUse() {
		d.use[CPU] = int64(min(max(latestOr(h.CPU, 0), 0), mostUse) * float64(d.size[CPU]))
	}
	if d.use[Memory] = 0; len(h.Memory) > 0 {
		d.use[Memory] = int64(min(max(latestOr(h.Memory, 0), 0), mostUse) * float64(d.size[Memory]))
	}
}

func latestOr(series []float32, unmeasured float64) float64 {
	for i := len(series) - 1; i >= 0; i-- {
		if share := float64(series[i]); !math.IsNaN(share) {
			return share
		}
	}
	return unmeasured
}
