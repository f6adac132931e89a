package report

import (
	"fmt"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// SnapshotTable sums up a snapshot by host. Saved is where it was stored, if anywhere.
func SnapshotTable(s *cluster.Snapshot, saved string) Table {
	t := Table{Header: []string{"Host", "State", "Cores", "Memory", "VMs", "CPU used", "Memory allocated", "May sleep"}, Figures: []int{2, 3, 4, 5, 6}}
	uses := hostUses(s)
	var samples, fixed int
	for i := range s.VMs {
		vm := &s.VMs[i]
		samples = max(samples, len(vm.History.CPU))
		if vm.Fixed != "" {
			fixed++
		}
	}
	for i := range s.Hosts {
		h := &s.Hosts[i]
		state, maySleep := h.State.String(), "yes"
		if h.Maintenance {
			state += ", maintenance"
		} else if h.Cordoned {
			state += ", cordoned"
		}
		if h.UnknownLoad != "" {
			state += ", load unknown"
		}
		if h.KeepOn {
			maySleep = "no"
		}
		t.Rows = append(t.Rows, []string{
			h.ID, state, Figure(float64(h.Size[cluster.CPU]) / float64(cluster.Core)), cluster.Memory.Format(h.Size[cluster.Memory]),
			Count(uses[i].VMs), Percent(uses[i].CPU), Percent(uses[i].Memory), maySleep,
		})
	}
	past := "no history"
	if samples > 1 {
		past = Span((time.Duration(samples) * s.Step).Seconds()) + " of history"
	}
	rules := len(s.Rules) + len(s.Spares) // Files write spare_hosts as a rule.
	t.Title = fmt.Sprintf("%s and %s, of which %s cannot move, with %s and %s.",
		NumberOf(len(s.Hosts), "host"), NumberOf(len(s.VMs), "VM"), Count(fixed), NumberOf(rules, "rule"), past)
	if t.Notes = []string{"Saved " + saved + "."}; saved == "" {
		t.Notes[0] = "Nothing was saved: give --out FILE, or --json to print the snapshot."
	}
	return t
}
