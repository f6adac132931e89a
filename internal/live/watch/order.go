package watch

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/snapshot"
)

// Order is a plan or a rolling maintenance, from its proposal to its end.
type Order struct {
	// ID stands for exactly these steps, proposed at this time.
	ID   string
	Made time.Time
	// Plan is nil for a maintenance, which has Hosts. Its Steps are then those of its waves so far.
	Plan  *snapshot.Plan
	Hosts []string
	Steps []Step
	// Asker is who asked for the plan, if the controller did not make it by itself, and Who has approved it.
	Asker, Who string
	// Outcome and Cause say how it ended.
	Outcome, Cause string

	// via is set if another command began it.
	via string
	// shape is the same for plans that would do the same.
	shape string
	// shown is when, by the wall, it was first offered.
	shown time.Time
	// resumes says that a maintenance goes on with an unfinished one.
	resumes bool
	stopped *atomic.Bool
}

// How an order can end, beside done and failed.
const (
	Stale       = "stale"
	Stopped     = "stopped"
	Interrupted = audit.Interrupted
)

// Step is one of an order's.
type Step struct {
	apply.Step
	Kind Kind
	// Needs lists the steps without which it cannot be made.
	Needs []int
	// By is who has approved it, if anyone.
	By string
}

func (s Step) done() bool { return s.Status == apply.Done || s.Status == apply.DoneBefore }

// settle takes what a run made of the step. What an earlier run of the same order did stays done.
func (s *Step) settle(after apply.Step) {
	if s.Status != apply.Done {
		s.Step = after
	}
}

// NewOrder returns the proposal of a plan, in which the moves of some VMs are repairs.
func NewOrder(p *snapshot.Plan, repaired []int) *Order {
	o := &Order{Made: time.Unix(0, int64(p.Basis.Time)).UTC(), Plan: p, stopped: new(atomic.Bool)}
	needs, repairs, digest := apply.Needs(p), map[int]bool{}, sha256.New()
	for _, vm := range repaired {
		repairs[vm] = true
	}
	for i, step := range apply.Steps(p) {
		kind := PowerOn
		switch step.Action {
		case apply.PowerOff:
			kind = PowerOff
		case apply.Move:
			vm := p.Moves[i-len(p.PowerOn)].VM
			if kind = Move; repairs[vm] {
				kind = Repair
			}
			fmt.Fprintf(digest, "%q %d ", p.Basis.VMs[vm].Name, p.Basis.VMs[vm].DiskBytes())
		}
		fmt.Fprintf(digest, "%q %q %q %q\n", step.Action, step.VM, step.From, step.Host)
		o.Steps = append(o.Steps, Step{Step: step, Kind: kind, Needs: needs[i]})
	}
	for _, host := range p.Drain {
		fmt.Fprintf(digest, "%q", p.Basis.Hosts[host].ID)
	}
	o.shape = string(digest.Sum(nil))
	o.ID = newID(o.shape, o.Made)
	return o
}

func newID(shape string, at time.Time) string {
	sum := sha256.Sum256(fmt.Append(nil, shape, at.UnixNano()))
	return fmt.Sprintf("%x", sum[:6])
}

func (o *Order) clone() *Order {
	if o == nil {
		return nil
	}
	twin := *o
	twin.Steps = slices.Clone(o.Steps)
	return &twin
}

func (o *Order) count(test func(Step) bool) (n int) {
	for _, step := range o.Steps {
		if test(step) {
			n++
		}
	}
	return n
}

// Left counts the steps that are still to be made.
func (o *Order) Left() int { return o.count(func(s Step) bool { return !s.done() }) }

func (o *Order) begun() bool {
	return o.count(func(s Step) bool { return s.Status != apply.Planned }) > 0
}

func (o *Order) approve(chosen []bool, who string) {
	for i := range o.Steps {
		if chosen[i] && o.Steps[i].By == "" {
			o.Steps[i].By = who
		}
	}
}

// withdraw takes the approval back from the steps that were not tried.
func (o *Order) withdraw() {
	waits := o.deferred()
	for i := range o.Steps {
		if s := &o.Steps[i]; s.Status == apply.Planned || s.Status == apply.Deferred || s.Status == apply.Held && waits {
			s.By, s.Status, s.Cause = "", apply.Planned, ""
		}
	}
}

// deferred reports whether steps are left for no other reason than the time.
func (o *Order) deferred() bool {
	return o.count(func(s Step) bool { return s.Status == apply.Deferred }) > 0 && !o.failed()
}

func (o *Order) failed() bool {
	return o.count(func(s Step) bool { return s.Status == apply.Failed || s.Status == apply.Refused }) > 0
}

// part returns the plan of the approved steps, and where each of its steps is in the order.
func (o *Order) part() (p *snapshot.Plan, places []int, err error) {
	chosen := make([]bool, len(o.Steps))
	for i, step := range o.Steps {
		if chosen[i] = step.By != ""; chosen[i] {
			places = append(places, i)
		}
	}
	p, err = apply.Part(o.Plan, chosen)
	return p, places, err
}

// ApprovedPart returns the plan of the approved steps.
func (o *Order) ApprovedPart() (*snapshot.Plan, error) {
	p, _, err := o.part()
	return p, err
}

// rest returns the order without the steps that have gone wrong, and those that need them.
func (o *Order) rest() *Order {
	chosen := o.choose(func(s Step) bool { return s.done() || s.Status == apply.Planned })
	p, err := apply.Part(o.Plan, chosen)
	if err != nil {
		return nil
	}
	rest, n := NewOrder(p, nil), 0
	for i, step := range o.Steps {
		if chosen[i] {
			step.Needs = rest.Steps[n].Needs
			rest.Steps[n], n = step, n+1
		}
	}
	if rest.Left() == 0 {
		return nil
	}
	return rest
}

// note follows a step that begins or ends. An eviction's target is the cluster's choice, so it tells no steps apart.
func (o *Order) note(step apply.Step) {
	i := slices.IndexFunc(o.Steps, func(s Step) bool {
		return s.By != "" && !s.done() && s.Action == step.Action && s.VM == step.VM && s.From == step.From && (s.Action == apply.Move || s.Host == step.Host)
	})
	if i >= 0 {
		o.Steps[i].Step = step
	} else if o.Plan == nil {
		o.Steps = append(o.Steps, Step{Step: step, Kind: Repair, By: o.Who})
	}
}

func (o *Order) String() string {
	switch {
	case o.Plan != nil:
		return "plan " + o.ID
	case len(o.Hosts) == 0:
		return "the maintenance of all hosts"
	}
	return "the maintenance of " + strings.Join(o.Hosts, ", ")
}

// account words how far the order has come.
func (o *Order) account() string {
	if o.Plan == nil {
		return o.String()
	}
	return fmt.Sprintf("%s, with %d of %d approved steps done", o, o.count(Step.done), o.count(func(s Step) bool { return s.By != "" }))
}
