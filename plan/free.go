package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

const freed = "its host can be emptied"

// free is the goal Pack where moves are restarts. The cluster chooses their targets, so making
// room is of no use: it only empties whole hosts, the smallest and lightest first.
func (p *planner) free(ctx context.Context) {
	var targets []int
	held := make([]bool, len(p.awake))
	for host := range p.awake {
		if p.open(host) {
			targets, held[host] = append(targets, host), !p.maySleep(host) || p.anchor(host) != ""
		}
	}
	slices.SortStableFunc(targets, func(a, b int) int {
		if held[a] != held[b] {
			return map[bool]int{true: -1, false: 1}[held[a]]
		}
		// Daemons make hosts of one model differ by a part of a core.
		cores := func(host int) int64 { return (p.basis.Hosts[host].Size[cluster.CPU] + cluster.Core - 1) / cluster.Core }
		return cmp.Or(cmp.Compare(cores(b), cores(a)), p.ledger.Held(b)-p.ledger.Held(a))
	})
	// A VM that is pinned to a pool need not be shown the other hosts.
	pools := map[int][]int{}
	targetsOf := func(vm int) []int {
		for _, rule := range p.ledger.RulesOf(vm) {
			if r := &p.basis.Rules[rule]; r.Kind == cluster.Pin && !r.Prefer {
				if pools[rule] == nil {
					allowed := make([]bool, len(p.awake))
					for _, host := range p.basis.HostsOf(r) {
						allowed[host] = true
					}
					pools[rule] = slices.DeleteFunc(slices.Clone(targets), func(host int) bool { return !allowed[host] })
				}
				return pools[rule]
			}
		}
		return targets
	}
	p.holders = make([]string, len(p.awake))
	for i := len(targets) - 1; i >= 0 && ctx.Err() == nil; i-- {
		host := targets[i]
		if held[host] {
			continue
		}
		mark := len(p.moves)
		if p.holders[host] = p.empty(host, targetsOf); p.holders[host] != "" {
			p.rollBack(mark)
			continue
		}
		// What has just arrived is not sent on, until the next pass.
		for _, m := range p.moves[mark:] {
			held[m.To] = true
		}
		p.awake[host] = false
	}
}

// anchor says which VM keeps a host from being emptied whatever room there is, or is empty.
func (p *planner) anchor(host int) string {
	for _, u := range p.unitsByHost[host] {
		for _, vm := range u.vms {
			switch v := &p.basis.VMs[vm]; {
			case p.where(vm) != host:
			case !p.ledger.Movable(vm):
				return v.Title() + " holds it: " + p.obstacles(vm, nil)
			case p.coolingDown(vm):
				return v.Title() + " holds it: it moved a short while ago"
			}
		}
	}
	return ""
}

// empty moves a host's VMs, the largest first, each to the first target that takes it.
// If it fails it says which VM holds the host, and leaves the moves so far.
func (p *planner) empty(host int, targetsOf func(vm int) []int) (holder string) {
	units := p.unitsOn(host)
	slices.Reverse(units)
	for gone, u := range units {
		first := u.vms[0]
		if slices.ContainsFunc(targetsOf(first), func(to int) bool {
			return p.awake[to] && to != host && p.fits(first, to) && !p.overloads(to, u.demand) && p.move(u, to, freed)
		}) {
			continue
		}
		return p.basis.VMs[first].Title() + " holds it: " + p.nowhere(u, host, targetsOf(first), gone)
	}
	if p.ledger.Held(host) > 0 {
		return "a move to or from it is under way"
	}
	return ""
}

// nowhere says why no target takes a unit, by the example of the last, which is the emptiest.
// Some units have gone from its host before it.
func (p *planner) nowhere(u *unit, host int, targets []int, gone int) (why string) {
	if len(p.moves)+len(u.vms) > p.MaxMoves {
		return "the budget of moves is spent"
	}
	why = "no other host that stays can take it"
	if gone > 0 {
		why += fmt.Sprintf(" as well as %d more from there", gone)
	}
	stays := func(to int) bool { return p.open(to) && to != host }
	example := func(to int) string {
		return why + "; " + cmp.Or(p.ledger.Obstacle(u.vms[0], to, p.leeway), p.basis.Hosts[to].ID+" would be overloaded")
	}
	for _, to := range slices.Backward(targets) {
		if stays(to) {
			return example(to)
		}
	}
	// A host outside its pool shows the pin that holds it.
	for to := range p.awake {
		if stays(to) {
			return example(to)
		}
	}
	return why
}

// keepForWaiting keeps, or wakes, a host for each VM that waits for one, as the cluster will start it there.
func (p *planner) keepForWaiting() {
	p.awaited = make([]bool, len(p.awake))
	p.ledger.Try(func() {
		for vm := range p.vms {
			for _, awake := range [...]bool{true, false} {
				for host := 0; host < len(p.awake) && p.where(vm) == cluster.NoHost; host++ {
					if p.awake[host] == awake && p.ledger.FitsWith(vm, host, cluster.Reluctantly) {
						p.ledger.Assign(vm, host)
						p.awake[host], p.awaited[host] = true, true
					}
				}
			}
		}
	})
}

// holdingNotes says, for each host that free has left on, what holds it.
func (p *planner) holdingNotes() (notes []string) {
	doubted := p.basis.Doubted()
	for host, holder := range p.holders {
		h := &p.basis.Hosts[host]
		switch {
		case !p.awake[host]:
			continue
		case h.Maintenance || h.Cordoned:
			holder = "it is cordoned"
		case doubted != nil && doubted[host] != cluster.NoHost && h.Labels[cluster.KeepOnLabel] == "":
			other := &p.basis.Hosts[doubted[host]]
			holder = other.ID + " " + other.Doubt() + ", and what runs there may need the room"
		case h.KeepOn || !h.Usable():
			holder = cmp.Or(h.Labels[cluster.KeepOnLabel], "it may not sleep")
		case p.awaited[host]:
			holder = "a VM that waits for a host needs it"
		}
		notes = append(notes, fmt.Sprintf("%s stays: %s.", h.ID, cmp.Or(holder, p.anchor(host), "it takes the VMs of other hosts")))
	}
	return notes
}
