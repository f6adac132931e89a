// Package consolidate decides which VMs should move so that hosts can sleep.
package consolidate

import (
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// Policy reads a snapshot and returns a plan. It does no I/O, reads no clock and
// leaves the snapshot as it found it. One value serves one cluster, from one
// goroutine, so it may remember earlier rounds. It obeys the snapshot's rules, but
// may leave spare hosts to [cluster.KeepSpares].
type Policy interface {
	Plan(s *cluster.Snapshot) (cluster.Plan, error)
}

// Borrower is a policy that need not make a ledger of its own.
type Borrower interface {
	// PlanOn is Plan for a snapshot that is known to be valid, on a ledger that is fresh from it.
	// It moves VMs there as it likes.
	PlanOn(s *cluster.Snapshot, l *cluster.Ledger) cluster.Plan
}

// planAlone is Plan for a borrower that is lent no ledger.
func planAlone(policy Borrower, s *cluster.Snapshot, own *cluster.Ledger) (cluster.Plan, error) {
	if !readable(s) {
		return cluster.Plan{}, s.Validate()
	}
	own.Reset(s)
	return policy.PlanOn(s, own), nil
}

// None never moves a VM or switches a host.
type None struct{}

// Plan implements [Policy].
func (None) Plan(*cluster.Snapshot) (cluster.Plan, error) { return cluster.Plan{}, nil }

// Settled reports whether a policy is known to act on load alone and never on the hour, and had
// nothing to learn from its last round. If it has long left an idle fleet as it is, it need not be asked.
func Settled(policy Policy) bool {
	if p, ok := policy.(*packer); ok {
		return p.settled
	}
	return Lookback(policy) > 0
}

// Lookback returns how many of a VM's newest samples a policy reads if it is asked in every
// round, or 0 if that is not known.
func Lookback(policy Policy) (samples int) {
	switch policy.(type) {
	case None, *packer:
		return 1
	case *baseline:
		return historyLength
	}
	return 0
}

// readable is the part of [cluster.Snapshot.Validate] that a baseline relies on,
// and is cheap enough for every round.
func readable(s *cluster.Snapshot) bool {
	for i := range s.Hosts {
		if !(s.Hosts[i].MIPS() > 0) {
			return false
		}
	}
	for i := range s.VMs {
		if host := s.VMs[i].Host; host < cluster.NoHost || host >= len(s.Hosts) {
			return false
		}
	}
	outside := func(list []int, n int) bool { return len(list) > 0 && (slices.Min(list) < 0 || slices.Max(list) >= n) }
	for i := range s.Rules {
		if s.Rules[i].Validate() != nil || outside(s.Rules[i].VMs, len(s.VMs)) || outside(s.Rules[i].Hosts, len(s.Hosts)) {
			return false
		}
	}
	return !slices.ContainsFunc(s.Moving, func(m cluster.Move) bool {
		return m.VM < 0 || m.VM >= len(s.VMs) || m.To < 0 || m.To >= len(s.Hosts) || s.VMs[m.VM].Host == cluster.NoHost
	})
}

// withPower makes a plan that wakes the hosts which the moves need, and powers off
// those that they and the moves under way leave empty.
func withPower(s *cluster.Snapshot, moves []cluster.Move) cluster.Plan {
	vms := make([]int, len(s.Hosts))
	for i := range s.VMs {
		if host := s.VMs[i].Host; host != cluster.NoHost {
			vms[host]++
		}
	}
	for _, move := range s.Moving {
		vms[s.VMs[move.VM].Host]--
		vms[move.To]++
	}
	return withSwitches(s, moves, vms)
}

// withSwitches is withPower for a caller that has counted each host's VMs, as they will be once
// the moves under way have landed. It changes the counts.
func withSwitches(s *cluster.Snapshot, moves []cluster.Move, vms []int) cluster.Plan {
	plan, woken := cluster.Plan{Moves: moves}, make([]bool, len(s.Hosts))
	for _, move := range moves {
		vms[s.VMs[move.VM].Host]--
		vms[move.To]++
		if !s.Hosts[move.To].State.Awake() && !woken[move.To] {
			plan.PowerOn, woken[move.To] = append(plan.PowerOn, move.To), true
		}
	}
	for i, count := range vms {
		if h := &s.Hosts[i]; count == 0 && h.State.Awake() && !h.KeepOn && h.UnknownLoad == "" {
			plan.PowerOff = append(plan.PowerOff, i)
		}
	}
	return plan
}
