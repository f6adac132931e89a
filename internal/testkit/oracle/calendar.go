package oracle

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// Calendar is requests for hosts over time. Its times are a few whole nanoseconds, so
// that every instant can be looked at.
type Calendar struct {
	Hosts      []cluster.Host
	Overcommit cluster.Overcommit
	Requests   []workload.Request
}

// NewCalendar returns some requests that crowd up to so many hosts.
func NewCalendar(random *rand.Rand, hosts, requests int) Calendar {
	c := Calendar{Hosts: Hosts(random), Overcommit: cluster.Overcommit{CPU: oneOf(random, 0.0, 2), Memory: oneOf(random, 0, 0, 1.5)}}
	c.Hosts = c.Hosts[:min(hosts, len(c.Hosts))]
	plain, delays := random.IntN(5) == 0, random.IntN(2) == 0
	for i := range requests {
		r := workload.Request{ID: fmt.Sprint("r", i), Start: time.Duration(random.IntN(1 + requests/4)), Weight: float64(1 + random.IntN(9))}
		r.Finish = r.Start + time.Duration(1+random.IntN(4))
		// Work without needs is drawn again, so that devices and licences run out.
		if r.Size, r.Needs = Work(random); r.Needs == nil {
			r.Size, r.Needs = Work(random)
		}
		if plain {
			r.Needs = nil
		}
		if delays {
			r.MaxDelay = oneOf[time.Duration](random, 0, 0, 1, 2)
		}
		c.Requests = append(c.Requests, r)
	}
	return c
}

// At returns the world of the requests that run at an instant. Slots may be fewer than the requests.
func (c Calendar) At(slots []cluster.Slot, at time.Duration) World {
	s := &cluster.Snapshot{Hosts: c.Hosts, Overcommit: c.Overcommit}
	for i, slot := range slots {
		r := &c.Requests[i]
		if at < slot.Start || at >= slot.Start+r.Finish-r.Start {
			slot = cluster.Slot{Host: cluster.NoHost}
		}
		s.VMs = append(s.VMs, cluster.VM{ID: r.ID, Host: slot.Host, Size: r.Size, Needs: r.Needs, GPUs: slot.GPUs})
	}
	return Of(s)
}

// Holds reports whether a request's host could have taken it last at every instant of its stay.
func (c Calendar) Holds(slots []cluster.Slot, i int) bool {
	for at := range c.Requests[i].Finish - c.Requests[i].Start {
		if !c.At(slots, slots[i].Start+at).Holds(i) {
			return false
		}
	}
	return true
}

// Misfit returns the index of the first request that has a slot which it may not have, or -1.
func (c Calendar) Misfit(slots []cluster.Slot) int {
	for i, slot := range slots {
		if r := &c.Requests[i]; slot.Host != cluster.NoHost && (slot.Start < r.Start || slot.Start > r.Start+r.MaxDelay || !c.Holds(slots, i)) {
			return i
		}
	}
	return -1
}

// SlotsOn returns every choice of devices with which a host could take a request at some start.
func (c Calendar) SlotsOn(slots []cluster.Slot, i, host int, start time.Duration) (found []cluster.Slot) {
	slots = slices.Clone(slots)
	for on := range cluster.Devices(1 << c.Hosts[host].GPUs) {
		if slots[i] = (cluster.Slot{Host: host, Start: start, GPUs: on}); c.Holds(slots, i) {
			found = append(found, slots[i])
		}
	}
	return found
}

// Weight returns what the accepted requests earn.
func (c Calendar) Weight(slots []cluster.Slot) (weight float64) {
	for i, slot := range slots {
		if slot.Host != cluster.NoHost {
			weight += c.Requests[i].Weight
		}
	}
	return weight
}

// EachAnswer visits every way to accept or refuse the requests that keeps the promises.
func (c Calendar) EachAnswer(visit func(slots []cluster.Slot)) {
	var extend func(slots []cluster.Slot)
	extend = func(slots []cluster.Slot) {
		i := len(slots)
		if i == len(c.Requests) {
			visit(slots)
			return
		}
		r, refused := &c.Requests[i], append(slots[:i:i], cluster.Slot{Host: cluster.NoHost})
		if !r.Promised {
			extend(refused)
		}
		for host := range c.Hosts {
			for start := r.Start; start <= r.Start+r.MaxDelay && (r.Host == "" || r.Host == c.Hosts[host].ID); start++ {
				for _, slot := range c.SlotsOn(refused, i, host, start) {
					extend(append(slots[:i:i], slot))
				}
			}
		}
	}
	extend(nil)
}
