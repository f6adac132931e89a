package cluster

import (
	"math"
	"slices"
)

const (
	// boundless is a limit that no sum of sizes reaches, and that leaves room to
	// subtract without overflow.
	boundless = math.MaxInt64 / 2
	// outOfService stands for the cores of a host that takes nothing.
	outOfService = -1
)

// measured holds a measured amount of CPU, in instructions a second, and of memory.
type measured [Memory + 1]int64

// Demand is what one VM, request or job asks of a host.
type Demand struct {
	size  Resources
	cores int64
	// use is zero for what was never measured, which allocation alone then limits, unless a ledger assumes more.
	use   measured
	needs *Needs
}

// NewDemand returns the demand of a request or a job, whose vCPUs are cores of
// whichever host takes it.
func NewDemand(size Resources, needs *Needs) Demand {
	return Demand{size: size, cores: size[CPU], needs: needs}
}

// Room is what one host has left, at an instant or at its fullest over some time.
// Any amount may be negative on a host that is overfull.
type Room struct {
	Free  Resources
	cores int64
	// unused is what the host has beyond the measured use of its VMs.
	unused measured
	// Named follows the host's named resources, and GPUs its devices.
	Named, GPUs []int64
	host        *Host
	// perCore is how much of Free's CPU a millionth of one of the host's cores is.
	perCore float64
}

// NewRoom returns the room of an empty host, for demands from [NewDemand].
func NewRoom(h *Host, o Overcommit) Room {
	var r Room
	r.reset(h, o, 1)
	return r
}

func (r *Room) reset(h *Host, o Overcommit, perCore float64) {
	r.host, r.perCore, r.Free, r.cores = h, perCore, h.Capacity(), h.MostCores()
	r.Free[CPU] = timesOver(Instructions(h.Size[CPU], perCore), o.CPU)
	r.Free[Memory] = timesOver(r.Free[Memory], o.Memory)
	if !h.Usable() {
		r.cores = outOfService
	}
	r.unused = h.usable(o)
	r.Named, r.GPUs = r.Named[:0], r.GPUs[:0]
	for _, named := range h.Named {
		r.Named = append(r.Named, named.Amount)
	}
	for range h.GPUs {
		r.GPUs = append(r.GPUs, Whole)
	}
}

// Instructions returns how many instructions a second some millionths of a core
// make at a speed in MIPS. Whole numbers keep sums over VMs from drifting.
func Instructions(cpu int64, speed float64) int64 { return int64(float64(cpu)*speed + 0.5) }

func timesOver(amount int64, ratio float64) int64 {
	if ratio == 0 || ratio == 1 {
		return amount
	}
	if product := float64(amount) * ratio; product < boundless {
		return int64(product + 0.5)
	}
	return boundless
}

// Clone returns a copy that shares no amount with r.
func (r *Room) Clone() Room {
	clone := *r
	clone.Named, clone.GPUs = slices.Clone(r.Named), slices.Clone(r.GPUs)
	return clone
}

// Take allocates a demand, whether or not it fits, on devices such as [Room.Pick] gives.
func (r *Room) Take(d *Demand, on Devices) { r.add(d, on, -1) }

// Give undoes a [Room.Take].
func (r *Room) Give(d *Demand, on Devices) { r.add(d, on, +1) }

func (r *Room) add(d *Demand, on Devices, sign int64) {
	for i := range r.Free {
		r.Free[i] += sign * d.size[i]
	}
	r.unused[CPU] += sign * d.use[CPU]
	r.unused[Memory] += sign * d.use[Memory]
	if d.needs == nil {
		return
	}
	for _, named := range d.needs.Named {
		if i := r.host.Named.index(named.Name); i >= 0 {
			r.Named[i] += sign * named.Amount
		}
	}
	for i := range r.GPUs {
		r.GPUs[i] += sign * int64(on>>i&1) * min(d.needs.GPU, Whole)
	}
}

// Pick returns the devices that a demand should take: the fullest that have room,
// which keeps others whole, and failing those the emptiest.
func (r *Room) Pick(d *Demand) (picked Devices) {
	count, each := d.needs.Devices()
	for range min(count, len(r.GPUs)) {
		best := -1
		for i, free := range r.GPUs {
			if picked>>i&1 == 0 && (best < 0 || free >= each && free < r.GPUs[best] || r.GPUs[best] < each && free > r.GPUs[best]) {
				best = i
			}
		}
		picked |= 1 << best
	}
	return picked
}

// Holds reports whether some devices are as many as a demand needs, and each has room for it.
func (r *Room) Holds(d *Demand, on Devices) bool {
	count, each := d.needs.Devices()
	for i, free := range r.GPUs {
		if on>>i&1 == 1 && free >= each {
			on, count = on&^(1<<i), count-1
		}
	}
	return on == 0 && count == 0
}
