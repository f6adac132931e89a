package place

import (
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
)

// calendar is the Fleet of a whole problem: what each host holds over time.
type calendar struct {
	*Problem
	present
	lines    booking.Calendars
	probes   probes
	loadOf   []float64         // by request
	hostOf   []int             // by request
	gpusOf   []cluster.Devices // by request
	position []int             // of each request in its host's held
	load     []float64         // by host
	held     [][]int           // by host
}

func newCalendar(p *Problem) *calendar {
	lines := booking.Empty(p.Hosts, p.Overcommit)
	return &calendar{
		Problem: p, loadOf: p.loads(), lines: lines, probes: newProbes(p, lines), gpusOf: make([]cluster.Devices, len(p.Requests)),
		hostOf: slices.Repeat([]int{cluster.NoHost}, len(p.Requests)), position: make([]int, len(p.Requests)),
		load: make([]float64, len(p.Hosts)), held: make([][]int, len(p.Hosts)),
	}
}

func calendarOf(p *Problem, answer Answer) *calendar {
	c := newCalendar(p)
	for i, h := range answer.Hosts {
		if h != cluster.NoHost {
			c.takeOn(i, h, answer.GPUs[i])
		}
	}
	return c
}

// answer returns a copy of the placement as it stands.
func (c *calendar) answer() Answer { return Answer{slices.Clone(c.hostOf), slices.Clone(c.gpusOf)} }

// permits reports whether a host could take a request if it held nothing else.
func (c *calendar) permits(request, host int) bool {
	return c.lines[host].Suits(&c.Requests[request]) && c.allows(request, host)
}

func (c *calendar) firstPermitted(request int) int {
	for h := range c.Hosts {
		if c.permits(request, h) {
			return h
		}
	}
	return cluster.NoHost
}

func (c *calendar) slot(request int) cluster.Slot {
	return cluster.Slot{Host: c.hostOf[request], Start: c.Requests[request].Start, GPUs: c.gpusOf[request]}
}

func (c *calendar) Load(host int) float64 { return c.load[host] }
func (c *calendar) Running(host int) bool { return len(c.held[host]) > 0 }

func (c *calendar) Fits(request, host int) bool {
	r := &c.Requests[request]
	return !c.probes.ruleOut(request, r, host) && c.allows(request, host) && c.lines[host].Fits(r, r.Start)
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
	peak := c.lines[host].Sizes.Peak(r.Start, r.Finish).Add(r.Size)
	return share(peak[cluster.CPU], size[cluster.CPU]) + share(peak[cluster.Memory], size[cluster.Memory])
}

func (c *calendar) takeOn(request, host int, gpus cluster.Devices) {
	r := &c.Requests[request]
	c.probes.hold(request, r, host, 1)
	c.load[host] += c.loadOf[request]
	c.hostOf[request], c.gpusOf[request], c.position[request] = host, gpus, len(c.held[host])
	c.lines.Take(r, c.slot(request))
	c.held[host] = append(c.held[host], request)
}

// release undoes a Take.
func (c *calendar) release(request int) {
	r, host := &c.Requests[request], c.hostOf[request]
	c.lines.Give(r, c.slot(request))
	c.probes.hold(request, r, host, -1)
	c.load[host] -= c.loadOf[request]
	held := c.held[host]
	last := held[len(held)-1]
	held[c.position[request]], c.position[last] = last, c.position[request]
	c.held[host], c.hostOf[request], c.gpusOf[request] = held[:len(held)-1], cluster.NoHost, 0
}
