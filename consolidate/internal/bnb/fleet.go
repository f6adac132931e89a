// Package bnb is the consolidation method of Ha, Kobayashi and Samejima: a branch
// and bound over a few VMs and hosts at a time, and the collaborative filtering
// that chooses how many, and how often. Costs are in joules.
package bnb

import (
	"cmp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// MoveTime is how long a move draws its watts for.
const MoveTime = 5 * time.Minute

// Outlook is the MIPS that each VM is expected to want in each coming slot of time.
type Outlook struct {
	Slot  time.Duration
	Slots int
	// MIPS holds the first VM's slots, then the second's, and so on.
	MIPS []float64
}

func (o *Outlook) of(vm int) []float64 { return o.MIPS[vm*o.Slots:][:o.Slots] }

// fleet is a placement that searches change, on top of a snapshot.
type fleet struct {
	snapshot   *cluster.Snapshot
	ledger     cluster.Ledger
	moveJoules float64
	// offers holds each host twice, as in use and as empty, cheapest first.
	offers []offer
	hosts  []host
	// home is where each VM is or, if it is moving, will be.
	home []int

	outlook *Outlook
	loads   []float64
}

type offer struct {
	host  int
	inUse bool
	price float64 // watts a MIPS
}

type host struct {
	power    *cluster.Power
	capacity float64
	awake    bool
	vms      int
	// movable counts the VMs that a search may choose.
	movable int
	// peak is the highest foreseen load, from 0.
	peak float64
}

func newFleet(s *cluster.Snapshot, moveWatts float64) *fleet {
	f := &fleet{
		snapshot: s, moveJoules: moveWatts * MoveTime.Seconds(),
		hosts: make([]host, len(s.Hosts)), home: make([]int, len(s.VMs)), offers: make([]offer, 0, 2*len(s.Hosts)),
	}
	for i := range s.Hosts {
		power, capacity := &s.Hosts[i].Power, s.Hosts[i].MIPS()
		f.offers = append(f.offers,
			offer{i, true, (power.Watts(1) - power.Watts(0)) / capacity},
			offer{i, false, (power.Watts(1) - power.OffWatts) / capacity})
	}
	slices.SortFunc(f.offers, func(a, b offer) int { return cmp.Or(cmp.Compare(a.price, b.price), a.host-b.host) })
	f.reset()
	return f
}

// reset goes back to the snapshot's placement.
func (f *fleet) reset() {
	s := f.snapshot
	f.ledger.Reset(s)
	for i := range s.Hosts {
		h := &s.Hosts[i]
		f.hosts[i] = host{power: &h.Power, capacity: h.MIPS(), awake: h.State.Awake()}
	}
	for vm := range s.VMs {
		if target := f.ledger.Target(vm); target != cluster.NoHost {
			f.home[vm] = target
			f.hosts[target].vms++
		} else if f.home[vm] = s.VMs[vm].Host; f.home[vm] != cluster.NoHost {
			f.hosts[f.home[vm]].vms++
			if f.movable(vm) {
				f.hosts[f.home[vm]].movable++
			}
		}
	}
}

// movable leaves out the VMs of a together rule, since a search moves each VM alone.
func (f *fleet) movable(vm int) bool {
	return f.ledger.Movable(vm) && !slices.ContainsFunc(f.ledger.RulesOf(vm), func(rule int) bool {
		return f.snapshot.Rules[rule].Binds()
	})
}

func (f *fleet) load(host int) []float64 { return f.loads[host*f.outlook.Slots:][:f.outlook.Slots] }

// sumLoads sums an outlook over each host.
func (f *fleet) sumLoads(o *Outlook) {
	size := len(f.hosts) * o.Slots
	f.outlook, f.loads = o, slices.Grow(f.loads[:0], size)[:size]
	clear(f.loads)
	for vm, home := range f.home {
		if home != cluster.NoHost {
			addTo(f.load(home), o.of(vm), 1)
		}
	}
	for i := range f.hosts {
		h := &f.hosts[i]
		if h.peak = 0; h.vms > 0 {
			h.peak = highest(f.load(i)) / h.capacity
		}
	}
}

func addTo(sum, series []float64, weight float64) {
	for i, x := range series[:len(sum)] {
		sum[i] += weight * x
	}
}

func highest(series []float64) (top float64) {
	for _, x := range series {
		if x > top {
			top = x
		}
	}
	return top
}

// round runs one search, makes its moves, and returns them with the nodes that it took.
func (f *fleet) round(o *Outlook, k, n int) (moves []cluster.Move, nodes int64) {
	f.sumLoads(o)
	vms := f.chooseVMs(k)
	s := newSearch(f, vms, f.chooseHosts(vms, n))
	for i, to := range s.solve() {
		vm, from := vms[i], f.home[vms[i]]
		if to == from {
			continue
		}
		reason := "it lowers the forecast energy"
		if f.hosts[from].peak > 1 {
			reason = "its host is forecast to overflow"
		}
		moves = append(moves, cluster.Move{VM: vm, From: from, To: to, Reason: reason})
		f.ledger.Assign(vm, to)
		f.home[vm] = to
		f.hosts[from].vms--
		f.hosts[from].movable--
		f.hosts[to].vms++
		f.hosts[to].movable++
	}
	return moves, s.nodes
}

// chooseVMs takes up to k VMs: from the hosts that will overflow, the fullest
// first and only as many as it takes, and then from the emptiest hosts.
func (f *fleet) chooseVMs(k int) (vms []int) {
	var visited []int
	for len(vms) < k {
		source := f.nextSource(visited)
		if source == cluster.NoHost {
			break
		}
		visited = append(visited, source)
		h, left := &f.hosts[source], slices.Clone(f.load(source))
		for _, vm := range f.busiestFirst(source) {
			if len(vms) == k || h.peak > 1 && highest(left) <= h.capacity {
				break
			}
			vms = append(vms, vm)
			addTo(left, f.outlook.of(vm), -1)
		}
	}
	return vms
}

func (f *fleet) nextSource(visited []int) int {
	fullest, emptiest := cluster.NoHost, cluster.NoHost
	for i := range f.hosts {
		h := &f.hosts[i]
		if h.movable == 0 || slices.Contains(visited, i) {
			continue
		}
		if h.peak > 1 && (fullest == cluster.NoHost || h.peak > f.hosts[fullest].peak) {
			fullest = i
		}
		if emptiest == cluster.NoHost || h.peak < f.hosts[emptiest].peak {
			emptiest = i
		}
	}
	if fullest != cluster.NoHost {
		return fullest
	}
	return emptiest
}

func (f *fleet) busiestFirst(host int) (vms []int) {
	for vm, home := range f.home {
		if home == host && f.movable(vm) {
			vms = append(vms, vm)
		}
	}
	slices.SortStableFunc(vms, func(a, b int) int { return cmp.Compare(highest(f.outlook.of(b)), highest(f.outlook.of(a))) })
	return vms
}

// chooseHosts lets the VMs take turns to name the cheapest further host with room
// for them, so that hosts which suit only the smallest cannot fill the list.
func (f *fleet) chooseHosts(vms []int, n int) (hosts []int) {
	next := make([]int, len(vms))
	for before := -1; len(hosts) > before; {
		before = len(hosts)
		for i, vm := range vms {
			for ; len(hosts) < n && next[i] < len(f.offers); next[i]++ {
				o := f.offers[next[i]]
				if o.inUse == (f.hosts[o.host].vms > 0) && f.hasRoom(o.host, vm) && !slices.Contains(hosts, o.host) {
					hosts = append(hosts, o.host)
					break
				}
			}
		}
	}
	return hosts
}

func (f *fleet) hasRoom(host, vm int) bool {
	if host == f.home[vm] || !f.ledger.Fits(vm, host) {
		return false
	}
	load := f.load(host)
	for slot, mips := range f.outlook.of(vm) {
		if load[slot]+mips > f.hosts[host].capacity {
			return false
		}
	}
	return true
}
