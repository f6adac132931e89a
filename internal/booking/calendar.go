// Package booking holds what admission and placement share: the feasibility rule
// over time, the validation of a problem, and the limits of a search.
package booking

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/timeline"
	"github.com/tonnage/tonnage/workload"
)

// perLine is how many amounts one timeline follows.
const perLine = len(cluster.Resources{})

// Calendar is one host's [cluster.Room] over time. Its timelines only say how full the
// host gets; the room says what fits. Goroutines may share it while none changes it.
type Calendar struct {
	// Sizes follows the four resources.
	Sizes timeline.Timeline
	// largest settles work without needs, for which no filter looks beyond size and state.
	largest cluster.Resources
	// further follows the host's named resources and then its devices.
	further []*timeline.Timeline
	empty   cluster.Room
	host    *cluster.Host
}

// New returns the calendar of an empty host.
func New(h *cluster.Host, o cluster.Overcommit) *Calendar {
	c := &Calendar{empty: cluster.NewRoom(h, o), host: h, largest: Largest(h, o)}
	if !h.Usable() {
		c.largest[cluster.CPU] = -1
	}
	c.Sizes = *timeline.New(c.empty.Free)
	for amounts := range slices.Chunk(slices.Concat(c.empty.Named, c.empty.GPUs), perLine) {
		var capacity cluster.Resources
		copy(capacity[:], amounts)
		c.further = append(c.further, timeline.New(capacity))
	}
	return c
}

// Calendars is the calendars of a problem's hosts, in order.
type Calendars []*Calendar

// Empty returns a calendar for each host.
func Empty(hosts []cluster.Host, o cluster.Overcommit) Calendars {
	all := make(Calendars, len(hosts))
	for h := range hosts {
		all[h] = New(&hosts[h], o)
	}
	return all
}

// Suits reports whether the host could take a request if it held nothing else.
func (c *Calendar) Suits(r *workload.Request) bool {
	size, most := &r.Size, &c.largest
	return (most[0]-size[0])|(most[1]-size[1])|(most[2]-size[2])|(most[3]-size[3]) >= 0 && (r.Needs == nil || c.meetsNeeds(r))
}

func (c *Calendar) meetsNeeds(r *workload.Request) bool { return !c.Unsuited(r).Refused() }

// Suit reports whether [Calendar.Suits] holds for some host.
func (all Calendars) Suit(r *workload.Request) bool {
	return slices.ContainsFunc(all, func(c *Calendar) bool { return c.Suits(r) })
}

// Fits reports whether the host can take a request for its whole stay from start.
func (c *Calendar) Fits(r *workload.Request, start time.Duration) bool {
	finish := start + r.Duration()
	return c.Sizes.Fits(start, finish, r.Size) && c.Suits(r) && (r.Needs == nil || !c.Refuses(r, start, finish).Refused())
}

// Refuses says why the host cannot take a request from start until finish.
func (c *Calendar) Refuses(r *workload.Request, start, finish time.Duration) cluster.Reason {
	room, d := c.Room(start, finish), cluster.NewDemand(r.Size, r.Needs)
	return room.Refuses(&d)
}

// Room returns what is left of each resource and device when that is least.
func (c *Calendar) Room(start, finish time.Duration) cluster.Room {
	room, left := c.empty, make([]int64, 0, perLine*len(c.further))
	room.Free = room.Free.Sub(c.Sizes.Peak(start, finish))
	for _, line := range c.further {
		free := line.Capacity().Sub(line.Peak(start, finish))
		left = append(left, free[:]...)
	}
	room.Named, room.GPUs = left[:len(room.Named)], left[len(room.Named):][:len(room.GPUs)]
	return room
}

// Pick returns the devices that a request should take for its whole stay from start.
func (c *Calendar) Pick(r *workload.Request, start time.Duration) cluster.Devices {
	if r.Needs == nil || r.Needs.GPU == 0 {
		return 0
	}
	room, d := c.Room(start, start+r.Duration()), cluster.NewDemand(r.Size, r.Needs)
	return room.Pick(&d)
}

// Book takes room for a request on a host, on the devices that [Calendar.Pick] gives.
func (all Calendars) Book(r *workload.Request, host int, start time.Duration) cluster.Slot {
	slot := cluster.Slot{Host: host, Start: start, GPUs: all[host].Pick(r, start)}
	all.Take(r, slot)
	return slot
}

// Take holds a slot for a request, whether or not it fits.
func (all Calendars) Take(r *workload.Request, slot cluster.Slot) {
	c := all[slot.Host]
	if c.Sizes.Add(slot.Start, slot.Start+r.Duration(), r.Size); r.Needs != nil {
		c.changeFurther(r, slot, (*timeline.Timeline).Add)
	}
}

// Give undoes a [Calendars.Take].
func (all Calendars) Give(r *workload.Request, slot cluster.Slot) {
	c := all[slot.Host]
	if c.Sizes.Remove(slot.Start, slot.Start+r.Duration(), r.Size); r.Needs != nil {
		c.changeFurther(r, slot, (*timeline.Timeline).Remove)
	}
}

func (c *Calendar) changeFurther(r *workload.Request, slot cluster.Slot, change func(*timeline.Timeline, time.Duration, time.Duration, cluster.Resources)) {
	for n, line := range c.further {
		var size cluster.Resources
		for k := range size {
			if i := n*perLine + k; i < len(c.host.Named) || slot.GPUs>>(i-len(c.host.Named))&1 == 1 {
				size[k] = c.asked(r, i)
			}
		}
		if size != (cluster.Resources{}) {
			change(line, slot.Start, slot.Start+r.Duration(), size)
		}
	}
}

// asked returns what a request takes of the host's ith further resource, or of that device if it sits there.
func (c *Calendar) asked(r *workload.Request, i int) int64 {
	if i < len(c.host.Named) {
		return r.Needs.Named.Of(c.host.Named[i].Name)
	}
	_, each := r.Needs.Devices()
	return each
}

// instants puts one question to each named resource and each device that a request
// could use. The devices' answers are sorted.
func (c *Calendar) instants(r *workload.Request, ask func(*timeline.Timeline, cluster.Resources) time.Duration) (named, devices []time.Duration) {
	for i := range len(c.host.Named) + c.host.GPUs {
		var size cluster.Resources
		switch size[i%perLine] = c.asked(r, i); {
		case size[i%perLine] == 0:
		case i < len(c.host.Named):
			named = append(named, ask(c.further[i/perLine], size))
		default:
			devices = append(devices, ask(c.further[i/perLine], size))
		}
	}
	slices.Sort(devices)
	return named, devices
}

// Earliest returns the first start, between from and latest inclusive, at which a request fits.
func (c *Calendar) Earliest(r *workload.Request, from, latest time.Duration) (time.Duration, bool) {
	if r.Needs == nil {
		start, found := c.Sizes.Earliest(from, latest, r.Duration(), r.Size)
		return start, found && c.Suits(r)
	}
	for suits := c.Suits(r); suits && from <= latest; {
		start, found := c.Sizes.Earliest(from, latest, r.Duration(), r.Size)
		if !found || !c.Refuses(r, start, start+r.Duration()).Refused() {
			return start, found
		}
		if start == latest {
			break
		}
		// Leap to when each named resource, and enough of the devices, next have room.
		waits, devices := c.instants(r, func(line *timeline.Timeline, size cluster.Resources) time.Duration {
			if at, ok := line.Earliest(start, latest, r.Duration(), size); ok {
				return at
			}
			return timeline.Forever
		})
		count, _ := r.Needs.Devices()
		from = slices.Max(slices.Concat(waits, devices[:count], []time.Duration{start + 1}))
	}
	return 0, false
}

// WhyFull returns the instant of [Calendar.FirstFull], and the rule's reason.
func (c *Calendar) WhyFull(r *workload.Request, start time.Duration) (time.Duration, cluster.Reason) {
	at, _, _ := c.FirstFull(r, start)
	if r.Needs == nil {
		start = at // Only a device must be free for all the time before, too.
	}
	return at, c.Refuses(r, start, at+1)
}

// FirstFull returns the first instant that a request, started at start, cannot stay
// for, and what is short then. Only the four resources count unless the host suits it.
func (c *Calendar) FirstFull(r *workload.Request, start time.Duration) (at time.Duration, short Resource, full bool) {
	finish := start + r.Duration()
	at, resource, full := c.Sizes.FirstFull(start, finish, r.Size)
	if r.Needs == nil || !c.Suits(r) {
		return at, Resource{Name: resource.String(), index: resource}, full
	}
	if full {
		finish = at
	}
	ends, devices := c.instants(r, func(line *timeline.Timeline, size cluster.Resources) time.Duration {
		if end, _, ends := line.FirstFull(start, finish, size); ends {
			return end
		}
		return finish
	})
	// It sits on the devices that last longest.
	count, _ := r.Needs.Devices()
	if end := slices.Min(slices.Concat(ends, devices[len(devices)-count:], []time.Duration{finish})); end < finish {
		return end, Resource{Name: c.Refuses(r, start, end+1).What, index: further}, true
	}
	return at, Resource{Name: resource.String(), index: resource}, full
}
