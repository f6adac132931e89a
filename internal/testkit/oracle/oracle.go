// Package oracle says what fits, for tests. It works from the manual's words, by
// counting everything afresh, and shares no code with the feasibility rule.
package oracle

import (
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// World is a snapshot's VMs at some placement.
type World struct {
	*cluster.Snapshot
	Seats []cluster.Seat
}

// Of returns the world of a snapshot whose VMs name their devices.
func Of(s *cluster.Snapshot) World {
	w := World{Snapshot: s}
	for _, vm := range s.VMs {
		w.Seats = append(w.Seats, cluster.Seat{Host: vm.Host, GPUs: vm.GPUs})
	}
	return w
}

// With returns the world in which one VM sits elsewhere.
func (w World) With(vm int, at cluster.Seat) World {
	w.Seats = slices.Clone(w.Seats)
	w.Seats[vm] = at
	return w
}

func needs(vm *cluster.VM) cluster.Needs {
	if vm.Needs == nil {
		return cluster.Needs{}
	}
	return *vm.Needs
}

func (w World) sum(host int, amount func(vm *cluster.VM, on cluster.Devices) float64) (sum float64) {
	for i, seat := range w.Seats {
		if seat.Host == host {
			sum += amount(&w.VMs[i], seat.GPUs)
		}
	}
	return sum
}

func latest(series []float32) float64 {
	if len(series) == 0 {
		return 0
	}
	return float64(series[len(series)-1])
}

// Holds reports whether a VM's host, with all that is on it, could have taken the VM last.
func (w World) Holds(index int) bool {
	seat, vm := w.Seats[index], &w.VMs[index]
	h, n := &w.Hosts[seat.Host], needs(vm)
	ok := !h.Maintenance && !h.Cordoned && h.State != cluster.Unknown && h.UnknownLoad == "" &&
		vm.Size[cluster.CPU] <= max(h.Size[cluster.CPU], int64(h.Threads)*cluster.Core) &&
		(len(n.GPUModels) == 0 || slices.Contains(n.GPUModels, h.GPUModel)) && has(h, n.Where)
	within := func(limit float64, amount func(*cluster.VM) float64) {
		ok = ok && w.sum(seat.Host, func(vm *cluster.VM, _ cluster.Devices) float64 { return amount(vm) }) <= limit
	}
	memory := float64(h.Size[cluster.Memory] - h.Reserved)
	within(h.MIPS()*max(w.Overcommit.CPU, 1), (*cluster.VM).MIPS)
	within(memory*max(w.Overcommit.Memory, 1), func(vm *cluster.VM) float64 { return float64(vm.Size[cluster.Memory]) })
	if h.Size[cluster.Storage] > 0 {
		within(float64(h.Size[cluster.Storage]), func(vm *cluster.VM) float64 { return float64(vm.Size[cluster.Storage]) })
	}
	if latest(vm.History.CPU) > 0 {
		within(h.MIPS()*(1-float64(h.OwnCPU)/float64(h.Size[cluster.CPU])), func(vm *cluster.VM) float64 { return latest(vm.History.CPU) * vm.MIPS() })
	}
	if h.Reserved == 0 && !h.NoMargin {
		memory -= min(2*float64(cluster.GiB), memory/8)
	}
	memory = min(memory, float64(h.Size[cluster.Memory]-h.OwnMemory))
	inFull := slices.ContainsFunc(w.Hosts, func(h cluster.Host) bool { return h.OwnMemory > h.Reserved }) ||
		w.Overcommit.Memory > 1 && slices.ContainsFunc(w.VMs, func(vm cluster.VM) bool { return len(vm.History.Memory) > 0 })
	used := func(vm *cluster.VM) float64 {
		if inFull && len(vm.History.Memory) == 0 {
			return float64(vm.Size[cluster.Memory])
		}
		return latest(vm.History.Memory) * float64(vm.Size[cluster.Memory])
	}
	if used(vm) > 0 {
		within(memory, used)
	}
	for _, named := range n.Named {
		within(float64(h.Named.Of(named.Name)), func(vm *cluster.VM) float64 { return float64(needs(vm).Named.Of(named.Name)) })
	}
	for _, device := range seat.GPUs.Indices() {
		ok = ok && device < h.GPUs && w.sum(seat.Host, func(vm *cluster.VM, on cluster.Devices) float64 {
			return float64(int64(on>>device&1) * min(needs(vm).GPU, cluster.Whole))
		}) <= float64(cluster.Whole)
	}
	return ok && len(seat.GPUs.Indices()) == int((n.GPU+cluster.Whole-1)/cluster.Whole)
}

func has(h *cluster.Host, labels cluster.Labels) bool {
	for key, value := range labels {
		if h.Labels[key] != value {
			return false
		}
	}
	return true
}

// SeatsOn returns every choice of devices with which a host could take a VM.
func (w World) SeatsOn(vm, host int) (seats []cluster.Seat) {
	for on := range cluster.Devices(1 << w.Hosts[host].GPUs) {
		if seat := (cluster.Seat{Host: host, GPUs: on}); w.With(vm, seat).Holds(vm) {
			seats = append(seats, seat)
		}
	}
	return seats
}

// Place returns the name that a rule knows a host by, which is empty if it lacks the label.
func (w World) Place(rule *cluster.Rule, host int) string {
	if rule.Across == "" {
		return w.Hosts[host].ID
	}
	return w.Hosts[host].Labels[rule.Across]
}

// Breach measures how far a rule is from holding.
func (w World) Breach(rule *cluster.Rule) (breach int) {
	counts, placed, most := map[string]int{}, 0, 0
	for _, vm := range rule.VMs {
		host := w.Seats[vm].Host
		if host == cluster.NoHost {
			continue
		}
		place := w.Place(rule, host)
		outside := len(rule.Hosts) > 0 && !slices.Contains(rule.Hosts, host) || !has(&w.Hosts[host], rule.Where)
		if place == "" || outside {
			breach++
			continue
		}
		if rule.Kind == cluster.Apart {
			breach += counts[place]
		}
		counts[place]++
		placed, most = placed+1, max(most, counts[place])
	}
	switch rule.Kind {
	case cluster.Together:
		breach += placed - most
	case cluster.Spread:
		breach += max(min(rule.AtLeast, placed)-len(counts), 0)
	}
	return breach
}

// Worsens reports whether a hard rule is further from holding than it was, leaving aside some kinds.
func (w World) Worsens(before World, aside ...cluster.RuleKind) bool {
	return slices.ContainsFunc(w.Rules, func(r cluster.Rule) bool {
		return !r.Prefer && !slices.Contains(aside, r.Kind) && w.Breach(&r) > before.Breach(&r)
	})
}

// Unsafe returns the number, from 1, of the first move that does not fit or that makes a
// hard rule worse; one past the last if the plan as a whole does; and otherwise 0.
func (w World) Unsafe(moves []cluster.Move) int {
	start := w
	for i, m := range moves {
		next := w.With(m.VM, m.Seat())
		if w.Seats[m.VM].Host != m.From || w.VMs[m.VM].Fixed != "" || !next.Holds(m.VM) || next.Worsens(w, cluster.Together) {
			return i + 1
		}
		w = next
	}
	if w.Worsens(start) {
		return len(moves) + 1
	}
	return 0
}
