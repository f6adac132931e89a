package report

import (
	"cmp"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/snapshot"
)

// PlanPage shows a plan from [StoredPlan], with every host before and after.
func PlanPage(p *snapshot.Plan) page.Page {
	shown := planMoves(p).Page("Moves", hostChanges(p.Before.Hosts, p.After.Hosts, "CPU used", "Memory used")...)
	if len(p.PowerOff) > 1 && len(p.Moves) > 0 {
		shown.Charts, shown.Tables = append(shown.Charts, planCurveChart(p)), append(shown.Tables, planCurve(p).Headed("What each host costs"))
	}
	shown.Tables = append(shown.Tables, planBlocked(p).Headed("VMs that cannot move"), planHosts(p).Headed("Hosts"))
	return shown
}

// Page shows the findings for the snapshot and plan that were checked. The plan may be nil.
func (c Check) Page(s *cluster.Snapshot, p *snapshot.Plan) page.Page {
	charts := hostBars(s)
	if p != nil {
		if after, err := cluster.Apply(p.Drained(s), p.Plan); err == nil {
			charts = hostChanges(hostUses(s), hostUses(after), cpuUsed, memoryAllocated)
		}
	}
	t := c.Table()
	t.Header = []string{"Kind", "Finding"}
	return t.Page("Findings", charts...)
}

// SnapshotPage shows how full each host is.
func SnapshotPage(s *cluster.Snapshot) page.Page {
	t := SnapshotTable(s, "")
	t.Notes = nil
	p := t.Page("Hosts", hostBars(s)...)
	p.Notes = s.Warnings
	return p
}

// What the shares of hostUses are.
const cpuUsed, memoryAllocated = "CPU used", "Memory allocated"

// hostUses gives each host's shares of CPU in use and of memory allocated.
func hostUses(s *cluster.Snapshot) []snapshot.HostUse {
	ledger, uses := cluster.NewLedger(s), make([]snapshot.HostUse, len(s.Hosts))
	for i := range s.Hosts {
		uses[i] = snapshot.HostUse{ID: s.Hosts[i].ID, Memory: ledger.Allocated(i, cluster.Memory), VMs: ledger.Held(i)}
		if h := &s.Hosts[i]; h.State == cluster.On && h.OwnCPU > 0 {
			uses[i].CPU = float64(h.OwnCPU) / float64(h.Size[cluster.CPU])
		}
	}
	for i := range s.VMs {
		if vm := &s.VMs[i]; vm.Host != cluster.NoHost {
			uses[vm.Host].CPU += vm.Demand() / s.Hosts[vm.Host].MIPS()
		}
	}
	return uses
}

const shareOfHost = "Share of the host (%)"

func hostBars(s *cluster.Snapshot) []page.Chart {
	cpu := page.Bars{Title: cpuUsed + ", fullest host first", X: shareOfHost}
	memory := page.Bars{Title: memoryAllocated + ", fullest host first", X: shareOfHost}
	for _, use := range hostUses(s) {
		cpu.Bars = append(cpu.Bars, page.Bar{Name: use.ID, Value: 100 * use.CPU})
		memory.Bars = append(memory.Bars, page.Bar{Name: use.ID, Value: 100 * use.Memory})
	}
	for _, bars := range [][]page.Bar{cpu.Bars, memory.Bars} {
		slices.SortStableFunc(bars, func(a, b page.Bar) int { return cmp.Compare(b.Value, a.Value) })
	}
	return []page.Chart{cpu, memory}
}

func hostChanges(before, after []snapshot.HostUse, cpuName, memoryName string) []page.Chart {
	cpu := page.Change{Title: cpuName + " before and after", X: shareOfHost}
	memory := page.Change{Title: memoryName + " before and after", X: shareOfHost}
	for i, was := range before {
		cpu.Pairs = append(cpu.Pairs, page.Pair{Name: was.ID, Before: 100 * was.CPU, After: 100 * after[i].CPU})
		memory.Pairs = append(memory.Pairs, page.Pair{Name: was.ID, Before: 100 * was.Memory, After: 100 * after[i].Memory})
	}
	return []page.Chart{cpu, memory}
}
