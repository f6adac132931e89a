package cluster

import (
	"fmt"
	"math"
)

// Reason is why a host cannot take some work. The zero value is no reason.
type Reason struct {
	Cause Cause
	// What names the resource, label or GPU models at issue.
	What string
	// Needed and Left are amounts of that resource, with CPU in the host's own cores.
	Needed, Left int64
	// Rule is the index of the rule that would be broken.
	Rule int
}

// Cause is which filter of the feasibility rule said no.
type Cause uint8

// The causes.
const (
	InMaintenance Cause = iota + 1
	Cordoned
	Unreachable
	UnknownLoad
	LacksLabel
	TooFewCores
	WrongModel
	// Allocated means that too little is left to allocate, and InUse that too little is
	// left by measured use.
	Allocated
	InUse
	// Immovable means that the VM is fixed, or that its own host cannot be reached.
	Immovable
	BreaksRule
)

// Refused reports whether there is a reason.
func (r Reason) Refused() bool { return r.Cause != 0 }

// short returns a reason if more is needed than is left.
func short(cause Cause, resource string, needed, left int64) Reason {
	if needed <= left {
		return Reason{}
	}
	return Reason{Cause: cause, What: resource, Needed: needed, Left: left}
}

func (r Reason) inCores(perCore float64) Reason {
	if r.What == CPU.String() {
		r.Needed, r.Left = int64(float64(r.Needed)/perCore), int64(float64(r.Left)/perCore)
	}
	return r
}

// Text words a reason that a [Room] of the host gave for some work, such as "the VM".
func (r Reason) Text(h *Host, work string) string {
	if r.Cause == InUse && r.What == Memory.String() && r.Needed >= MiB {
		r.Left -= r.Left % MiB // which is the allowance for rounding
	}
	needed, left := FormatAmount(r.What, r.Needed), FormatAmount(r.What, max(r.Left, 0))
	switch r.Cause {
	case InMaintenance:
		return h.ID + " is in maintenance"
	case Cordoned:
		return h.ID + " is cordoned"
	case Unreachable:
		return h.ID + " cannot be reached"
	case UnknownLoad:
		return h.ID + " " + h.Doubt()
	case LacksLabel:
		return fmt.Sprintf("%s has no label %s", h.ID, r.What)
	case TooFewCores:
		return fmt.Sprintf("%s has %s and %s has %s", h.ID, left, work, needed)
	case WrongModel:
		return fmt.Sprintf("%s has no GPU of the model %s", h.ID, r.What)
	case Allocated:
		return fmt.Sprintf("%s has %s of %s left and %s needs %s", h.ID, left, r.What, work, needed)
	case InUse:
		return fmt.Sprintf("%s has %s of %s left by measured use and %s uses %s", h.ID, left, r.What, work, needed)
	}
	return ""
}

// gap ranks reasons by how near they come to a fit: first by the share that is lacking,
// and last those that no room would end.
func (r Reason) gap() float64 {
	if r.Cause != Allocated && r.Cause != InUse {
		return math.MaxFloat64
	}
	return (float64(r.Needed) - float64(r.Left)) / float64(max(r.Needed, 1))
}

// exactly keeps whole MiB from being rounded, so that a reader's sums come out.
func exactly(resource string, amount int64) string {
	if (resource == Memory.String() || resource == Storage.String()) && amount%MiB == 0 && amount%(GiB/8) != 0 {
		return fmt.Sprintf("%d MiB", amount/MiB)
	}
	return FormatAmount(resource, amount)
}
