package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/sim"
)

// A shortfall is one kind of work that a run was asked for and did not do.
type shortfall struct {
	// figure is its name in JSON.
	figure, things, outcome string
	count, of               int
}

func shortfalls(r *sim.Result) []shortfall {
	vms := r.VMsPlaced + r.VMsRejected + r.VMsUnstarted
	tasks := r.TasksFinished + r.TasksRejected + r.TasksUnfinished
	jobs := r.JobsFinished + r.JobsRejected + r.JobsUnfinished + r.JobsDropped
	reservations := r.ReservationsServed + r.ReservationsBroken + r.ReservationsRefused
	net := cmp.Or(r.Network, new(sim.NetworkFigures))
	return []shortfall{
		{"vms_rejected", "VMs", "rejected", r.VMsRejected, vms},
		{"vms_unfinished", "VMs", "unfinished", r.VMsUnfinished, vms},
		{"tasks_rejected", "tasks", "rejected", r.TasksRejected, tasks},
		{"tasks_unfinished", "tasks", "unfinished", r.TasksUnfinished, tasks},
		{"jobs_rejected", "jobs", "rejected", r.JobsRejected, jobs},
		{"jobs_dropped", "jobs", "dropped", r.JobsDropped, jobs},
		{"jobs_unfinished", "jobs", "unfinished", r.JobsUnfinished, jobs},
		{"reservations_refused", "reservations", "refused", r.ReservationsRefused, reservations},
		{"reservations_broken", "reservations", "broken", r.ReservationsBroken, reservations},
		{"network_flows_unfinished", "flows", "unfinished", net.FlowsUnfinished, net.FlowsFinished + net.FlowsUnfinished},
		{"drains_unfinished", "drains", "unfinished", r.DrainsUnfinished, 0},
	}
}

func (s shortfall) label() string {
	return strings.ToUpper(s.things[:1]) + s.things[1:] + " " + s.outcome
}

// rejectedHours sets the rejected jobs' core-hours against those of all jobs.
func (r Run) rejectedHours() string {
	return amount(r.RejectedCoreHours) + " of " + amount(r.JobCoreHours)
}

// undone words each shortfall that a run has.
func (r Run) undone() (parts []string) {
	for _, s := range shortfalls(&r.Result) {
		if s.count == 0 {
			continue
		}
		part := Count(s.count) + " of " + Count(s.of) + " " + s.things + " " + s.outcome
		switch s.figure {
		case "jobs_rejected":
			part += " (" + r.rejectedHours() + " core-hours)"
		case "drains_unfinished":
			part = NumberOf(s.count, "drain") + " unfinished"
		}
		parts = append(parts, part)
	}
	return parts
}

// service says how much of the work a run does, to follow its policy's name.
func (r Run) service() string {
	parts := r.undone()
	if r.DeadlinesMissed > 0 {
		parts = append(parts, NumberOf(r.DeadlinesMissed, "deadline")+" missed")
	}
	with := ""
	if len(parts) > 0 {
		with = ", with " + inWords(parts)
	}
	switch {
	case r.UnservedShare > 0:
		return "leaves " + Percent(r.UnservedShare) + " of the CPU work unserved" + with
	case len(r.undone()) > 0:
		return "leaves " + inWords(parts)
	case r.Interrupted:
		return "serves the CPU work so far" + with
	}
	return "serves all the CPU work" + with
}

func inWords(parts []string) string {
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}

// A standing is what a contender cost, and what it left undone: a share of the CPU
// work, and a count of VMs, tasks, jobs and reservations.
type standing struct{ cost, unserved, undone float64 }

func (r Run) standing(cost float64) standing {
	s := standing{cost: cost, unserved: r.UnservedShare}
	for _, short := range shortfalls(&r.Result) {
		s.undone += float64(short.count)
	}
	return s
}

// sameService is the share of the CPU work by which runs may differ and still be ranked by cost.
const sameService = 0.01

// fairest returns the cheapest of the contenders that do the most work, and the cheapest
// of all. Doing less is always cheaper, so only where they are the same is it "the least".
func fairest(all []standing) (fair, cheapest int) {
	unserved, undone := math.Inf(1), math.Inf(1)
	for _, s := range all {
		unserved = min(unserved, s.unserved)
	}
	serves := func(s standing) bool { return s.unserved <= unserved+sameService }
	for _, s := range all {
		if serves(s) {
			undone = min(undone, s.undone)
		}
	}
	qualifies := func(s standing) bool { return serves(s) && s.undone == undone }
	fair = slices.IndexFunc(all, qualifies)
	for i, s := range all {
		if qualifies(s) && s.cheaper(all[fair]) {
			fair = i
		}
	}
	cheapest = fair
	for i, s := range all {
		if s.cheaper(all[cheapest]) {
			cheapest = i
		}
	}
	return fair, cheapest
}

// cheaper overlooks what rounding alone can cause.
func (s standing) cheaper(other standing) bool { return s.cost < other.cost-math.Abs(other.cost)*1e-9 }

// tied reports whether another contender costs what one does.
func tied(all []standing, one int) bool {
	for i, s := range all {
		if i != one && !s.cheaper(all[one]) && !all[one].cheaper(s) {
			return true
		}
	}
	return false
}
