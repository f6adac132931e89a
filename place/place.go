// Package place chooses a host for each request, so that load is spread evenly.
// Its policies place a whole problem at once, or VMs as they arrive in a [Fleet].
package place

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/workload"
)

// Problem is the hosts on offer and the requests for them. A request runs from its
// Start to its Finish, with no delay. Promised ones are placed first.
type Problem struct {
	Hosts    []cluster.Host
	Requests []workload.Request
	// Overcommit says how many times over a host may be allocated. A Fleet's Fits replaces it.
	Overcommit cluster.Overcommit
	// Allowed, if set, limits which hosts each request may go to. A Fleet's Fits replaces it.
	Allowed func(request, host int) bool
	// Fleet, if set, knows what the hosts hold already and decides what fits.
	// Without one the hosts start empty.
	Fleet Fleet
	// Grid, if set, tells of price, carbon and power.
	Grid cluster.Grid
	// Online says that requests come in their order, and each is placed before the next is known.
	Online bool
	// Unit is the time that loads and failure rates are counted in; zero means a second.
	Unit time.Duration
}

// Fleet is a caller's own record of its hosts, such as a simulator's. Requests and
// hosts are indices into the [Problem]. For each request a policy may call Load or
// Fullness for every host, so those should be quick.
type Fleet interface {
	// Fits reports whether a host may take a request.
	Fits(request, host int) bool
	// Load returns the sum of GiB x duration over what a host holds.
	Load(host int) float64
	// Running reports whether a host is turned on.
	Running(host int) bool
	// Fullness returns the share of a host's CPU plus the share of its memory that
	// would be taken with the request on it. The request need not fit.
	Fullness(request, host int) float64
	// Take records that a request goes to a host. A policy calls it once for each
	// request that it places, before it looks at the next.
	Take(request, host int)
}

// Queue is a [Fleet] in which a request that gets no host may wait.
type Queue interface {
	// WaitUntil says when to ask about the request again.
	WaitUntil(request int, at time.Duration)
}

// Policy gives each request a host. It is given a valid problem, and leaves the hosts
// and requests as it found them. If ctx is cancelled, it returns its best answer so far.
// A policy may remember earlier arrivals, so goroutines and fleets must not share one.
type Policy interface {
	Place(ctx context.Context, p *Problem, options Options) (Answer, error)
}

// Options limits a search, by Effort or by Time, as for admission.
type Options = booking.Options

// Answer is what a policy chose.
type Answer struct {
	// Hosts holds the index of each request's host, or [cluster.NoHost].
	Hosts []int
	// GPUs holds the devices of each request. It is nil with a Fleet, which chooses its own.
	// If a policy leaves it nil, [Solve] chooses them in order of start.
	GPUs []cluster.Devices
}

// duration returns the length of a request in the problem's unit.
func (p *Problem) duration(i int) float64 {
	return float64(p.Requests[i].Duration()) / float64(cmp.Or(p.Unit, time.Second))
}

// loads returns each request's GiB x duration. In a whole problem that asks for no
// memory, such as a job log, cores stand in.
func (p *Problem) loads() []float64 {
	resource, unit := cluster.Memory, cluster.GiB
	if p.Fleet == nil && !slices.ContainsFunc(p.Requests, func(r workload.Request) bool { return r.Size[cluster.Memory] > 0 }) {
		resource, unit = cluster.CPU, cluster.Core
	}
	loads := make([]float64, len(p.Requests))
	for i := range loads {
		loads[i] = float64(p.Requests[i].Size[resource]) / float64(unit) * p.duration(i)
	}
	return loads
}

// allows reports whether a request's promise and the caller leave it a host.
func (p *Problem) allows(request, host int) bool {
	pinned := p.Requests[request].Host
	return (pinned == "" || pinned == p.Hosts[host].ID) && (p.Allowed == nil || p.Allowed(request, host))
}

func share(amount, of int64) float64 {
	if of == 0 {
		return 0
	}
	return float64(amount) / float64(of)
}
