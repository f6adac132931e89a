package cluster

import "slices"

// Sum is a filter of the feasibility rule that only adds amounts up. A search may weigh many
// placements by the sums, before it asks the ledger about the one that it has chosen.
type Sum struct {
	// Cause is Allocated or InUse, and What names the resource.
	Cause Cause
	What  string
	// Need is what a VM takes, and Free what a host has left now, which may be negative.
	Need, Free func(index int) int64
}

// Sums lists those that some VM needs any of.
func (l *Ledger) Sums() (sums []Sum) {
	for r := range len(Resources{}) {
		sums = append(sums, Sum{Allocated, Resource(r).String(), func(vm int) int64 { return l.vms[vm].size[r] }, func(host int) int64 { return l.hosts[host].Free[r] }})
	}
	for r := range len(measured{}) {
		sums = append(sums, Sum{InUse, Resource(r).String(), func(vm int) int64 { return l.vms[vm].use[r] }, func(host int) int64 { return l.hosts[host].unused[r] }})
	}
	var none Needs
	needs := func(vm int) *Needs {
		if n := l.vms[vm].needs; n != nil {
			return n
		}
		return &none
	}
	sums = append(sums, Sum{Allocated, gpuName, func(vm int) int64 { return needs(vm).GPU }, func(host int) (free int64) {
		for _, device := range l.hosts[host].GPUs {
			free += device
		}
		return free
	}})
	for vm := range l.vms {
		for _, named := range needs(vm).Named {
			if !slices.ContainsFunc(sums, func(s Sum) bool { return s.What == named.Name }) {
				sums = append(sums, Sum{Allocated, named.Name, func(vm int) int64 { return needs(vm).Named.Of(named.Name) }, func(host int) int64 {
					if i := l.hosts[host].host.Named.index(named.Name); i >= 0 {
						return l.hosts[host].Named[i]
					}
					return 0
				}})
			}
		}
	}
	return slices.DeleteFunc(sums, func(s Sum) bool {
		for vm := range l.vms {
			if s.Need(vm) > 0 {
				return false
			}
		}
		return true
	})
}

// Admits is [Ledger.FitsWith] without the [Ledger.Sums].
func (l *Ledger) Admits(vm, host int, leeway Leeway) bool {
	v, room := &l.vms[vm], &l.hosts[host].Room
	return v.cores <= room.cores && (v.needs == nil || !room.Unsuited(&v.Demand).Refused() && !byDevices(room, &v.Demand).Refused()) &&
		(!v.bound || !l.byRules(vm, host, leeway).Refused())
}

// Plain reports whether [Ledger.Admits] depends only on a VM's cores, wherever the others are.
func (l *Ledger) Plain(vm int) bool { return !l.vms[vm].bound && l.vms[vm].needs == nil }
