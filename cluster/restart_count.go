package cluster

import "math"

// amounts holds all that [Room.Fits] adds up: the four resources, and the two measured uses.
type amounts [len(Resources{}) + len(measured{})]int64

func (d *Demand) amounts() amounts {
	return amounts{d.size[CPU], d.size[Memory], d.size[Storage], d.size[Bandwidth], d.use[CPU], d.use[Memory]}
}

func (r *Room) amounts() amounts {
	return amounts{r.Free[CPU], r.Free[Memory], r.Free[Storage], r.Free[Bandwidth], max(r.unused[CPU], 0), max(r.unused[Memory], 0)}
}

// headcount settles most failures without trying a restart, by counting VMs against places.
// A large place takes any one VM, and a small place is the least that any one needs. It holds
// for as long as the ledger stands still, whichever hosts are awake.
type headcount struct {
	hosts []hostCount
	// unsure turns it off, for the test that it must agree with.
	unsure bool
}

type hostCount struct {
	// vms counts those that must restart, and bulk sums their largest shares of a large place.
	vms, bulk float64
	// ruled counts those of them that more than amounts may keep from a host.
	ruled float64
	// need sums their amounts.
	need volume
	places
}

// places is the room of some hosts. Spare is how much bulk they take, in any order of VMs,
// before one may no longer fit.
type places struct {
	large, small, spare float64
	free                volume
}

// volume is a sum of amounts, which may pass an int64 where they are not limited.
type volume [len(amounts{})]float64

func (p *places) add(other *places, sign float64) {
	p.large, p.small, p.spare = p.large+sign*other.large, p.small+sign*other.small, p.spare+sign*other.spare
	for r := range p.free {
		p.free[r] += sign * other.free[r]
	}
}

// mostPlaces is more than a host has VMs, and keeps sums of places exact.
const mostPlaces = 1 << 24

func newHeadcount(l *Ledger) *headcount {
	c, tied := &headcount{hosts: make([]hostCount, len(l.hosts))}, l.tied()
	var large, small amounts
	var cores int64
	var last Demand
	restarts := func(vm int) bool {
		if v := &l.vms[vm]; v.host == NoHost || !v.bound && v.needs == nil {
			return v.host != NoHost
		}
		_, isTied := tied[vm]
		return !isTied && !l.snapshot.VMs[vm].Stopped
	}
	for r := range small {
		small[r] = math.MaxInt64
	}
	for vm := range l.vms {
		if v := &l.vms[vm]; restarts(vm) && (v.Demand != last || cores == 0) {
			last, cores = v.Demand, max(cores, v.cores)
			for r, amount := range v.amounts() {
				large[r], small[r] = max(large[r], amount), min(small[r], amount)
			}
		}
	}
	bulk := -1.0
	for vm := range l.vms {
		v := &l.vms[vm]
		if !restarts(vm) {
			continue
		}
		if v.Demand != last || bulk < 0 {
			last, bulk = v.Demand, 0
			for r, amount := range v.amounts() {
				if amount > 0 {
					bulk = max(bulk, float64(amount)/float64(large[r]))
				}
			}
		}
		h := &c.hosts[v.host]
		if h.vms, h.bulk = h.vms+1, h.bulk+bulk; v.bound || v.needs != nil {
			h.ruled++
		}
		for r, amount := range v.amounts() {
			h.need[r] += float64(amount)
		}
	}
	for i := range l.hosts {
		a, h := &l.hosts[i], &c.hosts[i]
		if a.cores == outOfService {
			continue
		}
		free := a.amounts()
		for r, left := range free {
			h.free[r] = min(max(float64(left), 0), float64(large[r])*float64(len(l.vms)))
		}
		if h.small, _ = free.holds(&small); a.cores >= cores {
			var exactly float64
			h.large, exactly = free.holds(&large)
			// A host refuses a VM only once less than a large place is left. The margin is for rounding.
			h.spare = max(exactly-1.001, 0)
		}
	}
	return c
}

// holds returns how many times some room takes an amount, in whole and with the fraction.
func (free *amounts) holds(each *amounts) (whole, exactly float64) {
	times, exactly := int64(mostPlaces), mostPlaces
	for r, left := range free {
		if left < 0 {
			return 0, 0
		} else if each[r] > 0 {
			times, exactly = min(times, left/each[r]), min(exactly, float64(left)/float64(each[r]))
		}
	}
	return float64(times), exactly
}

// room sums the places of the hosts that are awake.
func (c *headcount) room(awake []bool) (all places) {
	for host, on := range awake {
		if on {
			all.add(&c.hosts[host].places, +1)
		}
	}
	return all
}

// verdict is what counting tells of a failure.
type verdict uint8

const (
	open verdict = iota
	// plain is open too, but no rule or need has a say.
	plain
	survived
	fatal
	// hopeless is fatal wherever the VMs are.
	hopeless
)

// judge counts for the loss of some awake hosts, out of those that have some room.
func (c *headcount) judge(room *places, lost []int) verdict {
	var vms, bulk, ruled float64
	left := *room
	for _, host := range lost {
		h := &c.hosts[host]
		vms, bulk, ruled = vms+h.vms, bulk+h.bulk, ruled+h.ruled
		left.add(&h.places, -1)
		for r, need := range h.need {
			left.free[r] -= need
		}
	}
	tooLarge := false
	for r, free := range left.free {
		tooLarge = tooLarge || free < -1e-9*room.free[r] // The margin is for rounding.
	}
	switch {
	case c.unsure:
		return open
	case tooLarge:
		return hopeless
	case vms > left.small:
		return fatal
	case ruled > 0:
		return open
	case vms <= left.large || bulk < left.spare-0.001:
		return survived
	}
	return plain
}

// survivesAny reports whether the loss of any number of the domains, up to a most, is sure to be
// survived, as it would be even if each were as heavy as the heaviest.
func (c *headcount) survivesAny(room places, domains [][]int, most int) bool {
	var large, spare float64
	for _, domain := range domains {
		var ownLarge, ownSpare float64
		for _, host := range domain {
			h := &c.hosts[host]
			if ownLarge, ownSpare = ownLarge+h.vms+h.large, ownSpare+h.bulk+h.spare; h.ruled > 0 {
				return false
			}
		}
		large, spare = max(large, ownLarge), max(spare, ownSpare)
	}
	return !c.unsure && (float64(most)*large <= room.large || float64(most)*spare < room.spare-0.001)
}
