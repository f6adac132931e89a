// Package exact finds the best choice of reservations where that is cheap: when few
// requests are alive at a time on few hosts, or when there are few requests at all.
package exact

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/workload"
)

// stepsPerEffort is about a second's work.
const stepsPerEffort = 20_000_000

// Solve returns a slot for each request, and whether no answer is better. It returns
// nil if the case is too large or it finds no way to keep the promises. Effort scales
// the number of steps; 0 means 1.
func Solve(ctx context.Context, hosts []cluster.Host, requests []workload.Request, effort float64) (slots []cluster.Slot, proven bool) {
	if effort <= 0 {
		effort = 1
	}
	parts, ok := split(ctx, hosts, requests)
	if !ok {
		return nil, false
	}
	work := &budget{ctx: ctx, left: int(min(effort, 1000) * stepsPerEffort)}
	for _, p := range parts {
		if len(p.requests) > tinyLimit {
			work.waiting += len(p.requests)
		}
	}
	if work.waiting*narrowestBeam > work.left {
		return nil, false
	}
	slots, proven = booking.RefuseAll(len(requests)), true
	if len(parts) == 1 && len(parts[0].requests) <= tinyLimit {
		work.left = max(work.left, tinySteps)
	}
	for _, p := range parts {
		found, best := p.solve(work)
		if found == nil || ctx.Err() != nil {
			return nil, false
		}
		proven = proven && best
		for i, slot := range found {
			if slot.Host != cluster.NoHost {
				slots[p.origin[i]] = cluster.Slot{Host: p.hostOrigin[slot.Host], Start: slot.Start}
			}
		}
	}
	return slots, proven
}

// budget counts the steps that remain.
type budget struct {
	ctx     context.Context
	left    int
	waiting int // requests that the sweep has yet to decide
	unseen  int // steps since ctx was last looked at
}

// spend reports whether the search may go on.
func (b *budget) spend(steps int) bool {
	b.left -= steps
	if b.unseen += steps; b.unseen > 1<<14 {
		if b.unseen = 0; b.ctx.Err() != nil {
			b.left = -1
		}
	}
	return b.left >= 0
}

// part is a stretch of time that no request outside it can reach into.
type part struct {
	requests           []workload.Request // by start
	hosts              []cluster.Host
	origin, hostOrigin []int
}

func (p *part) solve(work *budget) ([]cluster.Slot, bool) {
	if len(p.requests) <= tinyLimit {
		return p.solveTiny(work), true
	}
	return p.sweep(work)
}

// split cuts the requests that fit some host into parts, unless one is beyond solving.
func split(ctx context.Context, hosts []cluster.Host, requests []workload.Request) (parts []*part, ok bool) {
	const mostRequests = 100_000
	if len(requests) > mostRequests {
		return nil, false
	}
	var order []int
	for i := range requests {
		q := &requests[i]
		switch {
		case i%256 == 0 && ctx.Err() != nil:
			return nil, false
		case slices.ContainsFunc(hosts, func(h cluster.Host) bool { return booking.Allowed(q, &h) }):
			order = append(order, i)
		case q.Promised:
			return nil, false
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(requests[a].Start, requests[b].Start), a-b) })
	for len(order) > 0 {
		count, reach := 0, requests[order[0]].Finish
		for ; count < len(order) && requests[order[count]].Start < reach; count++ {
			reach = max(reach, requests[order[count]].Finish+requests[order[count]].MaxDelay)
		}
		if count > tinyLimit && len(hosts) > mostSweptHosts {
			return nil, false
		}
		p := newPart(hosts, requests, order[:count])
		if count > tinyLimit && p.assignLanes() == nil {
			return nil, false
		}
		parts, order = append(parts, p), order[count:]
	}
	return parts, true
}

// newPart keeps for each of n requests only the first n hosts that it may use: the
// other requests must leave one of those empty.
func newPart(hosts []cluster.Host, requests []workload.Request, members []int) *part {
	p := &part{origin: members}
	for _, i := range members {
		p.requests = append(p.requests, requests[i])
		for h, kept := 0, 0; h < len(hosts) && kept < len(members); h++ {
			if booking.Allowed(&requests[i], &hosts[h]) {
				p.hostOrigin = append(p.hostOrigin, h)
				kept++
			}
		}
	}
	slices.Sort(p.hostOrigin)
	p.hostOrigin = slices.Compact(p.hostOrigin)
	for _, h := range p.hostOrigin {
		p.hosts = append(p.hosts, hosts[h])
	}
	return p
}

func (p *part) alike(a, b int) bool { return booking.Alike(&p.hosts[a], &p.hosts[b], p.requests) }

func latestStart(q *workload.Request) time.Duration { return q.Start + q.MaxDelay }
