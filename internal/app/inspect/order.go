package inspect

import (
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/watch"
	"github.com/tonnage/tonnage/snapshot"
)

// Step is one of a plan's, numbered from 1.
type Step struct {
	Number int `json:"number"`
	apply.Step
	// Name is the VM's, and Copies the GiB of memory and of local disks that its move copies.
	Name   string  `json:"name,omitempty"`
	Copies float64 `json:"copies_gib,omitempty"`
	Disks  float64 `json:"disks_gib,omitempty"`
	Kind   string  `json:"kind"`
	// Needs has the numbers of the steps without which it cannot be made.
	Needs []int `json:"needs"`
	// By is who has approved it.
	By string `json:"by"`
}

// Done reports whether the step is made.
func (s Step) Done() bool { return s.Status == apply.Done || s.Status == apply.DoneBefore }

func stepsOf(o *watch.Order) []Step {
	steps := make([]Step, len(o.Steps))
	for i, s := range o.Steps {
		steps[i] = Step{Number: i + 1, Step: s.Step, Kind: string(s.Kind), Needs: []int{}, By: s.By}
		for _, j := range s.Needs {
			steps[i].Needs = append(steps[i].Needs, j+1)
		}
		if o.Plan != nil && s.Action == apply.Move {
			vm := &o.Plan.Basis.VMs[o.Plan.Moves[i-len(o.Plan.PowerOn)].VM]
			if steps[i].Name = vm.Name; !o.Plan.Basis.Migration.Restart {
				steps[i].Copies, steps[i].Disks = gib(float64(vm.ToCopy())), gib(float64(vm.DiskBytes()))
			}
		}
	}
	return steps
}

// Change is a host before and after.
type Change struct {
	Before Host `json:"before"`
	After  Host `json:"after"`
}

// changes returns the hosts that differ in state or in what they hold. After may have more hosts.
func changes(before, after []Host) []Change {
	all := []Change{}
	for i, now := range after {
		was := Host{ID: now.ID, State: "absent"}
		if i < len(before) {
			was = before[i]
		}
		if was.State != now.State || was.VMs != now.VMs || was.CPU.Share() != now.CPU.Share() || was.Memory.Share() != now.Memory.Share() {
			all = append(all, Change{was, now})
		}
	}
	return all
}

// Stuck is a VM that has nowhere to go.
type Stuck struct {
	VM     string `json:"vm"`
	Reason string `json:"reason"`
}

// Comparison is a cluster before and after a change.
type Comparison struct {
	Before Standing `json:"before"`
	After  Standing `json:"after"`
	Hosts  []Change `json:"hosts"`
}

// Compare takes a later cluster with the same hosts, and perhaps more.
func (c *Cluster) Compare(after *cluster.Snapshot) *Comparison {
	later := New(watch.NewSight(after))
	return &Comparison{c.Standing(), later.Standing(), changes(c.hosts, later.hosts)}
}

// Effect returns what the whole of a plan would change, or nil for one that cannot be replayed.
func Effect(p *snapshot.Plan) *Comparison {
	after, err := cluster.Apply(p.Drained(p.Basis), p.Plan)
	if err != nil {
		return nil
	}
	return New(watch.NewSight(p.Basis)).Compare(after)
}

// Order is a plan, or a rolling maintenance.
type Order struct {
	ID string `json:"id"`
	// Kind is "plan" or "maintenance".
	Kind string    `json:"kind"`
	Made time.Time `json:"made"`
	Goal string    `json:"goal"`
	// Evicts says that a move stops a pod, and that the cluster chooses where its replacement runs.
	Evicts bool `json:"evicts"`
	// Hosts are those that the plan leaves drained, or those of a maintenance, where none means all.
	Hosts []string `json:"hosts"`
	Steps []Step   `json:"steps"`
	// Approved counts the steps that have been, and Done those that are made.
	Approved int      `json:"approved"`
	Done     int      `json:"done"`
	Blocked  []Stuck  `json:"blocked"`
	Notes    []string `json:"notes"`
	AskedBy  string   `json:"asked_by"`
	By       string   `json:"by"`
	Outcome  string   `json:"outcome"`
	Cause    string   `json:"cause"`
	// Effect is given for the plan on show alone.
	Effect *Comparison `json:"effect"`
}

// NewOrder returns nil for nil.
func NewOrder(o *watch.Order) *Order {
	if o == nil {
		return nil
	}
	out := &Order{
		ID: o.ID, Kind: "maintenance", Made: o.Made.UTC(), Hosts: some(o.Hosts), Steps: stepsOf(o), Blocked: []Stuck{}, Notes: []string{},
		AskedBy: o.Asker, By: o.Who, Outcome: o.Outcome, Cause: o.Cause,
	}
	for _, step := range out.Steps {
		if step.By != "" {
			out.Approved++
		}
		if step.Done() {
			out.Done++
		}
	}
	p := o.Plan
	if p == nil {
		return out
	}
	out.Kind, out.Goal, out.Evicts, out.Blocked = "plan", p.Goal, p.Basis.Migration.Restart, StuckOf(p.Basis, p.Blocked)
	for _, host := range p.Drain {
		out.Hosts = append(out.Hosts, p.Basis.Hosts[host].ID)
	}
	if out.Notes = append(append(out.Notes, p.Unfinished...), p.Notes...); p.OutOfMoves {
		out.Notes = append(out.Notes, "The budget of moves has cut the plan short.")
	}
	return out
}

// StuckOf names some VMs of a snapshot.
func StuckOf(s *cluster.Snapshot, blocked []cluster.Blocked) []Stuck {
	stuck := []Stuck{}
	for _, b := range blocked {
		stuck = append(stuck, Stuck{s.VMs[b.VM].ID, b.Reason})
	}
	return stuck
}
