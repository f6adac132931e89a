package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/printable"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/plan"
)

// Maintenance is the waves of a rolling maintenance or, once it has acted, the hosts that are done.
type Maintenance struct {
	Version int        `json:"version"`
	Acted   bool       `json:"acted"`
	Waves   []wave     `json:"waves,omitzero"`
	Bound   int        `json:"bound"`
	Left    []hostLeft `json:"left,omitzero"`
	Done    []string   `json:"done,omitzero"`
	Notes   []string   `json:"notes,omitzero"`
	// disks is the bytes of local disks that all the moves copy.
	disks int64
}

type wave struct {
	Hosts   []string   `json:"hosts"`
	PowerOn []string   `json:"power_on"`
	Moves   []waveMove `json:"moves"`
}

type waveMove struct {
	VM     string `json:"vm"`
	Name   string `json:"name,omitempty"`
	From   string `json:"from"`
	To     string `json:"to"`
	Disks  int64  `json:"disk_bytes,omitempty"`
	GPUs   []int  `json:"gpu_devices,omitempty"`
	Reason string `json:"reason"`
	After  []int  `json:"after"`
}

type hostLeft struct {
	Host   string `json:"host"`
	Reason string `json:"reason"`
}

// NewMaintenance names the hosts and VMs of a snapshot's waves.
func NewMaintenance(s *cluster.Snapshot, m plan.Maintenance) *Maintenance {
	out := &Maintenance{Version: 1, Waves: []wave{}, Bound: m.Bound, Left: []hostLeft{}, Notes: maintenanceNotes(s, m)}
	for _, w := range m.Waves {
		named := wave{hostIDs(s, w.Hosts), hostIDs(s, w.PowerOn), []waveMove{}}
		for _, move := range w.Moves {
			vm, after := &s.VMs[move.VM], []int{}
			for _, earlier := range move.After {
				after = append(after, earlier+1)
			}
			out.disks += vm.DiskBytes()
			named.Moves = append(named.Moves, waveMove{vm.ID, vm.Name, s.Hosts[move.From].ID, s.Hosts[move.To].ID, vm.DiskBytes(), move.GPUs.Indices(), move.Reason, after})
		}
		out.Waves = append(out.Waves, named)
	}
	for _, host := range slices.Sorted(maps.Keys(m.Left)) {
		out.Left = append(out.Left, hostLeft{s.Hosts[host].ID, m.Left[host]})
	}
	return out
}

// maintenanceNotes tells what the waves need, and what they do not protect.
func maintenanceNotes(s *cluster.Snapshot, m plan.Maintenance) []string {
	notes, down := []string{}, map[int]bool{}
	for _, f := range cluster.Findings(s) {
		if f.Kind == cluster.UnsurvivableFailure {
			notes = append(notes, "The cluster lacks its spare hosts already: "+f.Text+".")
			break
		}
	}
	for i := range s.Hosts {
		if s.Hosts[i].State == cluster.Unknown {
			notes = append(notes, "No wave begins while "+s.Hosts[i].ID+" cannot be reached.")
		}
	}
	for i, w := range m.Waves {
		if len(w.PowerOn) > 0 {
			notes = append(notes, fmt.Sprintf("Wave %d first powers on %s.", i+1, strings.Join(hostIDs(s, w.PowerOn), ", ")))
		}
		for _, host := range w.Hosts {
			down[host] = true
		}
	}
	var stopped []string
	for _, vm := range s.Stopped {
		if down[vm.Host] {
			stopped = append(stopped, (&cluster.VM{ID: vm.ID, Name: vm.Name}).Title())
		}
	}
	if len(stopped) > 0 {
		notes = append(notes, "These stopped guests stay where they are: "+strings.Join(stopped, ", ")+".")
	}
	return notes
}

// Table has a row for each wave.
func (m Maintenance) Table() Table {
	if m.Acted {
		return Table{Title: strings.TrimSuffix("Done: "+NumberOf(len(m.Done), "host")+". "+printable.Line(strings.Join(m.Done, ", ")), " ")}
	}
	t, hosts, times := Table{Header: []string{"Wave", "Moves", "Hosts"}, Figures: []int{0, 1}}, 0, map[string]int{}
	moves, most := 0, 0
	for i, w := range m.Waves {
		t.Rows, hosts, moves = append(t.Rows, []string{Count(i + 1), Count(len(w.Moves)), strings.Join(w.Hosts, ", ")}), hosts+len(w.Hosts), moves+len(w.Moves)
		for _, move := range w.Moves {
			times[move.VM]++
			most = max(most, times[move.VM])
		}
	}
	if t.Title = fmt.Sprintf("%s in %s and %s", NumberOf(hosts, "host"), NumberOf(len(m.Waves), "wave"), NumberOf(moves, "move")); len(m.Waves) > m.Bound {
		t.Title += fmt.Sprintf("; no way takes fewer than %s.", NumberOf(m.Bound, "wave"))
	} else {
		t.Title += "; no way takes fewer waves."
	}
	if len(m.Left) > 0 {
		t.Title += " " + NumberOf(len(m.Left), "host") + " cannot be taken out of service."
	}
	for _, left := range m.Left {
		t.Notes = append(t.Notes, left.Host+": "+left.Reason+".")
	}
	if t.Notes = append(t.Notes, m.Notes...); moves > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("It moves %s, none more than %s. --json has the moves.", NumberOf(len(times), "VM"), NumberOf(most, "time")))
	}
	if m.disks > 0 {
		t.Notes = append(t.Notes, "They copy "+cluster.Storage.Format(m.disks)+" of local disks.")
	}
	return t
}

// Page also lists every move.
func (m Maintenance) Page() page.Page {
	bars, moves := page.Bars{Title: "Moves in each wave", X: "Moves"}, Table{Header: []string{"Wave", "VM", "From", "To", "Reason"}}
	for i, w := range m.Waves {
		bars.Bars = append(bars.Bars, page.Bar{Name: "Wave " + Count(i+1), Value: float64(len(w.Moves))})
		for _, move := range w.Moves {
			moves.Rows = append(moves.Rows, []string{Count(i + 1), (&cluster.VM{ID: move.VM, Name: move.Name}).Title(), move.From, move.To, move.Reason})
		}
	}
	shown := m.Table().Page("Waves", bars)
	shown.Tables = append(shown.Tables, moves.Headed("Moves"))
	return shown
}
