package sim

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// GPUFigures is what became of a fleet's GPUs.
type GPUFigures struct {
	// Allocated is the mean share that VMs and jobs held.
	Allocated float64 `json:"allocated"`
	// EnergyKWh is their part of all the energy.
	EnergyKWh float64 `json:"energy_kwh"`
	// Peak is their use when the most was allocated, to within peakStep.
	Peak *cluster.GPUUse `json:"peak"`
}

// peakStep is how much higher a peak must be to be measured again, as that looks at every host and VM.
const peakStep = 1.01

// gpuPeak follows the millionths of a GPU that are allocated.
type gpuPeak struct {
	allocated int64
	use       *cluster.GPUUse
}

func (v *vm) gpus() int64 {
	if v.spec.Needs == nil {
		return 0
	}
	return v.spec.Needs.GPU
}

// countGPUs comes before a VM with GPUs changes its host in the ledger.
func (s *Simulation) countGPUs(v *vm, from, to int) {
	if from == cluster.NoHost && to != cluster.NoHost {
		s.gpus.allocated += v.gpus()
	} else if from != cluster.NoHost && to == cluster.NoHost {
		s.gpus.use = s.peakGPUs()
		s.gpus.allocated -= v.gpus()
	}
}

func (s *Simulation) peakGPUs() *cluster.GPUUse {
	if use := s.gpus.use; use != nil && float64(s.gpus.allocated) <= peakStep*use.Allocated*float64(cluster.Whole) {
		return use
	}
	return s.ledger.GPUUse()
}

func (s *Simulation) sumGPUs(now time.Duration) *GPUFigures {
	var figures GPUFigures
	devices := 0
	for i := range s.hosts {
		if h := &s.hosts[i]; h.spec.GPUs > 0 {
			m := h.meterAt(now)
			devices, figures.Allocated, figures.EnergyKWh = devices+h.spec.GPUs, figures.Allocated+m.gpuNanoseconds, figures.EnergyKWh+m.gpuWattNanoseconds/wattNanosecondsPerKWh
		}
	}
	if devices == 0 {
		return nil
	}
	figures.Allocated, figures.Peak = share(figures.Allocated, float64(devices)*float64(now)), s.peakGPUs()
	return &figures
}
