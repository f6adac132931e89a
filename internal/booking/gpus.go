package booking

import (
	"cmp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// GPUsAtPeak measures the GPUs when the most of them is allocated, for the last time. Bookings on
// no host only count among the requests that the rest is judged by. It returns nil if there are no GPUs.
func GPUsAtPeak(hosts []cluster.Host, o cluster.Overcommit, count int, at func(i int) cluster.Booking) *cluster.GPUUse {
	if !slices.ContainsFunc(hosts, func(h cluster.Host) bool { return h.GPUs > 0 }) {
		return nil
	}
	type change struct {
		at time.Duration
		by int64
	}
	var changes []change
	demands := make([]cluster.Demand, count)
	for i := range demands {
		b := at(i)
		if demands[i] = cluster.NewDemand(b.Size, b.Needs); b.Host != cluster.NoHost && b.Needs != nil {
			changes = append(changes, change{b.Start, b.Needs.GPU}, change{b.Finish, -b.Needs.GPU})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.by, b.by)) })
	var peak change
	var allocated int64
	for _, c := range changes {
		if allocated += c.by; c.by > 0 && allocated >= peak.by {
			peak = change{c.at, allocated}
		}
	}
	rooms := make([]cluster.Room, len(hosts))
	for h := range rooms {
		rooms[h] = cluster.NewRoom(&hosts[h], o)
	}
	for i := range demands {
		if b := at(i); b.Host != cluster.NoHost && b.Start <= peak.at && peak.at < b.Finish {
			rooms[b.Host].Take(&demands[i], b.GPUs)
		}
	}
	return cluster.MeasureGPUs(rooms, demands)
}
