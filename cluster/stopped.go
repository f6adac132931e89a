package cluster

import (
	"cmp"
	"slices"
	"strings"
)

// StoppedVM is a VM or a template that does not run. It takes no room. Unless it has Terms, it
// stays on its Host, which may be NoHost, when that is drained.
type StoppedVM struct {
	ID, Name string
	Host     int
	Terms    *Terms
}

// Terms are those on which a stopped VM leaves a host that is drained.
type Terms struct {
	// Disks is what it has on local storage, which its host's amounts leave out.
	Disks  Amounts
	Labels Labels
	// Fixed says why it cannot leave after all.
	Fixed string
	// Hosts, if any, are those that it may go to, and Why names the rules that say so.
	Hosts []int
	Why   string
}

// ToDrain returns [Snapshot.WithStopped] for the hosts that are in maintenance or have some ids.
func (s *Snapshot) ToDrain(ids []string) *Snapshot {
	return s.WithStopped(func(vm StoppedVM) bool {
		h := &s.Hosts[vm.Host]
		return h.State == On && (h.Maintenance || slices.Contains(ids, h.ID))
	})
}

// WithStopped returns the snapshot with those stopped VMs that have terms and pass a test added
// to its VMs, where plans can move them. If there are any, it is a copy.
func (s *Snapshot) WithStopped(test func(StoppedVM) bool) *Snapshot {
	joins := func(vm StoppedVM) bool { return vm.Terms != nil && test(vm) }
	if !slices.ContainsFunc(s.Stopped, joins) {
		return s
	}
	with := *s
	with.Hosts, with.VMs, with.Rules, with.Stopped = slices.Clone(s.Hosts), slices.Clip(s.VMs), slices.Clone(s.Rules), nil
	for _, stopped := range s.Stopped {
		if !joins(stopped) {
			with.Stopped = append(with.Stopped, stopped)
			continue
		}
		t := stopped.Terms
		vm := VM{ID: stopped.ID, Name: stopped.Name, Host: stopped.Host, Stopped: true, Fixed: t.Fixed, Labels: t.Labels}
		if len(t.Disks) > 0 {
			vm.Needs = &Needs{Named: t.Disks}
			with.Hosts[vm.Host].Named = with.Hosts[vm.Host].Named.Plus(t.Disks, +1)
		}
		if len(t.Hosts) > 0 {
			with.Rules = append(with.Rules, Rule{Kind: Pin, Name: t.Why, VMs: []int{len(with.VMs)}, Hosts: t.Hosts})
		}
		with.VMs = append(with.VMs, vm)
	}
	return &with
}

// SetStoppedAside undoes [Snapshot.WithStopped], but for the VMs that are moving. Of their rules
// and needs they keep the hosts that are allowed.
func (s *Snapshot) SetStoppedAside() {
	rests := func(vm int) bool {
		return s.VMs[vm].Stopped && !slices.ContainsFunc(s.Moving, func(m Move) bool { return m.VM == vm })
	}
	for i := range s.VMs {
		if vm := &s.VMs[i]; rests(i) {
			s.Stopped = append(s.Stopped, StoppedVM{vm.ID, vm.Name, vm.Host, s.termsOf(i)})
			s.Hosts[vm.Host].Named = s.Hosts[vm.Host].Named.Plus(vm.Disks(), -1)
		}
	}
	s.RemoveVMs(rests)
}

func (s *Snapshot) termsOf(i int) *Terms {
	vm := &s.VMs[i]
	t := &Terms{Disks: vm.Disks(), Labels: vm.Labels, Fixed: vm.Fixed}
	var pins []Rule
	if vm.Needs != nil && len(vm.Needs.Where) > 0 {
		pins = append(pins, Rule{Where: vm.Needs.Where})
	}
	for _, r := range s.Rules {
		if r.Kind == Pin && !r.Prefer && slices.Contains(r.VMs, i) {
			pins = append(pins, r)
		}
	}
	var names []string
	for n, pin := range pins {
		allowed := s.HostsOf(&pin)
		if n == 0 {
			t.Hosts = slices.Clone(allowed)
		}
		t.Hosts = slices.DeleteFunc(t.Hosts, func(host int) bool { return !slices.Contains(allowed, host) })
		if name := cmp.Or(pin.Name, strings.TrimSpace(pin.Terms())); name != "" {
			names = append(names, name)
		}
	}
	if t.Why = strings.Join(names, "; "); len(pins) > 0 && len(t.Hosts) == 0 {
		t.Fixed, t.Hosts = cmp.Or(t.Fixed, "its pins allow no host"), nil
	}
	return t
}

// RemoveVMs takes the VMs that pass a test out of the snapshot, its rules and its moves.
func (s *Snapshot) RemoveVMs(test func(vm int) bool) {
	var kept []VM
	index := make([]int, len(s.VMs))
	for vm := range s.VMs {
		if index[vm] = -1; !test(vm) {
			index[vm], kept = len(kept), append(kept, s.VMs[vm])
		}
	}
	if len(kept) == len(s.VMs) {
		return
	}
	var rules []Rule
	for _, r := range s.Rules {
		members := r.VMs
		r.VMs = nil
		for _, vm := range members {
			if index[vm] >= 0 {
				r.VMs = append(r.VMs, index[vm])
			}
		}
		if len(r.VMs) == len(members) || len(r.VMs) > 1 || len(r.VMs) == 1 && !r.Kind.Takes(AcrossKey) {
			rules = append(rules, r)
		}
	}
	s.Moving = slices.DeleteFunc(s.Moving, func(m Move) bool { return index[m.VM] < 0 })
	for i := range s.Moving {
		s.Moving[i].VM = index[s.Moving[i].VM]
	}
	s.VMs, s.Rules = kept, rules
}
