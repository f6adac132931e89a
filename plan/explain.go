package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
)

// mustKeep is the leeway that leaves only what no repair may break.
const mustKeep = cluster.InGroup | cluster.Reluctantly

// block notes why a VM should move, and what keeps it from the hosts that it could go to.
func (p *planner) block(vm int, why string, hosts []int) {
	if p.blocked[vm] == "" {
		p.blockBy(vm, why, p.obstacles(vm, hosts))
	}
}

func (p *planner) blockBy(vm int, why, obstacle string) {
	p.blocked[vm] = cmp.Or(p.blocked[vm], "it should move ("+why+"), but "+obstacle)
}

func (p *planner) obstacles(vm int, hosts []int) string {
	const shown = 3
	if p.ledger.Target(vm) != cluster.NoHost {
		return "it is moving already"
	}
	if !p.ledger.Movable(vm) {
		return p.ledger.Obstacle(vm, p.where(vm), mustKeep)
	}
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host int) bool { return host == p.where(vm) })
	if v := &p.basis.VMs[vm]; len(hosts) == 0 && (v.Stopped || v.Disks() != nil) {
		// Storage that is too small makes a host unsuitable, and yet its figures are the answer.
		hosts = p.hostsFor(p.unitOf[vm], func(host int) bool { return host != p.where(vm) && p.ledger.Misfit(vm, host).Refused() })
	}
	if len(hosts) == 0 {
		return "no other host is usable, allowed and free of overload"
	}
	var causes []string
	for _, host := range hosts[:min(len(hosts), shown)] {
		switch {
		case !p.ledger.FitsWith(vm, host, mustKeep):
			causes = append(causes, p.ledger.Obstacle(vm, host, mustKeep))
		case len(p.moves)+len(p.unitOf[vm].vms) > p.MaxMoves:
			return "the budget of moves is spent"
		case len(p.unitOf[vm].vms) == 1 && len(p.basis.HardSpares()) > 0:
			causes = append(causes, "on "+p.basis.Hosts[host].ID+" it would cost the spare hosts")
		default:
			causes = append(causes, "the VMs that must stay with it cannot all go to "+p.basis.Hosts[host].ID)
		}
	}
	if len(hosts) > shown {
		causes = append(causes, fmt.Sprintf("nor can the %d other hosts take it", len(hosts)-shown))
	}
	return strings.Join(causes, "; ")
}

func (p *planner) blockedVMs() (blocked []cluster.Blocked) {
	// A repair that was made and then given up for the spare hosts is still owed.
	for _, u := range p.units {
		for _, vm := range u.vms {
			if why := p.mustLeave(vm); why != "" {
				p.blockBy(vm, why, "the spare hosts would be lost")
			}
		}
	}
	maps.DeleteFunc(p.blocked, func(vm int, _ string) bool { return p.moved(vm) })
	for i, rule := range p.basis.Rules {
		if !rule.Prefer && p.ledger.Broken(i) > 0 && !slices.ContainsFunc(rule.VMs, func(vm int) bool { return p.blocked[vm] != "" }) {
			if still := slices.IndexFunc(rule.VMs, func(vm int) bool { return !p.moved(vm) }); still >= 0 {
				p.blockBy(rule.VMs[still], p.toMend(i), "no way to that was found")
			}
		}
	}
	for _, f := range p.failures() {
		if !f.Prefer && p.blocked[f.VM] == "" && !p.moved(f.VM) {
			p.blocked[f.VM] = "no moves were found that keep the spare hosts: " + f.Reason
		}
	}
	for _, vm := range slices.Sorted(maps.Keys(p.blocked)) {
		blocked = append(blocked, cluster.Blocked{VM: vm, Reason: p.blocked[vm]})
	}
	return blocked
}

// failures returns those that the plan leaves unsurvivable, if spare hosts are asked for.
func (p *planner) failures() []cluster.Failure {
	return p.ledger.Unsurvivable(p.basis.Spares, p.awake)
}

func (p *planner) moved(vm int) bool { return p.ledger.Host(vm) != p.basis.VMs[vm].Host }

// unfinished also adds the causes to a result's notes.
func (p *planner) unfinished(r *Result) (left []string) {
	for i := range p.basis.Hosts {
		if h := &p.basis.Hosts[i]; h.Maintenance && h.Doubt() != "" {
			left = append(left, fmt.Sprintf("%s %s, so what it holds is unknown.", h.ID, h.Doubt()))
		} else if !h.Maintenance && h.State == cluster.Off && !p.awake[i] && p.ledger.Held(i) > 0 {
			left = append(left, h.ID+" is off, and the VMs on it do not run.")
		}
	}
	if len(r.Blocked) == 0 && p.faults() > 0 && !p.leavesLoad {
		left = append(left, "Not all that is broken is mended.")
	}
	if len(p.basis.Unmatched) > 0 {
		left = append(left, "A rule names a VM that is not known, and so is not applied to it.")
		r.Notes = append(r.Notes, p.basis.Unmatched...)
	}
	now := p.current()
	for _, spares := range [][]cluster.Spare{p.basis.HardSpares(), p.basis.Spares} {
		if now.Spares = slices.Clone(spares); len(spares) == 0 {
			continue
		}
		for i := range now.Spares {
			now.Spares[i].Prefer = false // so that a preference is found too
		}
		findings := cluster.Findings(now)
		if i := slices.IndexFunc(findings, func(f cluster.Finding) bool { return f.Kind == cluster.UnsurvivableFailure }); i >= 0 {
			_, cause, _ := strings.Cut(findings[i].Text, ": ")
			r.Notes = slices.Insert(r.Notes, 0, "After the plan the cluster lacks its spare hosts: "+cause+".")
			if !slices.ContainsFunc(spares, func(spare cluster.Spare) bool { return spare.Prefer }) {
				left = append(left, "The cluster lacks its spare hosts.")
			}
			break
		}
		if len(spares) == len(p.basis.Spares) {
			break
		}
	}
	return left
}

func (p *planner) notes() (notes []string) {
	stopped := map[int][]string{}
	for _, vm := range p.basis.Stopped {
		if vm.Host != cluster.NoHost && p.basis.Hosts[vm.Host].Maintenance {
			stopped[vm.Host] = append(stopped[vm.Host], (&cluster.VM{ID: vm.ID, Name: vm.Name}).Title())
		}
	}
	for _, host := range slices.Sorted(maps.Keys(stopped)) {
		notes = append(notes, fmt.Sprintf("These stopped guests stay on %s: %s.", p.basis.Hosts[host].ID, strings.Join(stopped[host], ", ")))
	}
	for i, rule := range p.basis.Rules {
		if rule.Prefer && p.ledger.Broken(i) > 0 {
			notes = append(notes, fmt.Sprintf("After the plan the preference %s is not met.", p.basis.Describe(i)))
		}
	}
	for i := range p.basis.Hosts {
		if h := &p.basis.Hosts[i]; h.Doubt() != "" && (p.Goal == Energy || p.Goal == Pack) {
			notes = append(notes, fmt.Sprintf("No host that shares VMs with %s sleeps while it %s.", h.ID, h.Doubt()))
		}
	}
	notes = append(notes, p.holdingNotes()...)
	var unmeasured, cooling int
	if p.Goal == Repair {
		return notes
	}
	for i := range p.basis.VMs {
		if vm := &p.basis.VMs[i]; len(vm.History.CPU) == 0 && !vm.Stopped {
			unmeasured++
		}
		if p.coolingDown(i) {
			cooling++
		}
	}
	if unmeasured > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d VMs have no measured use of CPU, and count at their full size.", unmeasured, len(p.vms)))
	}
	if cooling > 0 {
		notes = append(notes, fmt.Sprintf("%d VMs moved less than %v ago, and stay unless a repair needs them.", cooling, p.Cooldown))
	}
	return notes
}
