package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/printable"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/snapshot"
)

// StoredPlan returns the planner's result for s in the form that is saved and shown.
func StoredPlan(s *cluster.Snapshot, options plan.Options, r plan.Result) *snapshot.Plan {
	figures := func(imbalance float64, uses []plan.HostUse) *snapshot.Figures {
		f := &snapshot.Figures{Imbalance: imbalance}
		for i, use := range uses {
			f.Hosts = append(f.Hosts, snapshot.HostUse{ID: s.Hosts[i].ID, CPU: use.CPU, Memory: use.Memory, VMs: use.VMs, Awake: use.Awake})
		}
		return f
	}
	p := &snapshot.Plan{
		Plan: r.Plan, Goal: string(options.Goal), Basis: s, OutOfMoves: r.OutOfMoves, HostsOn: r.HostsOn, HostsBound: r.HostsBound, Unfinished: r.Unfinished, Notes: r.Notes,
		Before: figures(r.ImbalanceBefore, r.Before), After: figures(r.ImbalanceAfter, r.After),
	}
	for i := range s.Hosts {
		if slices.Contains(options.Drain, s.Hosts[i].ID) {
			p.Drain = append(p.Drain, i)
		}
	}
	return p
}

// PlanText prints a plan from [StoredPlan]: the answer, the moves, the VMs that
// cannot move, and every host before and after.
func PlanText(w io.Writer, p *snapshot.Plan) error {
	tables := []Table{planMoves(p)}
	if len(p.PowerOff) > 1 && len(p.Moves) > 0 {
		tables = append(tables, planCurve(p))
	}
	if len(p.Blocked) > 0 {
		tables = append(tables, planBlocked(p))
	}
	for i, table := range append(tables, planHosts(p)) {
		if i > 0 {
			if _, err := io.WriteString(w, "\n"); err != nil {
				return err
			}
		}
		if err := table.Write(w); err != nil {
			return err
		}
	}
	return nil
}

var figure = regexp.MustCompile(`[\d.]+`)

// planBlocked gives one row to the VMs of a host whose reasons differ only in their figures.
func planBlocked(p *snapshot.Plan) Table {
	const shown = 4 // what a cell has room for
	var causes [][2]string
	groups := map[[2]string][]cluster.Blocked{}
	for _, b := range p.Blocked {
		cause := [2]string{"-", figure.ReplaceAllString(b.Reason, "")}
		if host := p.Basis.VMs[b.VM].Host; host != cluster.NoHost {
			cause[0] = p.Basis.Hosts[host].ID
		}
		if groups[cause] = append(groups[cause], b); len(groups[cause]) == 1 {
			causes = append(causes, cause)
		}
	}
	blocked := Table{Header: []string{"Blocked", "On", "Reason"}}
	for _, cause := range causes {
		group := groups[cause]
		var titles []string
		for _, b := range group[:min(len(group), shown)] {
			titles = append(titles, p.Basis.VMs[b.VM].Title())
		}
		who, reason := strings.Join(titles, ", "), group[0].Reason
		if len(group) > shown {
			who += fmt.Sprintf(" and %d more", len(group)-shown)
			blocked.Notes = []string{"--json has every blocked VM, each with its own reason."}
		}
		if slices.ContainsFunc(group, func(b cluster.Blocked) bool { return b.Reason != reason }) {
			reason = "like " + titles[0] + ": " + reason
		}
		blocked.Rows = append(blocked.Rows, []string{who, cause[0], reason})
	}
	return blocked
}

func planAnswer(p *snapshot.Plan) string {
	var memory, disks int64
	for _, m := range p.Moves {
		memory, disks = memory+p.Basis.VMs[m.VM].Size[cluster.Memory], disks+p.Basis.VMs[m.VM].DiskBytes()
	}
	copied := cluster.Memory.Format(memory) + " of memory"
	if disks > 0 {
		copied += " and " + cluster.Storage.Format(disks) + " of local disks"
	}
	var answer []string
	say := func(when bool, format string, args ...any) {
		if when {
			answer = append(answer, fmt.Sprintf(format, args...))
		}
	}
	moves, stuck := len(p.Moves) > 0, !p.Finished() || p.OutOfMoves
	restarts := p.Basis.Migration.Restart
	say(moves && !restarts, "%s, with %s to copy.", NumberOf(len(p.Moves), "move"), copied)
	say(moves && restarts, "%s, each an eviction and a restart; the cluster chooses the targets.", NumberOf(len(p.Moves), "move"))
	say(!moves && !stuck, "Nothing is worth moving.")
	say(!moves && stuck, "No move is planned.")
	say(len(p.Blocked) > 0, "%s should move and cannot.", NumberOf(len(p.Blocked), "VM"))
	for _, host := range p.Drain {
		h, left, stopped := &p.Basis.Hosts[host], p.After.Hosts[host].VMs, 0
		for _, vm := range p.Basis.Stopped {
			if vm.Host == host {
				stopped++
			}
		}
		say(left == 0 && h.Doubt() == "" && stopped == 0, "%s ends empty.", h.ID)
		say(left == 0 && h.Doubt() == "" && stopped > 0, "%s ends with nothing running, and keeps %s.", h.ID, NumberOf(stopped, "stopped guest"))
		say(left > 0, "%s still holds %s.", h.ID, NumberOf(left, "VM"))
	}
	answer = append(answer, p.Unfinished...)
	say(len(p.PowerOff) > 0 && !restarts, "%s can then sleep.", NumberOf(len(p.PowerOff), "host"))
	say(len(p.PowerOff) > 0 && restarts, "That frees %s.", NumberOf(len(p.PowerOff), "host"))
	packs := p.Goal == string(plan.Pack)
	if doubted := slices.IndexFunc(p.Basis.Hosts, func(h cluster.Host) bool { return h.Doubt() != "" }); packs && doubted >= 0 {
		h := &p.Basis.Hosts[doubted]
		say(true, "That leaves %d on. No host that shares VMs with %s is freed while it %s.", p.HostsOn, h.ID, h.Doubt())
		packs = false // The bound holds only for as long.
	}
	say(packs && p.HostsOn <= p.HostsBound, "That leaves %d on, the fewest possible.", p.HostsOn)
	say(packs && p.HostsOn > p.HostsBound, "That leaves %d on, and no plan can leave fewer than %d.", p.HostsOn, p.HostsBound)
	say(moves && p.Goal == string(plan.Balance), "The imbalance goes from %s to %s.", Figure(p.Before.Imbalance), Figure(p.After.Imbalance))
	say(p.OutOfMoves, "The budget of moves ran out.")
	return strings.Join(answer, " ")
}

func planMoves(p *snapshot.Plan) Table {
	s := p.Basis
	t := Table{Title: printable.Line(planAnswer(p))}
	wake, sleep, size, target := "First power on ", "Then power off ", "To copy", "To"
	if s.Migration.Restart {
		wake, sleep, size, target = "First uncordon ", "These stay cordoned, for the cluster's autoscaler: ", "Memory", "Fits on"
	}
	if len(p.PowerOn) > 0 {
		t.Title += "\n" + wake + printable.Line(strings.Join(hostIDs(s, p.PowerOn), ", ")) + "."
	}
	if len(p.PowerOff) > 0 {
		t.Notes = []string{sleep + strings.Join(hostIDs(s, p.PowerOff), ", ") + "."}
	}
	if len(p.Moves) > 0 {
		t.Header, t.Figures = []string{"#", "VM", size, "From", target, "After", "Reason"}, []int{0, 2}
	}
	for i, m := range p.Moves {
		var after []string
		for _, earlier := range m.After {
			after = append(after, strconv.Itoa(earlier+1))
		}
		vm := &s.VMs[m.VM]
		title := vm.Title()
		if vm.Stopped {
			title += ", stopped"
		}
		t.Rows = append(t.Rows, []string{
			strconv.Itoa(i + 1), title, cluster.Memory.Format(vm.ToCopy()),
			s.Hosts[m.From].ID, s.Hosts[m.To].ID, strings.Join(after, ","), m.Reason,
		})
	}
	return t
}

func hostIDs(s *cluster.Snapshot, hosts []int) []string {
	ids := make([]string, len(hosts))
	for i, host := range hosts {
		ids[i] = s.Hosts[host].ID
	}
	return ids
}

func planHosts(p *snapshot.Plan) Table {
	t := Table{
		Header:  []string{"Host", "VMs", "After", "CPU used", "After", "Memory used", "After", "State"},
		Figures: []int{1, 2, 3, 4, 5, 6}, Notes: p.Notes,
	}
	for i, before := range p.Before.Hosts {
		host, after := &p.Basis.Hosts[i], p.After.Hosts[i]
		state := host.State.String()
		switch {
		case slices.Contains(p.PowerOn, i):
			state += ", then on"
		case slices.Contains(p.PowerOff, i):
			state += ", then off"
		}
		if host.Maintenance || slices.Contains(p.Drain, i) {
			state += ", in maintenance"
		}
		t.Rows = append(t.Rows, []string{
			host.ID, Count(before.VMs), Count(after.VMs), Percent(before.CPU), Percent(after.CPU),
			Percent(before.Memory), Percent(after.Memory), state,
		})
	}
	return t
}
