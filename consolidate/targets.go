package consolidate

import (
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// targets is the set of hosts that may take a VM. Of empty hosts that are alike
// it holds only the first, since that one would win every tie.
type targets struct {
	fleet    *fleet
	detector *detector
	buckets  []bucket
	// bucketOf finds a bucket by its kind and level.
	bucketOf map[uint64]int
	// levels is how many buckets a kind should have, and lastWinner the one that last won.
	levels, lastWinner int
	hosts              []listing
	// leastStepBytes is the least of any host.
	leastStepBytes float64
}

// listing is where a host is among the targets.
type listing struct {
	// kind is the first host like it, and nextAlike the next empty one, or NoHost.
	kind, nextAlike int
	bucket          int
	risen           offer
}

const (
	// maxKinds bounds the search for a host's kind. Further kinds only cost speed.
	maxKinds = 32
	noBucket = -1
)

func (t *targets) reset(f *fleet, d *detector) {
	hosts := f.snapshot.Hosts
	if t.bucketOf == nil {
		t.bucketOf = make(map[uint64]int)
	}
	clear(t.bucketOf)
	t.fleet, t.detector, t.buckets, t.lastWinner = f, d, t.buckets[:0], 0
	t.hosts = slices.Grow(t.hosts[:0], len(hosts))[:len(hosts)]
	t.chooseLevels()
	type kind struct{ first, lastEmpty int }
	kinds := make([]kind, 0, maxKinds)
	for i := range hosts {
		t.hosts[i] = listing{kind: i, nextAlike: cluster.NoHost, bucket: noBucket}
		if f.hosts[i].overloaded {
			continue
		}
		k := slices.IndexFunc(kinds, func(k kind) bool { return alike(&hosts[i], &hosts[k.first]) })
		if k < 0 && len(kinds) < maxKinds {
			k, kinds = len(kinds), append(kinds, kind{i, cluster.NoHost})
		}
		if k >= 0 {
			t.hosts[i].kind = kinds[k].first
			if last := kinds[k].lastEmpty; f.ledger.Held(i) == 0 && (last == cluster.NoHost || f.ledger.Alike(last, i)) {
				if kinds[k].lastEmpty = i; last != cluster.NoHost {
					t.hosts[last].nextAlike = i
					continue
				}
			}
		}
		t.insert(i)
	}
}

// chooseLevels balances the number of buckets against their length.
func (t *targets) chooseLevels() {
	used := 0
	t.leastStepBytes = math.Inf(1)
	for i := range t.fleet.hosts {
		h := &t.fleet.hosts[i]
		if h.used {
			used++
		}
		if h.stepBytes < t.leastStepBytes {
			t.leastStepBytes = h.stepBytes
		}
	}
	t.levels = int(math.Sqrt(float64(used)) / 2)
}

func alike(a, b *cluster.Host) bool {
	return a.Speed == b.Speed && a.Size == b.Size && a.Reserved == b.Reserved && a.Usable() == b.Usable() &&
		slices.Equal(a.Power.Curve, b.Power.Curve)
}

func (t *targets) insert(host int) {
	const slack = 1 + 1e-9 // leaves a VM right at the limit for the detector to judge
	h, l := &t.fleet.hosts[host], &t.hosts[host]
	memory := t.fleet.ledger.Free(host, h.coreSpeed)[cluster.Memory]
	if memory < t.fleet.leastMemory {
		return
	}
	l.bucket = t.bucketFor(host)
	s := &t.buckets[l.bucket]
	entry := target{granted: h.granted, watts: s.watts(h.granted), room: room{h.capacity - h.granted, math.Inf(1), memory}}
	if len(h.vms) > 0 {
		entry.room.now = min(entry.room.now, t.detector.ceiling*h.capacity*slack-h.demand)
		if load, ok := t.predicted(&h.tally); ok && h.span >= trendSamples {
			entry.room.predicted = h.capacity*slack - load
		}
	}
	l.risen = offer{microwatts(entry.watts - s.power.Watts(h.startLoad)), host}
	entry.risen = l.risen
	s.add(entry)
}

// predicted returns the load that the detector will find in some VMs, where that adds up.
func (t *targets) predicted(vms *tally) (load float64, ok bool) {
	if t.detector.nextLoad == nil || float64(vms.largest) > t.leastStepBytes {
		return 0, false
	}
	return t.detector.nextLoad(vms.trend), true
}

func (t *targets) bucketFor(host int) int {
	h, power := &t.fleet.hosts[host], &t.fleet.snapshot.Hosts[host].Power
	levels := (t.levels/stretches(power) + 1) * stretches(power)
	key := uint64(t.hosts[host].kind)<<32 | uint64(min(h.granted/h.capacity, 1)*float64(levels))
	i, known := t.bucketOf[key]
	if !known {
		i = len(t.buckets)
		t.bucketOf[key], t.buckets = i, slices.Grow(t.buckets, 1)[:i+1]
		t.buckets[i] = bucket{power: power, capacity: h.capacity, coreSpeed: h.coreSpeed, targets: t.buckets[i].targets[:0]}
	}
	return i
}

// refresh follows a change to a host's VMs.
func (t *targets) refresh(host int) {
	t.drop(host)
	t.insert(host)
	if nextAlike := t.hosts[host].nextAlike; nextAlike != cluster.NoHost {
		t.hosts[host].nextAlike = cluster.NoHost
		t.insert(nextAlike)
	}
}

func (t *targets) drop(host int) {
	if l := &t.hosts[host]; l.bucket != noBucket {
		t.buckets[l.bucket].remove(l.risen)
		l.bucket = noBucket
	}
}

// dropUnused drops the hosts that began the round with no VMs.
func (t *targets) dropUnused() {
	for host := range t.hosts {
		if t.hosts[host].bucket != noBucket && !t.fleet.hosts[host].used {
			t.drop(host)
		}
	}
}

// cheapest returns the host that can take a VM with the least rise in power over
// the start of the round, or NoHost. The first host wins a tie.
func (t *targets) cheapest(vm int) int {
	v := &t.fleet.vms[vm]
	need := room{v.demand, math.Inf(-1), v.largest}
	if load, ok := t.predicted(&v.tally); ok {
		need.predicted = load
	}
	accepts := func(host int) bool {
		h := &t.fleet.hosts[host]
		return t.fleet.ledger.Fits(vm, host) && (len(h.vms) == 0 || !t.detector.fires(t.fleet, h, v))
	}
	best := offer{math.MaxInt64, cluster.NoHost}
	for left, i := len(t.buckets), t.lastWinner; left > 0; left, i = left-1, i+1 {
		if i == len(t.buckets) {
			i = 0
		}
		if s := &t.buckets[i]; len(s.targets) > 0 && need.within(s.room) && v.demand <= v.cores*s.coreSpeed {
			if o := s.improve(best, need, accepts); o != best {
				best, t.lastWinner = o, i
			}
		}
	}
	return best.host
}
