package cluster

import (
	"fmt"
	"maps"
	"slices"
)

// Leeway says what a question to the ledger need not keep. The zero value keeps
// every rule, preferences included.
type Leeway uint8

// The kinds of leeway, which may be joined with |.
const (
	// InGroup is for a VM whose whole group of [Snapshot.Groups] goes the same way, or
	// that is outside its pin already and is only parked.
	InGroup Leeway = 1 << iota
	// Midway is for any step of a longer plan, at whose end the rules are judged again.
	Midway
	// Reluctantly lets preferences give way.
	Reluctantly
	// Checked is what [Check] asks of each step.
	Checked = InGroup | Midway | Reluctantly
)

// Fits reports whether a host may take a VM that holds no room there yet: it has room
// by allocation and by measured use, and no rule or preference is broken. Being asleep
// does not count.
func (l *Ledger) Fits(vm, host int) bool { return l.FitsWith(vm, host, 0) }

// FitsWith reports whether [Ledger.Refusal] gives no reason.
func (l *Ledger) FitsWith(vm, host int, leeway Leeway) bool {
	v := &l.vms[vm]
	return l.hosts[host].Fits(&v.Demand) && (!v.bound || !l.byRules(vm, host, leeway).Refused())
}

// Refusal says why a host may not take a VM that holds no room there yet.
func (l *Ledger) Refusal(vm, host int, leeway Leeway) Reason {
	// A rule that no room would satisfy says more than a lack of room.
	if reason := l.byRules(vm, host, leeway|InGroup); reason.Refused() {
		return reason
	}
	if reason := l.hosts[host].Refuses(&l.vms[vm].Demand); reason.Refused() {
		return reason
	}
	return l.byRules(vm, host, leeway)
}

// Obstacle words [Ledger.Refusal], and is empty if there is none.
func (l *Ledger) Obstacle(vm, host int, leeway Leeway) string {
	return l.Word(l.Refusal(vm, host, leeway), vm, host)
}

// Word puts a reason that the ledger gave into words.
func (l *Ledger) Word(reason Reason, vm, host int) string {
	switch s := l.snapshot; {
	case reason.Cause == BreaksRule && reason.What != "":
		return fmt.Sprintf("%s has no label %s, which the rule %s needs", s.Hosts[host].ID, reason.What, s.Describe(reason.Rule))
	case reason.Cause == BreaksRule:
		return fmt.Sprintf("on %s it would break the rule %s", s.Hosts[host].ID, s.Describe(reason.Rule))
	case reason.Cause != Immovable:
		return reason.Text(&s.Hosts[host], "the VM")
	case s.VMs[vm].Fixed != "":
		return "it must not move: " + s.VMs[vm].Fixed
	case l.rests(vm):
		return "it is stopped, and so leaves only a host that is drained"
	}
	return "its host cannot be reached"
}

// Movable reports whether a VM may leave its host: it is not fixed, its host can be
// reached, and it is not moving already.
func (l *Ledger) Movable(vm int) bool { return l.vms[vm].target == NoHost && !l.stuck(vm) }

func (l *Ledger) stuck(vm int) bool {
	v := &l.vms[vm]
	return v.bound && v.host != NoHost && (l.snapshot.VMs[vm].Fixed != "" || l.snapshot.Hosts[v.host].State == Unknown || l.rests(vm))
}

func (l *Ledger) rests(vm int) bool {
	return l.snapshot.VMs[vm].Stopped && !l.snapshot.Hosts[l.Host(vm)].Maintenance
}

// Misfit says why a VM may not be on a host, whatever is there and whether or not the
// host is in service: it lacks what the VM needs, or a hard rule names other hosts.
func (l *Ledger) Misfit(vm, host int) Reason {
	for _, rule := range l.RulesOf(vm) {
		if t := &l.tallies[rule]; !t.Prefer && !t.allows(host) {
			return Reason{Cause: BreaksRule, Rule: rule}
		}
	}
	return l.lacks(vm, host)
}

func (l *Ledger) lacks(vm, host int) Reason {
	if l.vms[vm].needs == nil {
		return Reason{}
	}
	empty := NewRoom(&l.snapshot.Hosts[host], Overcommit{})
	return empty.first([]filter{byLabels, byModel, byNamed, byDevices}, &l.vms[vm].Demand)
}

// Alike reports whether two hosts take the same VMs while both are empty.
func (l *Ledger) Alike(a, b int) bool {
	x, y, o := &l.hosts[a], &l.hosts[b], l.snapshot.Overcommit
	if x.limit != y.limit || x.cores != y.cores || x.host.usable(o) != y.host.usable(o) ||
		x.host.GPUs != y.host.GPUs || x.host.GPUModel != y.host.GPUModel || !slices.Equal(x.host.Named, y.host.Named) {
		return false
	}
	for i := range l.tallies {
		if t := &l.tallies[i]; t.allows(a) != t.allows(b) || t.Across != "" && t.domain(a) != t.domain(b) {
			return false
		}
	}
	return !l.selective || maps.Equal(x.host.Labels, y.host.Labels)
}

// Excesses lists what a host holds more of than it may, with Needed for what it holds
// and Left for its limit.
func (l *Ledger) Excesses(host int) (found []Reason) {
	a := &l.hosts[host]
	note := func(cause Cause, what string, limit, free int64, perCore float64) {
		if free < 0 {
			found = append(found, short(cause, what, limit-free, limit).inCores(perCore))
		}
	}
	for r, free := range a.Free {
		note(Allocated, Resource(r).String(), a.limit[r], free, a.perCore)
	}
	for i, free := range a.Named {
		note(Allocated, a.host.Named[i].Name, a.host.Named[i].Amount, free, 1)
	}
	if len(a.GPUs) > 0 {
		note(Allocated, gpuName, Whole, slices.Min(a.GPUs), 1)
	}
	// A host is overfull only past all that it has, and only by what was measured, though
	// arrivals must leave it a margin.
	usable := a.host.usable(l.snapshot.Overcommit)
	usable[Memory] -= a.assumed
	for r, has := range (measured{a.host.cpuBeside(max(l.snapshot.Overcommit.CPUUsed, 1)), a.host.Size[Memory] - max(a.host.Reserved, a.host.OwnMemory)}) {
		if used := usable[r] - a.unused[r]; used > withRounding(has) {
			note(InUse, Resource(r).String(), has, has-used, a.perCore)
		}
	}
	return found
}

// Frees returns how much of one of its host's excesses a VM would take with it, in no fixed unit.
func (l *Ledger) Frees(vm int, excess Reason) float64 {
	v := &l.vms[vm]
	switch r := slices.Index(resourceNames[:], excess.What); {
	case excess.Cause == InUse && v.assumed && r == int(Memory):
		return 0
	case excess.Cause == InUse:
		return float64(v.use[r])
	case r >= 0:
		return float64(l.snapshot.VMs[vm].Size[r])
	case v.needs == nil:
		return 0
	case excess.What != gpuName:
		return float64(v.needs.Named.Of(excess.What))
	case slices.ContainsFunc(l.Seat(vm).GPUs.Indices(), func(i int) bool { return l.hosts[v.host].GPUs[i] < 0 }):
		return float64(v.needs.GPU)
	}
	return 0
}

// NeedsRepair reports whether a VM is where it should not be: on a host that is
// in maintenance, does not suit it or has allocated too much, or in breach of a rule.
func (l *Ledger) NeedsRepair() bool {
	for rule := range l.tallies {
		if l.Broken(rule) > 0 {
			return true
		}
	}
	negative := func(free int64) bool { return free < 0 }
	for i := range l.hosts {
		a := &l.hosts[i]
		if a.held == 0 || a.host.State == Unknown {
			continue
		}
		if a.host.Maintenance || slices.ContainsFunc(a.Free[:], negative) || slices.ContainsFunc(a.Named, negative) || slices.ContainsFunc(a.GPUs, negative) {
			return true
		}
	}
	for vm := 0; vm < len(l.vms) && l.hasNeeds; vm++ {
		if host := l.Destination(vm); host != NoHost && l.lacks(vm, host).Refused() {
			return true
		}
	}
	return false
}
