package booking

import (
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// Allowed asks whether a host could take a request alone, and is not ruled out by a promise on another.
func Allowed(q *workload.Request, h *cluster.Host) bool {
	if q.Needs != nil {
		if room, d := cluster.NewRoom(h, cluster.Overcommit{}), cluster.NewDemand(q.Size, q.Needs); !room.Fits(&d) {
			return false
		}
	}
	return q.Size.Within(h.Capacity()) && (!q.Promised || q.Host == "" || q.Host == h.ID)
}

// Alike reports whether two hosts can swap all of some requests, as far as the four resources add up.
func Alike(a, b *cluster.Host, requests []workload.Request) bool {
	return a.Capacity() == b.Capacity() && !slices.ContainsFunc(requests, func(q workload.Request) bool { return Allowed(&q, a) != Allowed(&q, b) })
}
