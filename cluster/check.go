package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Check replays a plan step by step and returns the first step that is unsafe
// or impossible. A host that is already overfull is no error: only what a step
// adds is judged. Likewise, with spare hosts, a plan may end with unsurvivable
// failures, but with no more than there were or than emptying the hosts in
// maintenance brings. Failures of fewer hosts are compared first.
func Check(s *Snapshot, p Plan) error {
	if err := s.Validate(); err != nil {
		return err
	}
	return NewLedger(s).Replay(p)
}

// Replay is [Check] on a ledger that is fresh from its snapshot. It leaves the
// ledger as the cluster will be when every move has ended.
func (l *Ledger) Replay(p Plan) error {
	awake, err := l.replaySteps(p)
	if err != nil {
		return err
	}
	return l.checkHostsOn(p, awake)
}

// checkHostsOn judges the quorum and the spare hosts, once a plan's steps have been replayed.
func (l *Ledger) checkHostsOn(p Plan, awake []bool) error {
	s, spares := l.snapshot, l.snapshot.HardSpares()
	if len(p.PowerOff) > 0 && s.lacksQuorum(p, spares) {
		if len(spares) > 0 {
			return fmt.Errorf("the plan powers off too many hosts: %d must stay on after a failure", s.MinHostsOn)
		}
		return fmt.Errorf("the plan powers off too many hosts: %d must stay on", s.MinHostsOn)
	}
	return l.checkSpares(awake, spares)
}

// Apply returns the snapshot as it will be when a plan, and the moves under way,
// have ended, or the error of [Check]. The copy shares rules, histories and power
// curves with the original.
func Apply(s *Snapshot, p Plan) (*Snapshot, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	l := NewLedger(s)
	if err := l.Replay(p); err != nil {
		return nil, err
	}
	next := s.switched(p)
	next.VMs = slices.Clone(s.VMs)
	for _, move := range slices.Concat(s.Moving, p.Moves) {
		next.VMs[move.VM].Host, next.VMs[move.VM].MovedAt = move.To, s.Time
	}
	for vm := range l.gpus {
		next.VMs[vm].GPUs = l.Seat(vm).GPUs
	}
	return next, nil
}

// switched returns the snapshot with a plan's hosts switched, and no move under way.
func (s *Snapshot) switched(p Plan) *Snapshot {
	next := *s
	next.Hosts, next.Moving = slices.Clone(s.Hosts), nil
	for _, host := range p.PowerOn {
		next.Hosts[host].State = On
	}
	for _, host := range p.PowerOff {
		next.Hosts[host].State = Off
	}
	return &next
}

// replaySteps checks all but the hosts that must stay on, and returns which hosts end awake.
func (l *Ledger) replaySteps(p Plan) ([]bool, error) {
	s := l.snapshot
	awake := s.awake()
	for _, host := range p.PowerOn {
		if !s.hasHost(host) {
			return nil, fmt.Errorf("power on: there is no host %d", host)
		}
		if s.Hosts[host].State == Unknown {
			return nil, fmt.Errorf("power on %s: it cannot be reached", s.Hosts[host].ID)
		}
		if awake[host] {
			return nil, fmt.Errorf("power on %s: it is already on", s.Hosts[host].ID)
		}
		awake[host] = true
	}
	broken := make([]int, len(s.Rules))
	for rule := range broken {
		broken[rule] = l.Broken(rule)
	}
	for i, move := range p.Moves {
		if err := l.checkMove(move, awake); err != nil {
			return nil, fmt.Errorf("move %d: %w", i+1, err)
		}
		if slices.ContainsFunc(move.After, func(earlier int) bool { return earlier < 0 || earlier >= i }) {
			return nil, fmt.Errorf("move %d: it can wait only for moves before it", i+1)
		}
		l.Put(move.VM, move.Seat())
	}
	l.Land()
	for rule, before := range broken {
		if !s.Rules[rule].Prefer && l.Broken(rule) > before {
			return nil, fmt.Errorf("the plan breaks the rule %s", s.Describe(rule))
		}
	}
	for _, host := range p.PowerOff {
		if !s.hasHost(host) {
			return nil, fmt.Errorf("power off: there is no host %d", host)
		}
		if !awake[host] {
			return nil, fmt.Errorf("power off %s: it is already off", s.Hosts[host].ID)
		}
		if s.Hosts[host].KeepOn {
			return nil, fmt.Errorf("power off %s: it is not allowed to sleep", s.Hosts[host].ID)
		}
		if h := &s.Hosts[host]; h.UnknownLoad != "" {
			return nil, fmt.Errorf("power off %s: it %s", h.ID, h.Doubt())
		}
		if held := l.Held(host); held > 0 {
			return nil, fmt.Errorf("power off %s: %d of its VMs would still be there", s.Hosts[host].ID, held)
		}
		awake[host] = false
	}
	return awake, nil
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
	case l.Allows(move):
		return nil
	default:
		cause = cmp.Or(l.Obstacle(move.VM, move.To, Checked), "the GPUs that it names are not free, or not as many as it needs")
	}
	return fmt.Errorf("%s to %s: %s", s.VMs[move.VM].ID, s.Hosts[move.To].ID, cause)
}

// Allows reports whether a move of a plan may begin now, once its target is awake.
func (l *Ledger) Allows(move Move) bool {
	return l.FitsWith(move.VM, move.To, Checked) && (move.GPUs == 0 || l.hosts[move.To].Holds(&l.vms[move.VM].Demand, move.GPUs))
}
