package admit

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/timeline"
	"github.com/tonnage/tonnage/workload"
)

const (
	// marketMemory is how many of the latest requests stand for those to come.
	marketMemory = 512
	// leastHistory is how many it takes to set a price.
	leastHistory = 4
	// priceSamples is how many instants of a stay are priced.
	priceSamples = 6
	// fleetParts is the whole fleet's amount of each resource, in the pool's units.
	fleetParts = 1 << 40
	// usableShare allows for the room that is lost in scraps on each host.
	usableShare = 0.85
	// demandSpread is how many standard deviations from its mean demand may fall. That is wider
	// than chance alone allows, since the mean is itself a guess.
	demandSpread = 3.5
	// busyWeight is how much a host that stays busy throughout counts against a tight fit.
	busyWeight = 0.5
	// discount favours a sure request over a likely one, so that where all pay the
	// same rate none is turned away.
	discount = 0.85
)

// market prices room by Littlewood's rule: a moment costs the rate paid by the last
// request that would get in, if requests like the recent ones kept coming at random
// and those that pay best took what is free then.
type market struct {
	total [len(cluster.Resources{})]float64
	pool  *timeline.Timeline // the use of all hosts together
	// recent is in order of falling rate. arrivals holds when each came, as a ring.
	recent   []bid
	arrivals [marketMemory]time.Duration
	seen     int
}

// bid is a past request. Its rate is its weight for each part of the fleet and nanosecond.
type bid struct {
	serial         int
	rate           float64
	lead, duration float64
	parts          [len(cluster.Resources{})]float32
}

func newMarket(hosts []cluster.Host, o cluster.Overcommit) *market {
	m := &market{pool: timeline.New(cluster.Resources{})}
	for h := range hosts {
		for r, amount := range cluster.NewRoom(&hosts[h], o).Free {
			if hosts[h].Usable() {
				m.total[r] += float64(amount)
			}
		}
	}
	return m
}

// parts converts a size to parts of the fleet, which add up without overflow.
func (m *market) parts(size cluster.Resources) (parts cluster.Resources) {
	for r, amount := range size {
		parts[r] = int64(float64(amount) / max(m.total[r], 1) * fleetParts)
	}
	return parts
}

// volume is the parts of all resources that r takes, times its duration.
func (m *market) volume(r *workload.Request) float64 {
	parts := m.parts(r.Size)
	return float64(1+parts[0]+parts[1]+parts[2]+parts[3]) * float64(r.Duration())
}

func (m *market) observe(now time.Duration, r *workload.Request) {
	b := bid{serial: m.seen, rate: r.Weight / m.volume(r), lead: float64(max(0, r.Start-now)), duration: float64(r.Duration())}
	for i, parts := range m.parts(r.Size) {
		b.parts[i] = float32(parts)
	}
	for i := range m.recent {
		if m.recent[i].serial == m.seen-marketMemory {
			m.recent = slices.Delete(m.recent, i, i+1)
			break
		}
	}
	m.recent = slices.Insert(m.recent, sort.Search(len(m.recent), func(i int) bool { return m.recent[i].rate < b.rate }), b)
	m.arrivals[m.seen%marketMemory] = now
	m.seen++
}

// price returns the weight that r is expected to displace if it runs from start.
func (m *market) price(now, start time.Duration, r *workload.Request) float64 {
	window := float64(now) - float64(m.arrivals[(m.seen-len(m.recent))%marketMemory])
	if len(m.recent) < leastHistory || window <= 0 {
		return 0
	}
	own, sum := m.parts(r.Size), 0.0
	for i := range priceSamples {
		at := sampleOf(r, start, i)
		var room [len(own)]float64
		for k, used := range m.pool.At(at) {
			room[k] = float64(usableShare*fleetParts) - float64(used+own[k]/2)
		}
		sum += m.clearingRate(float64(at-now), window, room)
	}
	return discount * sum / priceSamples * m.volume(r)
}

// clearingRate returns the expected rate of the first bid that the room could not hold
// at a moment that far ahead, if as many bids come in each window as in the last.
// On a few hosts chance decides this more than the mean does.
func (m *market) clearingRate(ahead, window float64, room [len(cluster.Resources{})]float64) (rate float64) {
	var variance [len(room)]float64
	full := 0.0 // the chance that the bids so far overflow the room
	for i := 0; i < len(m.recent) && full < 1; i++ {
		b := &m.recent[i]
		// A request like b is running then if it is made within a stretch this long.
		stretch := ahead - b.lead
		if stretch > b.duration {
			stretch = b.duration
		}
		if stretch <= 0 {
			continue
		}
		running := stretch / window
		for k := range room {
			if b.parts[k] == 0 {
				continue
			}
			demand := float64(running * float64(b.parts[k]))
			room[k] -= demand
			variance[k] += float64(demand * float64(b.parts[k]))
			if chance := overflowChance(room[k], variance[k]); chance > full {
				rate, full = rate+float64((chance-full)*b.rate), chance
			}
		}
	}
	return rate
}

// overflowChance takes demand as spread evenly about a mean that leaves this much room.
func overflowChance(room, variance float64) float64 {
	if room > 0 && room*room >= demandSpread*demandSpread*variance {
		return 0
	}
	return min(1, 0.5-room/(2*demandSpread*math.Sqrt(variance)))
}

// sampleOf returns the ith of the instants that stand for r's stay from start.
func sampleOf(r *workload.Request, start time.Duration, i int) time.Duration {
	return start + time.Duration(float64(r.Duration())*(float64(i)+0.5)/priceSamples)
}

// waste scores a host for r, least being best: a tight fit that leaves no resource
// stranded without the others, on a host that would be busy for the whole stay anyway.
func (m *market) waste(line *timeline.Timeline, start time.Duration, r *workload.Request) float64 {
	capacity := line.Capacity()
	left := capacity.Sub(line.Peak(start, start+r.Duration())).Sub(r.Size)
	least, most := 1.0, 0.0
	for k := range left {
		if r.Size[k] > 0 {
			share := float64(left[k]) / float64(capacity[k])
			least, most = min(least, share), max(most, share)
		}
	}
	busy, terms := 0.0, 0.0
	for i := range priceSamples {
		for k, used := range line.At(sampleOf(r, start, i)) {
			if r.Size[k] > 0 {
				busy, terms = busy+float64(used)/float64(capacity[k]), terms+1
			}
		}
	}
	return most - least/2 - busyWeight*busy/max(terms, 1)
}
