package cluster

import (
	"cmp"
	"fmt"
	"slices"
)

// GPUUse says what became of a fleet's GPUs at one instant. All its amounts are in devices.
type GPUUse struct {
	Devices   float64 `json:"devices"`
	Allocated float64 `json:"allocated"`
	// Idle is what is not allocated, and a request drawn from those that want a GPU could use.
	Idle float64 `json:"idle"`
	// Stranded is what it could not use, by cause: "slivers" too small for it, "too few" devices on
	// the host, the wrong "model" or "labels", a host "out of service", or the resource that is lacking.
	Stranded map[string]float64 `json:"stranded"`
}

// mostKinds is how many of the commonest requests stand for all.
const mostKinds = 500

// MeasureGPUs judges what some rooms have left by some demands. It returns nil if there are no GPUs.
func MeasureGPUs(rooms []Room, demands []Demand) *GPUUse {
	use := &GPUUse{Stranded: map[string]float64{}}
	kinds := commonest(demands)
	for i := range rooms {
		for _, free := range rooms[i].GPUs {
			use.Devices++
			use.Allocated += float64(Whole - max(free, 0))
		}
		if slices.ContainsFunc(rooms[i].GPUs, func(free int64) bool { return free > 0 }) {
			for _, k := range kinds {
				use.strand(&rooms[i], k.Demand, k.share)
			}
		}
	}
	if use.Devices == 0 {
		return nil
	}
	if use.Allocated /= float64(Whole); len(kinds) == 0 {
		use.Idle = use.Devices - use.Allocated
	}
	return use
}

type demandKind struct {
	*Demand
	share float64
}

func commonest(demands []Demand) (kinds []demandKind) {
	index, total := map[string]int{}, 0.0
	for i := range demands {
		if d := &demands[i]; d.needs != nil && d.needs.GPU > 0 {
			key := fmt.Sprint(d.size, *d.needs)
			if _, known := index[key]; !known {
				index[key], kinds = len(kinds), append(kinds, demandKind{Demand: d})
			}
			kinds[index[key]].share++
		}
	}
	slices.SortStableFunc(kinds, func(a, b demandKind) int { return cmp.Compare(b.share, a.share) })
	kinds = kinds[:min(len(kinds), mostKinds)]
	for _, k := range kinds {
		total += k.share
	}
	for i := range kinds {
		kinds[i].share /= total
	}
	return kinds
}

func (u *GPUUse) strand(r *Room, d *Demand, share float64) {
	var cause string
	switch reason := r.Refuses(d); {
	case !reason.Refused():
	case reason.Cause == WrongModel:
		cause = "model"
	case reason.Cause == LacksLabel:
		cause = "labels"
	case reason.What == gpuName:
		cause = "too few"
	default:
		cause = cmp.Or(reason.What, "out of service")
	}
	_, each := d.needs.Devices()
	for _, free := range r.GPUs {
		switch amount := float64(share * float64(free) / float64(Whole)); {
		case free <= 0:
		case free < each:
			u.Stranded["slivers"] += amount
		case cause != "":
			u.Stranded[cause] += amount
		default:
			u.Idle += amount
		}
	}
}

// GPUUse is [MeasureGPUs] for the hosts and VMs as they stand.
func (l *Ledger) GPUUse() *GPUUse {
	rooms, demands := make([]Room, len(l.hosts)), make([]Demand, len(l.vms))
	for host := range rooms {
		rooms[host] = l.hosts[host].Room
	}
	for vm := range demands {
		demands[vm] = l.vms[vm].Demand
	}
	return MeasureGPUs(rooms, demands)
}

// FreeGPUs returns the millionths that each of a host's devices has left. The slice changes with the ledger.
func (l *Ledger) FreeGPUs(host int) []int64 { return l.hosts[host].GPUs }
