package consolidate

import (
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// targets is the set of hosts that may take a VM. Of empty hosts that are alike
// it holds only the first, since that one would win every tie.
type targets struct {
	list []target
	// slot is each host's place in list, while it is there.
	slot []int
	// twin is the next empty host of the same kind, or NoHost.
	twin []int
	// ceiling is the detector's.
	ceiling float64
}

// target keeps together what the search reads of every host.
type target struct {
	// room is at least the largest demand that the host can take.
	room                          float64
	granted, capacity, startWatts float64
	power                         *cluster.Power
	host                          int
}

// offer is a host and how much its power would rise.
type offer struct {
	watts float64
	host  int
}

func (o offer) beats(other offer) bool {
	return o.watts < other.watts || (o.watts == other.watts && o.host < other.host)
}

// maxKinds bounds the search for a host's kind. Further kinds only cost speed.
const maxKinds = 32

func (t *targets) reset(f *fleet, ceiling float64) {
	hosts := f.snapshot.Hosts
	t.list, t.ceiling = t.list[:0], ceiling
	t.slot = slices.Grow(t.slot[:0], len(hosts))[:len(hosts)]
	t.twin = slices.Grow(t.twin[:0], len(hosts))[:len(hosts)]
	lastOfKind := make([]int, 0, maxKinds)
	pinned := pinnedHosts(f.snapshot)
	for i := range hosts {
		t.twin[i] = cluster.NoHost
		if f.hosts[i].overloaded {
			continue
		}
		if f.ledger.Held(i) == 0 && !pinned[i] {
			kind := slices.IndexFunc(lastOfKind, func(j int) bool { return alike(&hosts[i], &hosts[j]) })
			if kind >= 0 {
				t.twin[lastOfKind[kind]], lastOfKind[kind] = i, i
				continue
			}
			if len(lastOfKind) < maxKinds {
				lastOfKind = append(lastOfKind, i)
			}
		}
		t.insert(f, i)
	}
}

// pinnedHosts returns the hosts that a pin sets apart from others like them.
func pinnedHosts(s *cluster.Snapshot) map[int]bool {
	if len(s.Rules) == 0 {
		return nil
	}
	pinned := make(map[int]bool)
	for _, rule := range s.Rules {
		for _, host := range rule.Hosts {
			pinned[host] = true
		}
	}
	return pinned
}

func alike(a, b *cluster.Host) bool {
	return a.Speed == b.Speed && a.Size == b.Size && a.Reserved == b.Reserved && a.Usable() == b.Usable() &&
		slices.Equal(a.Power.Curve, b.Power.Curve)
}

func (t *targets) insert(f *fleet, host int) {
	h, power := &f.hosts[host], &f.snapshot.Hosts[host].Power
	t.slot[host] = len(t.list)
	t.list = append(t.list, target{capacity: h.capacity, startWatts: power.Watts(h.startLoad), power: power, host: host})
	t.measure(h, host)
}

// refresh follows a change to a host's VMs.
func (t *targets) refresh(f *fleet, host int) {
	t.measure(&f.hosts[host], host)
	if twin := t.twin[host]; twin != cluster.NoHost {
		t.twin[host] = cluster.NoHost
		t.insert(f, twin)
	}
}

func (t *targets) measure(h *hostState, host int) {
	const slack = 1 + 1e-9 // leaves a VM right at the ceiling for the detector to judge
	entry := &t.list[t.slot[host]]
	entry.granted, entry.room = h.granted, h.capacity-h.granted
	if len(h.vms) > 0 {
		entry.room = min(entry.room, t.ceiling*h.capacity*slack-h.demand)
	}
}

func (t *targets) drop(host int) {
	slot, last := t.slot[host], t.list[len(t.list)-1]
	t.list[slot], t.slot[last.host] = last, slot
	t.list = t.list[:len(t.list)-1]
}

// dropUnused drops the hosts that began the round with no VMs.
func (t *targets) dropUnused(f *fleet) {
	for i := len(t.list) - 1; i >= 0; i-- {
		if host := t.list[i].host; !f.hosts[host].used {
			t.drop(host)
		}
	}
}

// cheapest returns the host that can take a VM with the least rise in power over
// the start of the round, or NoHost. The first host wins a tie.
func (t *targets) cheapest(f *fleet, vm int, d *detector) int {
	demand := f.vms[vm].demand
	best := offer{math.Inf(1), cluster.NoHost}
	for i := range t.list {
		entry := &t.list[i]
		if demand > entry.room {
			continue
		}
		o := offer{entry.power.Watts((entry.granted+demand)/entry.capacity) - entry.startWatts, entry.host}
		if o.beats(best) && f.accepts(o.host, vm, d) {
			best = o
		}
	}
	return best.host
}

func (f *fleet) accepts(host, vm int, d *detector) bool {
	h, v := &f.hosts[host], &f.vms[vm]
	return v.demand <= v.cores*h.coreSpeed && f.ledger.Fits(vm, host) && (len(h.vms) == 0 || !d.fires(f, h, v))
}
