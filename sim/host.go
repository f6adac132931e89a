package sim

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
)

// A host counts CPU in instructions a second, as the ledger does.
type host struct {
	hostMeter
	// curve is that of the present frequency. That of spec would cost one more miss of the cache at every event.
	curve []float64
	exact func(load float64) float64
	state cluster.State
	// asked is the CPU that the VMs here would use on cores of their own speed.
	asked int64
	// wanted is what they could use here, if the host were large enough.
	wanted cluster.Resources
	// supply and coreSpeed are capacity and speed as the frequency and any power cap leave them,
	// and full is the CPU at which the curve ends. Placement goes by the rated ones.
	supply    cluster.Resources
	full      int64
	coreSpeed float64
	// drive is nil unless the run has a regulator.
	drive *drive
	// squeezed says that some VM gets less of a resource than it wants.
	squeezed [len(cluster.Resources{})]bool
	queued   bool // in Simulation.contended
	spec     *cluster.Host
	speed    float64
	index    int
	vms      []*vm
	capacity cluster.Resources
	site     *site

	// expected is the measured CPU demand of the VMs that are here or on their way.
	expected int64
	// moves holds the moves that have room here or leave from here, of which
	// copying are sending memory. waiting holds those that have no room here yet.
	moves   []*move
	copying int
	waiting []*move

	switched       kernel.Timer
	sleepWhenEmpty bool
	wakeWhenOff    bool
	starts         int
	failedUntil    time.Duration
	// drains counts those under way.
	drains int
	// booked is the GiB x seconds of its VMs, kept only for a placement policy.
	booked float64
	// gpus is the millionths of a device that its VMs hold.
	gpus    int64
	hasGPUs bool
}

// hostMeter holds a host's integrals from time 0 to since.
type hostMeter struct {
	since                         time.Duration
	wattNanoseconds               float64
	powered, occupied, overloaded time.Duration
	// loadNanoseconds sums the share of CPU in use.
	loadNanoseconds float64
	// These sum the devices that are allocated, and their part of the watts.
	gpuNanoseconds, gpuWattNanoseconds float64
}

func (s *Simulation) buildHosts() {
	s.hosts = make([]host, len(s.config.Hosts))
	for i := range s.hosts {
		h, spec := &s.hosts[i], &s.config.Hosts[i]
		*h = host{spec: spec, curve: spec.Power.Curve, exact: spec.Power.Exact, hasGPUs: spec.GPUs > 0, index: i, state: cluster.Off, speed: spec.CoreSpeed(), capacity: spec.Size}
		h.capacity[cluster.Memory] -= spec.Reserved
		h.capacity[cluster.CPU] = cluster.Instructions(spec.Size[cluster.CPU], h.speed)
		if h.capacity[cluster.Bandwidth] == 0 {
			h.capacity[cluster.Bandwidth] = cluster.DefaultBandwidth
		}
		h.supply, h.full, h.coreSpeed = h.capacity, h.capacity[cluster.CPU], h.speed
		h.switched = kernel.Timer{Priority: atFinish, Fire: func() { s.endSwitch(h) }}
	}
}

func (h *host) watts(load float64) float64 {
	switch h.state {
	case cluster.On:
		if h.exact != nil {
			return h.exact(load)
		}
		return (&cluster.Power{Curve: h.curve}).Watts(load)
	case cluster.Booting:
		return h.spec.Power.Boot.Watts
	case cluster.ShuttingDown:
		return h.spec.Power.Shutdown.Watts
	default:
		return h.spec.Power.OffWatts
	}
}

// account brings the host's meter up to now. It comes before any change of
// state or load, so that the past is billed at the past's rate.
func (h *host) account(now time.Duration) {
	if h.integrate(&h.hostMeter, now); h.drive != nil {
		h.drive.mark()
	}
}

func (h *host) integrate(m *hostMeter, now time.Duration) {
	elapsed := now - m.since
	if elapsed == 0 {
		return
	}
	m.since = now
	load := float64(min(h.wanted[cluster.CPU], h.supply[cluster.CPU])) / float64(h.full)
	m.wattNanoseconds += h.watts(load) * float64(elapsed)
	m.loadNanoseconds += load * float64(elapsed)
	if h.hasGPUs && h.state == cluster.On {
		allocated := float64(h.gpus) / float64(cluster.Whole)
		drawn := h.spec.GPUWatts(allocated) * float64(elapsed)
		m.gpuNanoseconds, m.gpuWattNanoseconds, m.wattNanoseconds = m.gpuNanoseconds+allocated*float64(elapsed), m.gpuWattNanoseconds+drawn, m.wattNanoseconds+drawn
	}
	if h.state != cluster.Off && h.state != cluster.Unknown {
		m.powered += elapsed
	}
	if len(h.vms) > 0 {
		m.occupied += elapsed
	}
	if h.asked > h.supply[cluster.CPU] {
		m.overloaded += elapsed
	}
}

// meterAt reads the meter without moving it, so that looking at a run cannot
// change how its sums round.
func (h *host) meterAt(now time.Duration) hostMeter {
	m := h.hostMeter
	h.integrate(&m, now)
	return m
}
