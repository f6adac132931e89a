package place

import (
	"context"
	"math/rand/v2"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
)

// keepPromises packs the promised requests by themselves, and the others around them.
// Once the others fill the hosts, squeezing seldom finds room for one more promise.
func keepPromises(ctx context.Context, p *Problem, winner candidate, draws *rand.Rand, attempts int) candidate {
	promised := booking.Which(len(p.Requests), func(i int) bool { return p.Requests[i].Promised })
	alone := &Problem{Hosts: p.Hosts, Overcommit: p.Overcommit, Unit: p.Unit}
	var part Answer
	for n, i := range promised {
		alone.Requests, part.Hosts, part.GPUs = append(alone.Requests, p.Requests[i]), append(part.Hosts, winner.Hosts[i]), append(part.GPUs, winner.GPUs[i])
		alone.Requests[n].Promised = false // One promise may give way to another.
	}
	alone.Allowed = func(n, host int) bool { return p.allows(promised[n], host) }
	packed, whole := calendarOf(alone, part), newCalendar(p)
	packed.squeeze(ctx, draws, attempts)
	for n, h := range packed.hostOf {
		if h != cluster.NoHost {
			whole.takeOn(promised[n], h, packed.gpusOf[n])
		}
	}
	if whole.fill(ctx); ctx.Err() != nil {
		return winner
	}
	return better(winner, rate(p, whole.answer()))
}
