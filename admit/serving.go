package admit

import (
	"context"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/fault"
)

// onServing shows a policy only the hosts in service, so that the others count
// neither in its bound nor among its machines.
type onServing struct{ Policy }

func (o onServing) Admit(ctx context.Context, p *Problem, options Options) (Answer, error) {
	serving, origin := p.inService()
	switch {
	case len(serving.Hosts) == len(p.Hosts):
		return o.Policy.Admit(ctx, p, options)
	case len(serving.Hosts) == 0:
		slots, err := p.promisedSlots()
		return Answer{Slots: slots, Optimal: true}, err
	}
	if err := p.checkPromisedHosts(); err != nil {
		return Answer{}, err
	}
	answer, err := o.Policy.Admit(ctx, serving, options)
	for i, slot := range answer.Slots {
		if slot.Host != cluster.NoHost {
			answer.Slots[i].Host = origin[slot.Host]
		}
	}
	return answer, err
}

// inService returns the problem without the hosts that take nothing, and the index that each other host had.
func (p *Problem) inService() (serving *Problem, origin []int) {
	serving = &Problem{Requests: p.Requests, Overcommit: p.Overcommit}
	for h := range p.Hosts {
		if p.Hosts[h].Usable() {
			serving.Hosts, origin = append(serving.Hosts, p.Hosts[h]), append(origin, h)
		}
	}
	return serving, origin
}

// checkPromisedHosts returns an error if a promise names a host that is out of service.
func (p *Problem) checkPromisedHosts() error {
	byID := booking.HostsByID(p.Hosts)
	for i := range p.Requests {
		if r := &p.Requests[i]; r.Host != "" && !p.Hosts[byID[r.Host]].Usable() {
			h := byID[r.Host]
			return fault.Inputf("the promises cannot all be kept: no host may take %q: %s", r.ID, booking.Empty(p.Hosts[h:h+1], p.Overcommit).Obstacles(r))
		}
	}
	return nil
}
