package place

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/workload"
)

// The instants are mostProbes quantiles of the middles of about probeSample requests. Each
// costs 16 bytes a host, and a step in every booking that covers it.
const mostProbes, probeSample = 32, 1024

// probes holds each host's free CPU and memory at a few instants. When hosts are nearly
// full, that rules most of them out far sooner than their timelines do.
type probes struct {
	free  [][][2]int64 // by instant and host
	spans [][2]uint8   // by request: the first instant within it, and the first after
}

func newProbes(p *Problem, lines booking.Calendars) probes {
	var instants []time.Duration
	for i := 0; i < len(p.Requests); i += len(p.Requests)/probeSample + 1 {
		instants = append(instants, p.Requests[i].Start+p.Requests[i].Duration()/2)
	}
	slices.Sort(instants)
	count := min(len(instants), mostProbes)
	for n := range count {
		instants[n] = instants[(2*n+1)*len(instants)/(2*count)]
	}
	instants = slices.Compact(instants[:count])
	sizes := make([][2]int64, len(p.Hosts))
	for h := range sizes {
		capacity := lines[h].Sizes.Capacity()
		sizes[h] = [2]int64{capacity[cluster.CPU], capacity[cluster.Memory]}
	}
	ps := probes{spans: make([][2]uint8, len(p.Requests))}
	for range instants {
		ps.free = append(ps.free, slices.Clone(sizes))
	}
	for i := range p.Requests {
		first, _ := slices.BinarySearch(instants, p.Requests[i].Start)
		after, _ := slices.BinarySearch(instants, p.Requests[i].Finish)
		ps.spans[i] = [2]uint8{uint8(first), uint8(after)}
	}
	return ps
}

func (ps *probes) within(request int) [][][2]int64 {
	return ps.free[ps.spans[request][0]:ps.spans[request][1]]
}

// ruleOut reports whether a host is sure to lack room for a request.
func (ps *probes) ruleOut(request int, r *workload.Request, host int) bool {
	for _, free := range ps.within(request) {
		if r.Size[cluster.CPU] > free[host][0] || r.Size[cluster.Memory] > free[host][1] {
			return true
		}
	}
	return false
}

// hold takes a request's room on a host or, with a sign of -1, gives it back.
func (ps *probes) hold(request int, r *workload.Request, host int, sign int64) {
	for _, free := range ps.within(request) {
		free[host][0] -= sign * r.Size[cluster.CPU]
		free[host][1] -= sign * r.Size[cluster.Memory]
	}
}
