package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/trace"
)

// Page shows one run. Its charts over time need the run's records.
func (r Run) Page() page.Page {
	p := r.Table().Page("Figures", Comparison{Runs: []Run{r}}.charts(r)...)
	p.Notes = append(p.Notes, r.Warnings...)
	return p
}

// Page leads with the run that uses the least energy, and says what that costs in service.
func (c Comparison) Page() page.Page {
	if len(c.Runs) == 1 {
		return c.Runs[0].Page()
	}
	lead, _ := c.lead()
	p := c.Table().Page("Policies", c.charts(lead)...)
	if p.Notes = Warnings(c.Runs); len(c.Runs) > maxHeatMaps {
		p.Notes = append(p.Notes, "Only the first "+Count(maxHeatMaps)+" policies have a heat map.")
	}
	return p
}

// Page shows the replay, with the hosts of the first policy after none.
func (r Replay) Page() page.Page {
	c := r.comparison
	p := r.Table().Page("Policies", c.charts(c.Runs[min(1, len(c.Runs)-1)])...)
	p.Notes = append(p.Notes, Warnings(c.Runs)...)
	return p
}

// maxHeatMaps holds all of Beloglazov and Buyya's policies and a few more, and bounds a page.
const maxHeatMaps = 32

func policiesOf(runs []Run) (names []string) {
	for _, r := range runs {
		names = append(names, r.Policy)
	}
	return names
}

// end returns when the longest run's heat map ends.
func (c Comparison) end() (end time.Duration) {
	for _, r := range c.Runs {
		if r.Records != nil && len(r.Records.Heat) > 0 {
			end = max(end, r.Records.Heat[len(r.Records.Heat)-1])
		}
	}
	return end
}

// charts compares the runs, and shows the detail of one.
func (c Comparison) charts(lead Run) []page.Chart {
	trade := page.Scatter{
		Title: "Energy against unserved work", X: "CPU work unserved (%)", Y: "Energy (kWh)",
		Mark: page.Mark{Name: "floor, with no waste (kWh)", Value: c.Runs[0].FloorKWh},
	}
	for _, r := range c.Runs {
		trade.Spots = append(trade.Spots, page.Spot{Name: r.Policy, X: 100 * r.UnservedShare, Y: r.EnergyKWh})
	}
	records := cmp.Or(lead.Records, new(sim.Records))
	if len(records.Timeline) == 0 {
		return []page.Chart{trade}
	}
	axis := axisOver(records.Timeline[len(records.Timeline)-1].End)
	power := page.Lines{Title: "Power", X: axis.label, Y: "Power (kW)", FromZero: true}
	hosts := page.Lines{Title: "Hosts on", X: axis.label, Y: "Hosts", FromZero: true}
	var heat []page.Chart
	names := page.Shorten(policiesOf(c.Runs))
	for i, r := range c.Runs {
		if r.Records != nil && i < maxHeatMaps {
			heat = append(heat, hostHeat(r, names[i], axis, c.end()))
		}
		power.Series = append(power.Series, r.series(r.Policy, axis, func(p sim.Period) float64 { return p.Watts / 1000 }))
		hosts.Series = append(hosts.Series, r.series(r.Policy, axis, func(p sim.Period) float64 { return p.HostsOn }))
	}
	demand := page.Lines{Title: "Demand under " + lead.Policy, X: axis.label, Y: "CPU (thousands of MIPS)", FromZero: true, Series: []page.Series{
		lead.series("asked", axis, func(p sim.Period) float64 { return p.AskedMIPS / 1000 }),
		lead.series("granted", axis, func(p sim.Period) float64 { return p.GrantedMIPS / 1000 }),
	}}
	return slices.Concat([]page.Chart{trade, power, demand, hosts}, heat, []page.Chart{jobTimeline(lead), taskTimeline(lead)}, lead.partCharts(), c.bars())
}

// bars has a chart for each other figure that some run has.
func (c Comparison) bars() (charts []page.Chart) {
	for _, figure := range []struct {
		title, axis string
		value       func(Run) float64
	}{
		{"Moves", "Live migrations", func(r Run) float64 { return float64(r.Migrations) }},
		{"SLAV", "SLAV (SLATAH × PDM)", func(r Run) float64 { return r.SLAV }},
		{"ESV", "ESV (kWh × SLAV)", func(r Run) float64 { return r.ESV }},
		{"Revenue", "Revenue (the scenario's currency)", func(r Run) float64 { return r.Revenue }},
		{"Cost", "Electricity (the scenario's currency)", func(r Run) float64 { return r.Cost }},
		{"Carbon", "Carbon (kg)", func(r Run) float64 { return r.CarbonKg }},
		{"Sent between racks", "GB", func(r Run) float64 { return cmp.Or(r.Network, new(sim.NetworkFigures)).BetweenRacks / 1e9 }},
		{"Slowdown", "Mean slowdown of jobs", func(r Run) float64 { return r.MeanSlowdown }},
		{"Missed deadlines", "Jobs", func(r Run) float64 { return float64(r.DeadlinesMissed) }},
	} {
		if slices.ContainsFunc(c.Runs, func(r Run) bool { return figure.value(r) != 0 }) {
			charts = append(charts, barsOf(figure.title, figure.axis, c.Runs, func(r Run) (string, float64) { return r.Policy, figure.value(r) }))
		}
	}
	return charts
}

func (r Run) series(name string, axis timeAxis, value func(sim.Period) float64) page.Series {
	s := page.Series{Name: name}
	for _, p := range cmp.Or(r.Records, new(sim.Records)).Timeline {
		s.Points = append(s.Points, page.Point{X: axis.at(p.Start + (p.End-p.Start)/2), Y: value(p)})
	}
	return s
}

// hostHeat has the same colours, hosts and span for every run.
func hostHeat(r Run, name string, axis timeAxis, until time.Duration) page.Heat {
	heat := page.Heat{Title: "Hosts under " + name, X: axis.label, Value: "CPU in use (%)", Blank: "off", Max: 100, Scale: 100, Edges: []float64{0}}
	for _, end := range r.Records.Heat {
		heat.Edges = append(heat.Edges, axis.at(end))
	}
	if n := len(r.Records.Heat); n > 0 && r.Records.Heat[n-1] < until {
		heat.Edges, heat.Note = append(heat.Edges, axis.at(until)), "This run ended before the longest."
	}
	for _, h := range r.Records.Hosts {
		heat.Rows = append(heat.Rows, page.HeatRow{Name: h.ID, Values: h.Loads})
	}
	return heat
}

func jobTimeline(r Run) page.Timeline {
	t := page.Timeline{Title: "Jobs under " + r.Policy, Things: "Jobs", Kinds: jobKinds, Note: "Only jobs that finished are drawn."}
	lanes := map[string]int{}
	for i, h := range r.Records.Hosts {
		t.Lanes, lanes[h.ID] = append(t.Lanes, h.ID), i
	}
	parts := indexParts(len(r.Records.Jobs), func(job int) int { return len(r.Records.Jobs[job].Parts) })
	return withBookings(t, trace.Clock{}, true, len(parts), func(i int) (booking, bool) {
		j := &r.Records.Jobs[parts[i].job]
		lane, ran := lanes[seatsOf(j)[parts[i].part].Host]
		return booking{j.ID, lane, waited(j.Start > j.Submit), j.Start, j.Finish}, ran && j.Start != sim.Never && j.Finish != sim.Never
	})
}

func taskTimeline(r Run) page.Timeline {
	t := page.Timeline{Title: "Tasks under " + r.Policy, Things: "Tasks", Kinds: jobKinds, Note: "Only tasks that finished are drawn."}
	lanes := map[string]int{}
	for i, vm := range r.Records.VMs {
		t.Lanes, lanes[vm.ID] = append(t.Lanes, vm.ID), i
	}
	return withBookings(t, trace.Clock{}, true, len(r.Records.Tasks), func(i int) (booking, bool) {
		task := &r.Records.Tasks[i]
		lane, ran := lanes[task.VM]
		return booking{task.ID, lane, waited(task.Start > task.Submit), task.Start, task.Finish}, ran && task.Outcome == sim.Finished
	})
}

var jobKinds = []string{"started on arrival", "waited"}

// waited returns an index of jobKinds.
func waited(did bool) int {
	if did {
		return 1
	}
	return 0
}
