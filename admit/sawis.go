package admit

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/workload"
)

// sawis is first fit, heaviest and then shortest first. On equal hosts it opens
// machines without limit and keeps the heaviest.
type sawis struct{}

func (sawis) Admit(ctx context.Context, p *Problem, _ Options) (Answer, error) {
	f, err := newFirstFitter(p, func(a, b *workload.Request) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.Duration(), b.Duration()))
	})
	if err != nil {
		return Answer{}, err
	}
	f.fillHosts(ctx)
	if !p.equalHosts() {
		return Answer{Slots: f.slots}, nil
	}
	empty := booking.New(&p.Hosts[0], p.Overcommit)
	f.queue = slices.DeleteFunc(f.queue, func(q queuedRequest) bool { return !empty.Suits(&p.Requests[q.request]) })
	for len(f.queue) > 0 && ctx.Err() == nil {
		f.lines = append(f.lines, booking.New(&p.Hosts[0], p.Overcommit))
		f.fill(len(f.lines) - 1)
	}
	answer := Answer{Slots: f.slots}
	if len(f.queue) == 0 {
		for _, slot := range f.slots {
			answer.Opened = max(answer.Opened, slot.Host+1)
		}
	}
	p.keepHeaviest(f.slots, len(f.lines))
	return answer, nil
}

// equalHosts reports whether the hosts differ in nothing that a request asks about.
func (p *Problem) equalHosts() bool {
	needs := p.hasNeeds()
	selects := needs && slices.ContainsFunc(p.Requests, func(r workload.Request) bool { return r.Needs != nil && len(r.Needs.Where) > 0 })
	return len(p.Hosts) > 0 && !slices.ContainsFunc(p.Hosts, func(h cluster.Host) bool {
		first := &p.Hosts[0]
		return h.Capacity() != first.Capacity() || selects && !maps.Equal(h.Labels, first.Labels) ||
			needs && (h.GPUs != first.GPUs || h.GPUModel != first.GPUModel || !slices.Equal(h.Named, first.Named))
	})
}

// keepHeaviest refuses the requests on all but as many machines as there are hosts.
// A machine that holds a promise stays, and stays on its host.
func (p *Problem) keepHeaviest(slots []cluster.Slot, machines int) {
	weights := make([]float64, machines)
	for i, slot := range slots {
		if r := &p.Requests[i]; r.Promised {
			weights[slot.Host] = math.Inf(1)
		} else if slot.Host != cluster.NoHost {
			weights[slot.Host] += r.Weight
		}
	}
	hostOf := booking.Order(machines, cmp.Compare)
	order := booking.Order(machines, func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })
	var vacant []int
	for _, m := range order[len(p.Hosts):] {
		if hostOf[m] = cluster.NoHost; m < len(p.Hosts) {
			vacant = append(vacant, m)
		}
	}
	for _, m := range order[:len(p.Hosts)] {
		if m >= len(p.Hosts) {
			hostOf[m], vacant = vacant[0], vacant[1:]
		}
	}
	for i, slot := range slots {
		if slot.Host == cluster.NoHost || hostOf[slot.Host] == cluster.NoHost {
			slots[i] = cluster.Slot{Host: cluster.NoHost}
		} else {
			slots[i].Host = hostOf[slot.Host]
		}
	}
}
