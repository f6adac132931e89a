package cluster

import (
	"errors"
	"fmt"
)

// Check replays a plan step by step and returns the first step that is unsafe
// or impossible. A host that is already overfull is no error: only what a step
// adds is judged.
func Check(s *Snapshot, p Plan) error {
	if err := s.Validate(); err != nil {
		return err
	}
	return NewLedger(s).Replay(p)
}

// Replay is [Check] on a ledger that is fresh from its snapshot. It leaves the
// ledger as the cluster will be when every move has ended.
func (l *Ledger) Replay(p Plan) error {
	s := l.snapshot
	awake := make([]bool, len(s.Hosts))
	for i := range s.Hosts {
		awake[i] = s.Hosts[i].State.Awake()
	}
	for _, host := range p.PowerOn {
		if !s.hasHost(host) {
			return fmt.Errorf("power on: there is no host %d", host)
		}
		if s.Hosts[host].State == Unknown {
			return fmt.Errorf("power on %s: it cannot be reached", s.Hosts[host].ID)
		}
		if awake[host] {
			return fmt.Errorf("power on %s: it is already on", s.Hosts[host].ID)
		}
		awake[host] = true
	}
	broken := make([]int, len(s.Rules))
	for rule := range broken {
		broken[rule] = l.Broken(rule)
	}
	for i, move := range p.Moves {
		if err := l.checkMove(move, awake); err != nil {
			return fmt.Errorf("move %d: %w", i+1, err)
		}
		l.Assign(move.VM, move.To)
	}
	for _, move := range s.Moving {
		l.Assign(move.VM, move.To)
	}
	// A group that moves is apart on the way, so it is judged at the end.
	for rule, before := range broken {
		if s.Rules[rule].Kind == Together && l.Broken(rule) > before {
			return fmt.Errorf("the plan breaks the rule %s", s.Describe(rule))
		}
	}
	for _, host := range p.PowerOff {
		if !s.hasHost(host) {
			return fmt.Errorf("power off: there is no host %d", host)
		}
		if !awake[host] {
			return fmt.Errorf("power off %s: it is already off", s.Hosts[host].ID)
		}
		if s.Hosts[host].KeepOn {
			return fmt.Errorf("power off %s: it is not allowed to sleep", s.Hosts[host].ID)
		}
		if held := l.Held(host); held > 0 {
			return fmt.Errorf("power off %s: %d of its VMs would still be there", s.Hosts[host].ID, held)
		}
		awake[host] = false
	}
	return nil
}

func (l *Ledger) checkMove(move Move, awake []bool) error {
	s := l.snapshot
	if !s.hasVM(move.VM) {
		return fmt.Errorf("there is no VM %d", move.VM)
	}
	if !s.hasHost(move.From) || !s.hasHost(move.To) {
		return errors.New("it names a host that does not exist")
	}
	var cause string
	switch {
	case l.Target(move.VM) != NoHost:
		cause = "the VM is already moving"
	case l.Host(move.VM) != move.From:
		cause = "the VM is not on " + s.Hosts[move.From].ID
	case move.From == move.To:
		cause = "the VM is already there"
	case !awake[move.To]:
		cause = "the host is off and the plan does not power it on"
	case !l.FitsInGroup(move.VM, move.To):
		cause = l.Obstacle(move.VM, move.To)
	default:
		return nil
	}
	return fmt.Errorf("%s to %s: %s", s.VMs[move.VM].ID, s.Hosts[move.To].ID, cause)
}
