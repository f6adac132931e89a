package place

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// keepPromises packs the promised requests by themselves, and the others around them.
// Once the others fill the hosts, squeezing seldom finds room for one more promise.
func keepPromises(ctx context.Context, p *Problem, winner candidate, draws *rand.Rand, attempts int) candidate {
	promised := slices.DeleteFunc(indices(len(p.Requests)), func(i int) bool { return !p.Requests[i].Promised })
	alone, hosts := &Problem{Hosts: p.Hosts, Unit: p.Unit}, make([]int, len(promised))
	for n, i := range promised {
		alone.Requests, hosts[n] = append(alone.Requests, p.Requests[i]), winner.hosts[i]
		alone.Requests[n].Promised = false // One promise may give way to another.
	}
	alone.Allowed = func(n, host int) bool { return p.permits(promised[n], host) }
	packed, whole := calendarOf(alone, hosts), newCalendar(p)
	packed.squeeze(ctx, draws, attempts)
	for n, h := range packed.hostOf {
		if h != cluster.NoHost {
			whole.Take(promised[n], h)
		}
	}
	if whole.fill(ctx); ctx.Err() != nil {
		return winner
	}
	return better(winner, rate(p, whole.hostOf))
}
