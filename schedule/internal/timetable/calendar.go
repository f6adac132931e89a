package timetable

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/workload"
)

// calendar is what is booked on each host. Jobs without Needs go straight to its
// sizes, which are the calendars' own unless a search has put profiles there.
type calendar struct {
	booking.Calendars
	sizes []sizes
}

type sizes interface {
	Add(start, finish time.Duration, size cluster.Resources)
	Remove(start, finish time.Duration, size cluster.Resources)
	Earliest(from, latest, length time.Duration, size cluster.Resources) (time.Duration, bool)
}

func newCalendar(hosts []cluster.Host) *calendar {
	c := &calendar{Calendars: booking.Empty(hosts, cluster.Overcommit{})}
	for _, host := range c.Calendars {
		c.sizes = append(c.sizes, &host.Sizes)
	}
	return c
}

func (j *Job) request() *workload.Request {
	return &workload.Request{Size: j.Size, Needs: j.Needs, Finish: j.Length}
}

func (c *calendar) add(j *Job, at cluster.Slot) {
	switch {
	case at.Host == cluster.NoHost:
	case j.Needs == nil:
		c.sizes[at.Host].Add(at.Start, at.Start+j.Length, j.Size)
	default:
		c.Take(j.request(), at)
	}
}

func (c *calendar) remove(j *Job, at cluster.Slot) {
	switch {
	case at.Host == cluster.NoHost:
	case j.Needs == nil:
		c.sizes[at.Host].Remove(at.Start, at.Start+j.Length, j.Size)
	default:
		c.Give(j.request(), at)
	}
}

// earliest returns the job's first slot on count hosts, going round from first.
func (c *calendar) earliest(j *Job, first, count int) cluster.Slot {
	best, latest := cluster.Slot{Host: cluster.NoHost}, j.Latest
	for n := 0; n < count && latest >= j.Release; n++ {
		if host := (first + n) % len(c.sizes); j.Needs == nil {
			if start, ok := c.sizes[host].Earliest(j.Release, latest, j.Length, j.Size); ok {
				best, latest = cluster.Slot{Host: host, Start: start}, start-1
			}
		} else if start, ok := c.Calendars[host].Earliest(j.request(), j.Release, latest); ok {
			best, latest = cluster.Slot{Host: host, Start: start, GPUs: c.Calendars[host].Pick(j.request(), start)}, start-1
		}
	}
	return best
}
