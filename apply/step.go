package apply

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/snapshot"
)

// Action is what a step does.
type Action string

// The actions.
const (
	PowerOn  Action = "power on"
	Move     Action = "move"
	PowerOff Action = "power off"
)

// Status is what has become of a step.
type Status string

// The statuses.
const (
	Planned  Status = "planned"
	UnderWay Status = "under way"
	Done     Status = "done"
	// DoneBefore is a step that this run found done.
	DoneBefore Status = "done before"
	Failed     Status = "failed"
	// Refused is a step that did not pass its check, and was not started.
	Refused Status = "refused"
	// Held is a step that needs one which is not done.
	Held Status = "held back"
	// Deferred is a step that [Options.MayStart] or a pause kept from starting.
	Deferred Status = "deferred"
)

// Step is one thing that a plan asks for.
type Step struct {
	Action Action `json:"action"`
	VM     string `json:"vm,omitempty"`
	From   string `json:"from,omitempty"`
	// Host is the target of a move, or the host that is switched.
	Host   string `json:"host"`
	Status Status `json:"status"`
	// Reason says why the plan wants it.
	Reason string `json:"reason,omitempty"`
	// Cause says why a step is not done.
	Cause string `json:"cause,omitempty"`
}

// String words the step, such as "move web from a to b".
func (s Step) String() string {
	if s.Action == Move {
		return fmt.Sprintf("move %s from %s to %s", s.VM, s.From, s.Host)
	}
	return fmt.Sprintf("%s %s", s.Action, s.Host)
}

func (s Step) done() bool { return s.Status == Done || s.Status == DoneBefore }

// stopped reports whether this run has given the step up.
func (s Step) stopped() bool { return !s.done() && s.Status != Planned && s.Status != UnderWay }

// Steps returns a plan's power-ons, moves and power-offs, in that order.
func Steps(p *snapshot.Plan) []Step {
	steps, hosts := []Step{}, p.Basis.Hosts
	for _, host := range p.PowerOn {
		steps = append(steps, Step{Action: PowerOn, Host: hosts[host].ID, Status: Planned, Reason: whyWake(p, host)})
	}
	for _, m := range p.Moves {
		steps = append(steps, Step{Action: Move, VM: p.Basis.VMs[m.VM].ID, From: hosts[m.From].ID, Host: hosts[m.To].ID, Status: Planned, Reason: m.Reason})
	}
	for _, host := range p.PowerOff {
		steps = append(steps, Step{Action: PowerOff, Host: hosts[host].ID, Status: Planned, Reason: "it is left empty, and the other hosts will do"})
	}
	return steps
}

func whyWake(p *snapshot.Plan, host int) string {
	if slices.ContainsFunc(p.Moves, func(m cluster.Move) bool { return m.To == host }) {
		return "to take the VMs that move to it"
	}
	return "to have room ready"
}

func failures(steps []Step) error {
	var all []error
	for _, step := range steps {
		if step.Status == Failed || step.Status == Refused {
			all = append(all, fmt.Errorf("%s: %s: %s", step, step.Status, step.Cause))
		}
	}
	return errors.Join(all...)
}
