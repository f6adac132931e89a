package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// volumes returns, for each sum of the feasibility rule, what all VMs need and what each host has.
func volumes(l *cluster.Ledger, hosts, vms int) (sums []cluster.Sum, need []float64, has [][]float64) {
	sums = l.Sums()
	for _, sum := range sums {
		total, limits := 0.0, make([]float64, hosts)
		for host := range limits {
			limits[host] = float64(sum.Free(host))
		}
		for vm := range vms {
			if host := l.Destination(vm); host != cluster.NoHost {
				total, limits[host] = total+float64(sum.Need(vm)), limits[host]+float64(sum.Need(vm))
			}
			if l.Target(vm) != cluster.NoHost {
				limits[l.Host(vm)] += float64(sum.Need(vm))
			}
		}
		// An overfull host may stay as full as it is.
		for host := range limits {
			limits[host] -= min(float64(sum.Free(host)), 0)
		}
		need, has = append(need, total), append(has, limits)
	}
	return sums, need, has
}

// fewestHosts returns how many hosts it takes at the least to hold what is needed, if some must
// be among them. It weighs each column alone, and each pair of them together in several ratios.
// It returns more than there are if all are too few.
func fewestHosts(need []float64, has [][]float64, given, usable func(host int) bool) (fewest int) {
	for a := range need {
		for b := range a + 1 {
			for share := 1.0; share > 0 && (a != b || share == 1); share -= 1.0 / 8 {
				var sizes []float64
				left, count := 1-1e-9, 0
				for host := range has[a] {
					if size := share*has[a][host]/need[a] + (1-share)*has[b][host]/need[b]; given(host) {
						left, count = left-size, count+1
					} else if usable(host) {
						sizes = append(sizes, size)
					}
				}
				slices.SortFunc(sizes, func(x, y float64) int { return cmp.Compare(y, x) })
				for _, size := range sizes {
					if left > 0 {
						left, count = left-size, count+1
					}
				}
				if left > 0 {
					count = len(has[a]) + 1
				}
				fewest = max(fewest, count)
			}
		}
	}
	return fewest
}

// hostsBound returns a number of hosts that no plan can leave fewer on than.
func (p *planner) hostsBound() int {
	stays, stuck := make([]bool, len(p.awake)), 0
	for host := range stays {
		stays[host] = p.awake[host] && !p.maySleep(host) || p.basis.Hosts[host].State == cluster.Unknown
		if p.basis.Hosts[host].State == cluster.Unknown {
			stuck++
		}
	}
	for vm := range p.vms {
		if host := p.where(vm); host != cluster.NoHost && !p.ledger.Movable(vm) {
			stays[host] = true
		}
	}
	_, need, has := volumes(p.ledger, len(p.awake), len(p.vms))
	fewest := fewestHosts(need, has, func(host int) bool { return stays[host] }, anyHost) - stuck
	for rule, r := range p.basis.Rules {
		if r.Kind == cluster.Apart && !r.Prefer && p.ledger.Broken(rule) == 0 && stuck == 0 {
			fewest = max(fewest, len(slices.DeleteFunc(slices.Clone(r.VMs), func(vm int) bool { return p.where(vm) == cluster.NoHost })))
		}
	}
	return max(fewest, len(slices.DeleteFunc(stays, func(stays bool) bool { return !stays }))-stuck, 0)
}

// verdict says whether what is blocked is impossible, and why, or only was not found.
func (p *planner) verdict(blocked []cluster.Blocked) string {
	if len(blocked) == 0 || p.faults() == 0 {
		return ""
	} else if p.exhausted && !p.outOfMoves {
		return "It is impossible to do more: every order of moves was tried."
	}
	q := p.newProblem(p.searchable(true))
	sums, need, has := volumes(p.ledger, len(p.awake), len(p.vms))
	for c, sum := range sums {
		for host, limit := range has[c] {
			if !p.basis.Hosts[host].Maintenance {
				need[c] -= limit
			}
		}
		if need[c] > 0 {
			how := map[cluster.Cause]string{cluster.Allocated: "are allocated", cluster.InUse: "use"}[sum.Cause]
			return fmt.Sprintf("It is impossible to finish the drain, because the VMs %s more %s than the other hosts have together.", how, sum.What)
		}
	}
	for _, b := range blocked {
		item, who := slices.Index(q.units, p.unitOf[b.VM]), p.basis.VMs[b.VM].Title()
		switch {
		case p.mustLeave(b.VM) == "" || p.ledger.Target(b.VM) != cluster.NoHost:
		case !p.ledger.Movable(b.VM):
			return fmt.Sprintf("It is impossible to finish, because %s cannot move.", who)
		case item >= 0 && !p.couldGo(q, item):
			return fmt.Sprintf("It is impossible to finish, because no other host could take %s, whatever else moved.", who)
		}
	}
	if p.outOfMoves {
		return ""
	}
	return "No way to finish was found, though none is ruled out. More --effort may find one."
}
