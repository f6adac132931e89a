package cluster

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// The largest host or VM. They keep the sums over a host within an int64.
const (
	maxCores = 100_000
	maxSpeed = 1_000_000
	maxBytes = 1 << 53
)

func (s *Snapshot) hasHost(i int) bool { return i >= 0 && i < len(s.Hosts) }
func (s *Snapshot) hasVM(i int) bool   { return i >= 0 && i < len(s.VMs) }

// Validate returns the first thing that makes the snapshot meaningless, such as
// a repeated id, a negative size or a VM on a host that does not exist.
func (s *Snapshot) Validate() error {
	if !(s.Overcommit.CPU >= 0 && s.Overcommit.Memory >= 0 && s.Overcommit.CPUUsed >= 0) {
		return errors.New("an overcommit ratio must be positive")
	}
	if m := s.Migration; !(m.LinkShare >= 0 && m.LinkShare <= 1 && m.Slowdown >= 0 && m.Slowdown <= 1) {
		return errors.New("a migration's link share and slowdown must be from 0 to 1")
	}
	if s.Migration.Parallel < 0 {
		return errors.New("the number of parallel moves cannot be negative")
	}
	seen := make(map[string]bool, len(s.Hosts))
	for i := range s.Hosts {
		h := &s.Hosts[i]
		if err := errors.Join(validateID(h.ID, seen), h.validate()); err != nil {
			return fmt.Errorf("host %q: %w", h.ID, err)
		}
	}
	seen = make(map[string]bool, len(s.VMs))
	var total [len(Resources{})]float64
	var totalNamed float64
	for i := range s.VMs {
		vm := &s.VMs[i]
		if err := errors.Join(validateID(vm.ID, seen), validateSize(vm.Size, vm.Speed), vm.Needs.Validate()); err != nil {
			return fmt.Errorf("VM %q: %w", vm.ID, err)
		}
		if vm.Host != NoHost && !s.hasHost(vm.Host) {
			return fmt.Errorf("VM %q: there is no host %d", vm.ID, vm.Host)
		}
		if vm.Stopped && (vm.Host == NoHost || vm.Size[CPU]+vm.Size[Memory] > 0) {
			return fmt.Errorf("VM %q: one that is stopped has a host, and no CPU or memory", vm.ID)
		}
		if !s.seats(vm, Seat{vm.Host, vm.GPUs}) {
			return fmt.Errorf("VM %q: the devices that it holds must be its host's, and as many as it needs", vm.ID)
		}
		if vm.Needs != nil {
			for _, named := range vm.Needs.Named {
				totalNamed += float64(named.Amount)
			}
		}
		total[CPU] += vm.MIPS() * 1e6
		for r := Memory; r <= Bandwidth; r++ {
			total[r] += float64(vm.Size[r])
		}
	}
	if max(slices.Max(total[:]), totalNamed) >= boundless {
		return errors.New("the VMs' sizes together are too large to add up")
	}
	if slices.ContainsFunc(s.Stopped, func(vm StoppedVM) bool { return vm.ID == "" || vm.Host != NoHost && !s.hasHost(vm.Host) }) {
		return errors.New("a stopped VM needs an id, and a host that exists or none")
	}
	for _, vm := range s.Stopped {
		if t := vm.Terms; t != nil {
			if err := errors.Join(validateID(vm.ID, seen), s.validateTerms(vm.Host, t)); err != nil {
				return fmt.Errorf("stopped VM %q: %w", vm.ID, err)
			}
		}
	}
	if err := s.validateMoving(); err != nil {
		return err
	}
	return s.validateRules()
}

func (s *Snapshot) validateTerms(host int, t *Terms) error {
	switch {
	case host == NoHost || slices.ContainsFunc(t.Hosts, func(host int) bool { return !s.hasHost(host) }):
		return errors.New("to be moved it needs a host, and targets that exist")
	case slices.ContainsFunc(t.Disks, func(a Amount) bool { return !a.IsDisk() }):
		return errors.New("it takes no resource but those named " + diskPrefix + "STORAGE")
	}
	return t.Disks.validate()
}

// seats reports whether a seat names no devices, or the right number of its host's.
func (s *Snapshot) seats(vm *VM, at Seat) bool {
	count, _ := vm.Needs.Devices()
	return at.GPUs == 0 || at.Host != NoHost && at.GPUs>>s.Hosts[at.Host].GPUs == 0 && at.GPUs.count() == count
}

func (s *Snapshot) validateMoving() error {
	moving := make(map[int]bool, len(s.Moving))
	for i, m := range s.Moving {
		if !s.hasVM(m.VM) || !s.hasHost(m.From) || !s.hasHost(m.To) || m.From == m.To ||
			s.VMs[m.VM].Host != m.From || moving[m.VM] || !s.seats(&s.VMs[m.VM], m.Seat()) {
			return fmt.Errorf("move %d under way does not take a VM from its host to another", i+1)
		}
		moving[m.VM] = true
	}
	return nil
}

func validateID(id string, seen map[string]bool) error {
	if id == "" {
		return errors.New("the id is empty")
	}
	if seen[id] {
		return errors.New("the id is used twice")
	}
	seen[id] = true
	return nil
}

func (h *Host) validate() error {
	if err := validateSize(h.Size, h.Speed); err != nil {
		return err
	}
	if h.MIPS() < 1e-6 {
		return errors.New("it has no CPU")
	}
	if h.State > Unknown {
		return errors.New("its power state does not exist")
	}
	if h.Reserved < 0 || h.Reserved > h.Size[Memory] {
		return errors.New("its reserved memory must be from 0 to its memory")
	}
	if h.OwnMemory < 0 || h.OwnMemory > h.Size[Memory] || h.OwnCPU < 0 || h.OwnCPU > h.Size[CPU] {
		return errors.New("its own use must be from 0 to its size")
	}
	if h.Threads < 0 || h.Threads > maxCores {
		return fmt.Errorf("threads must be from 0 to %d", maxCores)
	}
	if h.GPUs < 0 || h.GPUs > MaxGPUs {
		return fmt.Errorf("gpus must be from 0 to %d", MaxGPUs)
	}
	if h.GPUs == 0 && h.GPUModel != "" {
		return errors.New("it has a GPU model, but no gpus")
	}
	if err := h.Named.validate(); err != nil {
		return err
	}
	p := &h.Power
	invalid := func(watts float64) bool { return !(watts >= 0) || math.IsInf(watts, 1) }
	if slices.ContainsFunc(p.Curve, invalid) || invalid(p.OffWatts) || invalid(p.Boot.Watts) || invalid(p.Shutdown.Watts) {
		return errors.New("watts must be finite and not negative")
	}
	if p.Boot.Time < 0 || p.Shutdown.Time < 0 {
		return errors.New("boot and shutdown times cannot be negative")
	}
	return nil
}

func validateSize(size Resources, speed float64) error {
	if !(speed >= 0 && speed <= maxSpeed) {
		return fmt.Errorf("speed must be from 0 to %d MIPS a core", maxSpeed)
	}
	for i, limit := range (Resources{maxCores * Core, maxBytes, maxBytes, maxBytes}) {
		if r := Resource(i); size[r] < 0 || size[r] > limit {
			return fmt.Errorf("%s must be from 0 to %s", r, r.Format(limit))
		}
	}
	return nil
}
