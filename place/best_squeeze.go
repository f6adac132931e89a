package place

import (
	"context"
	"math/rand/v2"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
)

const (
	// squeezeCost is about how many steps of the search one attempt to make room costs.
	squeezeCost = 100
	// mostEvicted is how many requests may be moved to make room for one.
	mostEvicted = 4
	// mostTried is how many hosts, or requests on a host, one attempt looks at.
	mostTried = 256
	// One in smallerOdds of the attempts that leave out a smaller request is kept.
	smallerOdds = 8
)

// fill places whatever fits as things stand.
func (c *calendar) fill(ctx context.Context) {
	for i, h := range c.hostOf {
		if h == cluster.NoHost && ctx.Err() == nil {
			if h = c.leastLoaded(i); h != cluster.NoHost {
				c.Take(i, h)
			}
		}
	}
}

// squeeze makes room for unplaced requests. It never leaves more of them out.
func (c *calendar) squeeze(ctx context.Context, draws *rand.Rand, attempts int) {
	waiting := booking.Which(len(c.hostOf), func(i int) bool { return c.hostOf[i] == cluster.NoHost && c.firstPermitted(i) != cluster.NoHost })
	for ; attempts > 0 && len(waiting) > 0 && ctx.Err() == nil; attempts-- {
		n, host := draws.IntN(len(waiting)), draws.IntN(len(c.Hosts))
		if !c.permits(waiting[n], host) {
			continue
		}
		if waiting[n] = c.displace(waiting[n], host, draws); waiting[n] < 0 {
			waiting[n] = waiting[len(waiting)-1]
			waiting = waiting[:len(waiting)-1]
		}
	}
	c.fill(ctx)
}

// displace puts a request on a host, and those in its way elsewhere. It returns the
// request that is then left out, or -1: the same one if the attempt was undone.
func (c *calendar) displace(request, host int, draws *rand.Rand) int {
	var evicted, lost []int
	var had [mostEvicted]cluster.Devices
	for len(evicted) < mostEvicted && !c.Fits(request, host) {
		blocker := c.blocker(request, host, draws)
		if blocker < 0 {
			break
		}
		had[len(evicted)] = c.gpusOf[blocker]
		c.release(blocker)
		evicted = append(evicted, blocker)
	}
	if c.Fits(request, host) {
		c.Take(request, host)
		for _, i := range evicted {
			if !c.placeElsewhere(i, host, draws) {
				lost = append(lost, i)
			}
		}
		if len(lost) == 0 {
			return -1
		}
		// Leaving out a larger request frees room; now and then a smaller one opens a way.
		if len(lost) == 1 && !c.Requests[lost[0]].Promised && (c.loadOf[lost[0]] >= c.loadOf[request] || draws.IntN(smallerOdds) == 0) {
			return lost[0]
		}
		c.release(request)
	}
	for n, i := range evicted {
		if c.hostOf[i] != cluster.NoHost {
			c.release(i)
		}
		c.takeOn(i, host, had[n])
	}
	return request
}

// blocker returns a request that holds room on a host when another first lacks it, or -1.
func (c *calendar) blocker(request, host int, draws *rand.Rand) int {
	r, held := &c.Requests[request], c.held[host]
	at, short, _ := c.lines[host].FirstFull(r, r.Start)
	from := draws.IntN(len(held))
	for n := range min(len(held), mostTried) {
		if i := held[(from+n)%len(held)]; c.Requests[i].Start <= at && at < c.Requests[i].Finish &&
			(r.Needs == nil || short.Asked(&c.Requests[i]) > 0) {
			return i
		}
	}
	return -1
}

func (c *calendar) placeElsewhere(request, home int, draws *rand.Rand) bool {
	from := draws.IntN(len(c.Hosts))
	for n := range min(len(c.Hosts), mostTried) {
		if h := (from + n) % len(c.Hosts); c.Fits(request, h) {
			c.Take(request, h)
			return true
		}
	}
	if !c.Fits(request, home) {
		return false
	}
	c.Take(request, home)
	return true
}
