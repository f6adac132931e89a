package booking

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// GPU is the name of the resource that all of a host's devices make together.
const GPU = "gpu"

// further is the index of every resource but the four.
const further = cluster.Resource(perLine)

// Resource is anything that adds up on a host: one of the four, a named one, or its
// devices pooled. No answer takes more of one than a host has, which gives bounds.
type Resource struct {
	Name  string
	index cluster.Resource
}

// Resources returns the four resources, and then the others that some request asks for.
func Resources(requests []workload.Request) (all []Resource) {
	for r := range further {
		all = append(all, Resource{r.String(), r})
	}
	add := func(name string, amount int64) {
		if r := (Resource{name, further}); amount > 0 && !slices.Contains(all, r) {
			all = append(all, r)
		}
	}
	for i := range requests {
		if needs := requests[i].Needs; needs != nil {
			add(GPU, needs.GPU)
			for _, named := range needs.Named {
				add(named.Name, named.Amount)
			}
		}
	}
	return all
}

// Asked returns how much of the resource a request takes.
func (r Resource) Asked(q *workload.Request) int64 {
	switch {
	case r.index != further:
		return q.Size[r.index]
	case q.Needs == nil:
		return 0
	case r.Name == GPU:
		return q.Needs.GPU
	}
	return q.Needs.Named.Of(r.Name)
}

// Capacity returns how much of a resource the host may allocate at one time.
func (c *Calendar) Capacity(r Resource) int64 {
	switch {
	case r.index != further:
		return c.empty.Free[r.index]
	case r.Name == GPU:
		return int64(c.host.GPUs) * cluster.Whole
	}
	return c.host.Named.Of(r.Name)
}

// Most returns the largest [Calendar.Capacity] of any host.
func (all Calendars) Most(r Resource) (most int64) {
	for _, c := range all {
		most = max(most, c.Capacity(r))
	}
	return most
}

// Lack returns how much of a resource that is short at an instant must be freed for a
// request. Beyond the four, that may be all that it asks.
func (c *Calendar) Lack(q *workload.Request, r Resource, at time.Duration) int64 {
	if r.index == further {
		return r.Asked(q)
	}
	return c.Sizes.At(at)[r.index] + q.Size[r.index] - c.Capacity(r)
}

// Largest returns the largest size that a host takes in one request. Overcommit gives
// it more vCPUs than cores, but not to one VM.
func Largest(h *cluster.Host, o cluster.Overcommit) cluster.Resources {
	size := cluster.NewRoom(h, o).Free
	size[cluster.CPU] = min(size[cluster.CPU], h.Size[cluster.CPU])
	return size
}
