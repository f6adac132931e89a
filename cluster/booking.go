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
	// GPUs is the devices of the host that it holds for its whole stay.
	GPUs Devices
}

// Booking holds resources on one host from Start until just before Finish.
type Booking struct {
	ID    string
	Size  Resources
	Needs *Needs
	Slot
	Finish time.Duration
}

// CheckBookings is the checker for decisions over time. It replays the bookings in
// order, ends before starts, and returns the first that its host's [Room] refuses,
// or that does not name devices with room for it.
func CheckBookings(hosts []Host, o Overcommit, bookings []Booking) error {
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
		if err := b.Needs.Validate(); err != nil {
			return fmt.Errorf("%s: %w", b.ID, err)
		}
		events = append(events, event{b.Start, 1, int32(i)}, event{b.Finish, 0, int32(i)})
	}
	slices.SortFunc(events, func(a, b event) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return int(cmp.Or(a.starts-b.starts, a.booking-b.booking))
	})
	rooms := make([]Room, len(hosts))
	for i := range hosts {
		rooms[i] = NewRoom(&hosts[i], o)
	}
	var d Demand
	for _, e := range events {
		b := &bookings[e.booking]
		d = NewDemand(b.Size, b.Needs)
		switch room := &rooms[b.Host]; {
		case e.starts == 0:
			room.Give(&d, b.GPUs)
		case !room.Fits(&d):
			return fmt.Errorf("at the start of %s, %s", b.ID, room.Refuses(&d).Text(&hosts[b.Host], "it"))
		case !room.Holds(&d, b.GPUs):
			return fmt.Errorf("at the start of %s, the GPUs %v of %s are not as many as it needs, or lack room for it", b.ID, b.GPUs.Indices(), hosts[b.Host].ID)
		default:
			room.Take(&d, b.GPUs)
		}
	}
	return nil
}
