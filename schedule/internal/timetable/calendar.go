package timetable

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/timeline"
)

// calendar is what is booked on each host.
type calendar []struct {
	sizes interface {
		Add(start, finish time.Duration, size cluster.Resources)
		Remove(start, finish time.Duration, size cluster.Resources)
		Earliest(from, latest, length time.Duration, size cluster.Resources) (time.Duration, bool)
	}
	needs needsProfile
}

func newCalendar(hosts []cluster.Room) calendar {
	c := make(calendar, len(hosts))
	for h := range c {
		c[h].sizes, c[h].needs = timeline.New(hosts[h].Free), needsProfile{[]time.Duration{0}, []cluster.Room{hosts[h].Clone()}}
	}
	return c
}

func (c calendar) add(j *Job, at cluster.Slot) {
	if at.Host == cluster.NoHost {
		return
	}
	if c[at.Host].sizes.Add(at.Start, at.Start+j.Length, j.Size); j.Needs != nil {
		c[at.Host].needs.change(j, at, (*cluster.Room).Take)
	}
}

func (c calendar) remove(j *Job, at cluster.Slot) {
	if at.Host == cluster.NoHost {
		return
	}
	if c[at.Host].sizes.Remove(at.Start, at.Start+j.Length, j.Size); j.Needs != nil {
		c[at.Host].needs.change(j, at, (*cluster.Room).Give)
	}
}

// earliest returns the job's first slot on count hosts, going round from first.
func (c calendar) earliest(j *Job, first, count int) cluster.Slot {
	best, latest := cluster.Slot{Host: cluster.NoHost}, j.Latest
	for n := 0; n < count && latest >= j.Release; n++ {
		host := (first + n) % len(c)
		start, ok := c[host].sizes.Earliest(j.Release, latest, j.Length, j.Size)
		var gpus cluster.Devices
		for fits := j.Needs == nil; ok && !fits; {
			gpus, start, fits = c[host].needs.try(j, start)
			if ok = start <= latest; ok && !fits {
				start, ok = c[host].sizes.Earliest(start, latest, j.Length, j.Size)
			}
		}
		if ok {
			best, latest = cluster.Slot{Host: host, Start: start, GPUs: gpus}, start-1
		}
	}
	return best
}

// needsProfile follows a host's named resources and GPUs over time.
type needsProfile struct {
	// rooms[i] holds from at[i] until the next instant; the first is 0.
	at    []time.Duration
	rooms []cluster.Room
}

func (p *needsProfile) change(j *Job, at cluster.Slot, by func(*cluster.Room, *cluster.Demand, cluster.Devices)) {
	d, first, end := cluster.NewDemand(cluster.Resources{}, j.Needs), p.split(at.Start), p.split(at.Start+j.Length)
	for i := first; i < end; i++ {
		by(&p.rooms[i], &d, at.GPUs)
	}
	for _, i := range [...]int{end, first} {
		if i > 0 && slices.Equal(p.rooms[i].Named, p.rooms[i-1].Named) && slices.Equal(p.rooms[i].GPUs, p.rooms[i-1].GPUs) {
			p.at, p.rooms = slices.Delete(p.at, i, i+1), slices.Delete(p.rooms, i, i+1)
		}
	}
}

func (p *needsProfile) split(at time.Duration) int {
	i, found := slices.BinarySearch(p.at, at)
	if !found {
		p.at, p.rooms = slices.Insert(p.at, i, at), slices.Insert(p.rooms, i, p.rooms[i-1].Clone())
	}
	return i
}

// try returns the GPUs that a job can keep for all its run from a start, and that start.
// If it does not fit, it returns the next start that is worth a try.
func (p *needsProfile) try(j *Job, start time.Duration) (_ cluster.Devices, next time.Duration, fits bool) {
	d, first := cluster.NewDemand(j.Size, j.Needs), lastUpTo(p.at, start)
	fullest := p.rooms[first].Clone()
	for i := first; i < len(p.at) && p.at[i] < start+j.Length; i++ {
		if room := &p.rooms[i]; room.Fits(&d) {
			for device, free := range room.GPUs {
				fullest.GPUs[device] = min(fullest.GPUs[device], free)
			}
		} else if i+1 < len(p.at) {
			return 0, p.at[i+1], false
		} else {
			return 0, timeline.Forever, false
		}
	}
	if !fullest.Fits(&d) {
		// Some GPU has room at each instant, but not the same one.
		return 0, p.at[first+1], false
	}
	return fullest.Pick(&d), start, true
}
