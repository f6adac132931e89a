package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Slot is where and when a request runs. The Host of a refused one is NoHost.
type Slot struct {
	Host  int
	Start time.Duration
}

// Booking holds resources on one host from Start until just before Finish.
type Booking struct {
	ID   string
	Size Resources
	Slot
	Finish time.Duration
}

// CheckBookings is the checker for decisions over time. It replays the bookings in
// order, ends before starts, and returns the first that overfills its host.
func CheckBookings(hosts []Host, bookings []Booking) error {
	type event struct {
		at      time.Duration
		starts  int32
		booking int32
	}
	events := make([]event, 0, 2*len(bookings))
	for i := range bookings {
		b := &bookings[i]
		if b.Host < 0 || b.Host >= len(hosts) || b.Finish <= b.Start || !(Resources{}).Within(b.Size) {
			return fmt.Errorf("%s needs a host that exists, a finish after its start and no negative size", b.ID)
		}
		events = append(events, event{b.Start, 1, int32(i)}, event{b.Finish, 0, int32(i)})
	}
	slices.SortFunc(events, func(a, b event) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return int(cmp.Or(a.starts-b.starts, a.booking-b.booking))
	})
	left := make([]Resources, len(hosts))
	for i := range hosts {
		left[i] = hosts[i].Capacity()
	}
	for _, e := range events {
		b := &bookings[e.booking]
		if e.starts == 0 {
			left[b.Host] = left[b.Host].Add(b.Size)
			continue
		}
		for i, wanted := range b.Size {
			if r := Resource(i); wanted > left[b.Host][r] {
				return fmt.Errorf("at the start of %s, %s has %s of %s left and it needs %s", b.ID, hosts[b.Host].ID, r.Format(left[b.Host][r]), r, r.Format(wanted))
			}
		}
		left[b.Host] = left[b.Host].Sub(b.Size)
	}
	return nil
}
