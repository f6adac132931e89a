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
	// Host is the index of the host that runs the VM, or NoHost. A VM that is
	// moving runs on its source until the move ends.
	Host int
	// Size is what the VM was promised.
	Size Resources
	// Speed is the MIPS of one vCPU; zero means DefaultSpeed.
	Speed   float64
	History History
	// Fixed says why the VM must never move, and is empty if it may.
	Fixed string
	// MovedAt is when it last moved, on the snapshot's clock, or 0.
	MovedAt time.Duration
	// Labels holds what a driver knows of the VM, such as its kind.
	Labels map[string]string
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

func latestOr(series []float32, unmeasured float64) float64 {
	for i := len(series) - 1; i >= 0; i-- {
		if share := float64(series[i]); !math.IsNaN(share) {
			return share
		}
	}
	return unmeasured
}
