package cluster

import "slices"

// A filter says why a host's room cannot take a demand, or returns no reason.
type filter func(*Room, *Demand) Reason

// The feasibility rule is these filters, in order, and then the snapshot's rules.
// The first kind asks only what a host is, and the second what it holds.
var (
	suitFilters = [...]filter{byState, byLabels, byCores, byModel}
	roomFilters = [...]filter{byAllocation, byNamed, byDevices, byUse}
)

// Refuses says why the host cannot take a demand beside what it holds. Being asleep
// is no reason.
func (r *Room) Refuses(d *Demand) Reason {
	if reason := r.Unsuited(d); reason.Refused() {
		return reason
	}
	return r.first(roomFilters[:], d)
}

// Unsuited gives only those reasons of [Room.Refuses] that no amount of room would end.
func (r *Room) Unsuited(d *Demand) Reason { return r.first(suitFilters[:], d) }

func (r *Room) first(filters []filter, d *Demand) Reason {
	for _, refuses := range filters {
		if reason := refuses(r, d); reason.Refused() {
			return reason
		}
	}
	return Reason{}
}

// Fits reports whether [Room.Refuses] gives no reason. Searches spend their time
// here, so it settles work without [Needs] in a few comparisons.
func (r *Room) Fits(d *Demand) bool {
	return d.cores <= r.cores &&
		d.size[CPU] <= r.Free[CPU] && d.size[Memory] <= r.Free[Memory] && d.size[Storage] <= r.Free[Storage] && d.size[Bandwidth] <= r.Free[Bandwidth] &&
		d.use[CPU] <= max(r.unused[CPU], 0) && d.use[Memory] <= max(r.unused[Memory], 0) &&
		(d.needs == nil || !r.Refuses(d).Refused())
}

// FitsSize is [Room.Fits] for a request or job without [Needs], and a first test for one
// with them. It has no branch and is inlined, for scans of long queues.
func (r *Room) FitsSize(size *Resources) bool {
	return (r.cores-size[CPU])|(r.Free[CPU]-size[CPU])|(r.Free[Memory]-size[Memory])|(r.Free[Storage]-size[Storage])|(r.Free[Bandwidth]-size[Bandwidth]) >= 0
}

func byState(r *Room, _ *Demand) Reason {
	switch {
	case r.cores != outOfService:
		return Reason{}
	case r.host.Maintenance:
		return Reason{Cause: InMaintenance}
	case r.host.Cordoned:
		return Reason{Cause: Cordoned}
	case r.host.UnknownLoad != "":
		return Reason{Cause: UnknownLoad}
	}
	return Reason{Cause: Unreachable}
}

func byLabels(r *Room, d *Demand) Reason {
	if d.needs != nil {
		if label := r.host.Labels.lacks(d.needs.Where); label != "" {
			return Reason{Cause: LacksLabel, What: label}
		}
	}
	return Reason{}
}

// byCores holds under any overcommit, since a vCPU cannot share a core with its own VM.
func byCores(r *Room, d *Demand) Reason {
	return short(TooFewCores, CPU.String(), d.cores, r.host.MostCores())
}

func byModel(r *Room, d *Demand) Reason {
	if d.needs != nil && len(d.needs.GPUModels) > 0 && !slices.Contains(d.needs.GPUModels, r.host.GPUModel) {
		return Reason{Cause: WrongModel, What: listOf(d.needs.GPUModels, func(model string) string { return model })}
	}
	return Reason{}
}

func byAllocation(r *Room, d *Demand) Reason {
	for i, size := range d.size {
		if size > r.Free[i] {
			return short(Allocated, Resource(i).String(), size, r.Free[i]).inCores(r.perCore)
		}
	}
	return Reason{}
}

func byNamed(r *Room, d *Demand) Reason {
	if d.needs == nil {
		return Reason{}
	}
	for _, named := range d.needs.Named {
		var left int64
		if i := r.host.Named.index(named.Name); i >= 0 {
			left = r.Named[i]
		}
		if named.Amount > max(left, 0) {
			return short(Allocated, named.Name, named.Amount, left)
		}
	}
	return Reason{}
}

func byDevices(r *Room, d *Demand) Reason {
	if d.needs == nil || d.needs.GPU == 0 {
		return Reason{}
	}
	// A share cannot span devices, and whole devices must be empty.
	var largest, empty int64
	for _, free := range r.GPUs {
		largest, empty = max(largest, free), empty+max(free, 0)/Whole
	}
	return short(Allocated, gpuName, d.needs.GPU, max(largest, empty*Whole))
}

func byUse(r *Room, d *Demand) Reason {
	for i, use := range d.use {
		if use > max(r.unused[i], 0) {
			return short(InUse, Resource(i).String(), use, r.unused[i]).inCores(r.host.CoreSpeed())
		}
	}
	return Reason{}
}
