package place

import (
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/timeline"
)

// calendar is the Fleet of a whole problem: what each host holds over time.
type calendar struct {
	*Problem
	lines    []*timeline.Timeline
	probes   probes
	loadOf   []float64 // by request
	hostOf   []int     // by request
	position []int     // of each request in its host's held
	load     []float64 // by host
	held     [][]int   // by host
}

func newCalendar(p *Problem) *calendar {
	c := &calendar{
		Problem: p, loadOf: p.loads(), probes: newProbes(p),
		hostOf: slices.Repeat([]int{cluster.NoHost}, len(p.Requests)), position: make([]int, len(p.Requests)),
		load: make([]float64, len(p.Hosts)), held: make([][]int, len(p.Hosts)),
	}
	for h := range p.Hosts {
		c.lines = append(c.lines, timeline.New(p.Hosts[h].Capacity()))
	}
	return c
}

func calendarOf(p *Problem, hosts []int) *calendar {
	c := newCalendar(p)
	for i, h := range hosts {
		if h != cluster.NoHost {
			c.Take(i, h)
		}
	}
	return c
}

func (c *calendar) Load(host int) float64 { return c.load[host] }
func (c *calendar) Running(host int) bool { return len(c.held[host]) > 0 }

func (c *calendar) Fits(request, host int) bool {
	r := &c.Requests[request]
	return !c.probes.ruleOut(request, r, host) && c.permits(request, host) && c.lines[host].Fits(r.Start, r.Finish, r.Size)
}

// leastLoaded is the function of that name, without a call for each host.
func (c *calendar) leastLoaded(request int) int {
	best, lowest := cluster.NoHost, math.Inf(1)
	for h, load := range c.load {
		if load < lowest && c.Fits(request, h) {
			best, lowest = h, load
		}
	}
	return best
}

func (c *calendar) Fullness(request, host int) float64 {
	r, size := &c.Requests[request], c.Hosts[host].Size
	peak := c.lines[host].Peak(r.Start, r.Finish).Add(r.Size)
	return share(peak[cluster.CPU], size[cluster.CPU]) + share(peak[cluster.Memory], size[cluster.Memory])
}

func (c *calendar) Take(request, host int) {
	r := &c.Requests[request]
	c.lines[host].Add(r.Start, r.Finish, r.Size)
	c.probes.hold(request, r, host, 1)
	c.load[host] += c.loadOf[request]
	c.hostOf[request], c.position[request] = host, len(c.held[host])
	c.held[host] = append(c.held[host], request)
}

// release undoes a Take.
func (c *calendar) release(request int) {
	r, host := &c.Requests[request], c.hostOf[request]
	c.lines[host].Remove(r.Start, r.Finish, r.Size)
	c.probes.hold(request, r, host, -1)
	c.load[host] -= c.loadOf[request]
	held := c.held[host]
	last := held[len(held)-1]
	held[c.position[request]], c.position[last] = last, c.position[request]
	c.held[host], c.hostOf[request] = held[:len(held)-1], cluster.NoHost
}
