package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/sim"
)

// Run is the result of one simulation and the policy that gave it.
type Run struct {
	Policy string `json:"policy"`
	sim.Result
}

// A measure is one figure of a run as a table shows it.
type measure struct {
	label string
	// column is its header in a comparison; without one it is left out there.
	column  string
	text    string
	applies bool
}

// measures returns the same figures in the same order for every run.
func measures(r Run) []measure {
	tasks := r.TasksFinished+r.TasksRejected+r.TasksUnfinished > 0
	booked := r.ReservationsServed+r.ReservationsBroken+r.ReservationsRefused > 0
	jobs := r.JobsFinished+r.JobsRejected+r.JobsUnfinished+r.DeadlinesMissed > 0
	gpus := cmp.Or(r.GPUs, new(sim.GPUFigures))
	net := cmp.Or(r.Network, new(sim.NetworkFigures))
	shift := cmp.Or(r.Shifting, new(sim.ShiftFigures))
	charge := map[bool]string{true: "Jobs' cost", false: "Jobs' kg CO2"}[shift.Goal == schedule.Cost]
	scaled := r.ScaleOuts+r.ScaleIns > 0
	power, own := cmp.Or(r.Power, new(sim.PowerFigures)), r.ownSupply()
	return []measure{
		{"Energy (kWh)", "kWh", Figure(r.EnergyKWh), true},
		{"Energy floor (kWh)", "", Figure(r.FloorKWh), true},
		{"Facility energy (kWh)", "", Figure(r.FacilityKWh), r.FacilityKWh > r.EnergyKWh*(1+1e-9)},
		{"GPU energy (kWh)", "", Figure(gpus.EnergyKWh), gpus.EnergyKWh > 0},
		{"GPUs allocated (mean)", "GPUs", Percent(gpus.Allocated), r.GPUs != nil},
		{"Peak power (kW)", "Peak kW", Figure(power.PeakWatts / 1000), r.Power != nil},
		{"Peak power of a rack (kW)", "", Figure(power.PeakRackWatts / 1000), power.PeakRackWatts > 0},
		{"Time throttled", "Throttled", Span(power.Throttled), power.Throttled > 0},
		{"From the grid (kWh)", "Grid kWh", Figure(own.GridKWh), own.SolarUsedKWh+own.FromBatteryKWh > 0},
		{"Solar used (kWh)", "", Figure(own.SolarUsedKWh), own.SolarUsedKWh > 0},
		{"Solar spilled (kWh)", "", Figure(own.SolarSpilledKWh), own.SolarSpilledKWh > 0},
		{"From batteries (kWh)", "", Figure(own.FromBatteryKWh), own.FromBatteryKWh > 0},
		{"Energy cost", "Cost", Figure(r.Cost), r.Cost != 0},
		{"Carbon (kg CO2)", "kg CO2", Figure(r.CarbonKg), r.CarbonKg > 0},
		{charge, charge, Figure(shift.Jobs), r.Shifting != nil},
		{charge + ", had each started on arrival", "", Figure(shift.OnArrival), r.Shifting != nil},
		{charge + ", clairvoyant bound", "Bound", Figure(shift.Bound), r.Shifting != nil},
		{"Revenue", "Revenue", Figure(r.Revenue), booked || r.Revenue > 0},
		{"Hosts on (mean)", "Hosts on", Figure(r.MeanHostsOn), true},
		{"Host starts", "Starts", Count(r.HostStarts), r.HostStarts > 0},
		{"Moves", "Moves", Count(r.Migrations), true},
		{"Planned moves dropped", "", Count(r.MovesDropped), r.MovesDropped > 0},
		{"VMs paused by moves (total)", "Paused", Span(r.MovePauses), r.MovePauses > 0},
		{"Host time overloaded", "Overload", Percent(r.OverloadShare), true},
		{"CPU work unserved", "Unserved", Percent(r.UnservedShare), true},
		{"Imbalance (mean)", "Imbalance", Figure(*cmp.Or(r.Imbalance, new(0.0))), r.Imbalance != nil},
		shortage("Memory short", r.Memory),
		shortage("Storage short", r.Storage),
		shortage("Bandwidth short", r.Bandwidth),
		{"VMs placed", "", Count(r.VMsPlaced), true},
		{"VMs rejected", "VMs rejected", Count(r.VMsRejected), r.VMsRejected > 0},
		{"VMs unfinished", "VMs unfinished", Count(r.VMsUnfinished), r.VMsUnfinished > 0},
		{"VMs that waited", "VMs waited", Count(r.VMsWaited), r.VMsWaited > 0},
		{"Their wait (mean)", "VM wait", Span(r.MeanVMWait), r.VMsWaited > 0},
		{"Spot VMs taken back", "Taken back", Count(r.VMsReclaimed), r.VMsReclaimed > 0},
		{"Tasks finished", "Tasks done", Count(r.TasksFinished), tasks},
		{"Tasks rejected", "Tasks rejected", Count(r.TasksRejected), r.TasksRejected > 0},
		{"Tasks unfinished", "Tasks unfinished", Count(r.TasksUnfinished), r.TasksUnfinished > 0},
		{"Last task ended at", "Makespan", Span(r.Makespan), r.TasksFinished > 0},
		{"No schedule ends before", "", Span(r.MakespanBound), r.MakespanBound > 0},
		{"Submit to finish (mean)", "Mean flow", Span(r.MeanFlow), r.TasksFinished > 0},
		{"Flows finished", "Flows done", Count(net.FlowsFinished), net.FlowsFinished+net.FlowsUnfinished > 0},
		{"Flows unfinished", "Flows unfinished", Count(net.FlowsUnfinished), net.FlowsUnfinished > 0},
		{"Time of a flow (mean)", "Flow time", Span(net.MeanFlowTime), net.FlowsFinished > 0},
		{"Sent between hosts (GB)", "GB sent", Figure(net.Bytes / 1e9), r.Network != nil},
		{"Sent between racks (GB)", "", Figure(net.BetweenRacks / 1e9), net.BetweenRacks > 0},
		{"Sent between sites (GB)", "", Figure(net.BetweenSites / 1e9), net.BetweenSites > 0},
		{"Reservations served", "", Count(r.ReservationsServed), booked},
		{"Reservations refused", "Refused", Count(r.ReservationsRefused), booked},
		{"Reservations broken", "Broken", Count(r.ReservationsBroken), r.ReservationsBroken > 0},
		{"Jobs finished", "Jobs done", Count(r.JobsFinished), jobs},
		{"Jobs rejected", "Jobs rejected", Count(r.JobsRejected), r.JobsRejected > 0},
		{"Core-hours rejected", "Core-hours rejected", r.rejectedHours(), r.JobsRejected > 0},
		{"Jobs dropped", "Jobs dropped", Count(r.JobsDropped), r.JobsDropped > 0},
		{"Jobs unfinished", "Jobs unfinished", Count(r.JobsUnfinished), r.JobsUnfinished > 0},
		{"Job restarts", "", Count(r.JobRestarts), r.JobRestarts > 0},
		{"Job slowdown (mean)", "Slowdown", Figure(r.MeanSlowdown), r.JobsFinished > 0},
		{"Deadlines missed", "Missed", Count(r.DeadlinesMissed), jobs},
		{"Drains unfinished", "Drains unfinished", Count(r.DrainsUnfinished), r.DrainsUnfinished > 0},
		{"Host failures", "", Count(r.HostFailures), r.HostFailures > 0},
		{"VM restarts", "Restarts", Count(r.VMRestarts), r.HostFailures > 0},
		{"VM downtime (total)", "", Span(r.Downtime), r.HostFailures+r.VMsReclaimed > 0},
		{"Work lost (MI)", "", Figure(r.LostWork), r.LostWork > 0},
		{"VMs started on demand", "Scale-outs", Count(r.ScaleOuts), scaled},
		{"VMs stopped on demand", "", Count(r.ScaleIns), scaled},
		{"VM resizes", "Resizes", Count(r.Resizes), r.Resizes > 0},
		{"Search nodes", "Search nodes", Count(int(r.Counters["search_nodes"])), r.Counters["search_nodes"] > 0},
	}
}

// violations returns Beloglazov and Buyya's measures.
func violations(r Run) []measure {
	some := r.SLATAH+r.PDM > 0
	return []measure{
		{"SLATAH", "SLATAH", exactPercent(r.SLATAH), some},
		{"PDM", "PDM", exactPercent(r.PDM), some},
		{"SLAV", "SLAV", small(r.SLAV), some},
		{"ESV", "ESV", small(r.ESV), some},
	}
}

func shortage(label string, b sim.Balance) measure {
	if b.Short <= 0 {
		return measure{label, label, Percent(0), false}
	}
	return measure{label, label, Percent(b.Short / b.Asked), true}
}

func (r Run) interruption() string {
	return r.Policy + " was interrupted after " + Span(r.Duration) + "."
}

// Table leads with the energy and the service, and shows the figures that apply to a run.
func (r Run) Table() Table {
	t := Table{Figures: []int{1}}
	t.Title = fmt.Sprintf("%s uses %s kWh in %s and %s.", r.Policy, Figure(r.EnergyKWh), Span(r.Duration), r.service())
	if r.Interrupted {
		t.Title += "\n" + r.interruption()
	}
	for _, m := range slices.Concat(measures(r), violations(r), r.parts()) {
		if m.applies {
			t.Rows = append(t.Rows, []string{m.label, m.text})
		}
	}
	if r.GPUs != nil {
		t.noteGPUs("At the peak", r.GPUs.Peak)
	}
	return t
}

// Warnings returns the runs' warnings: once if all share one, and otherwise led
// by the policy.
func Warnings(runs []Run) []string {
	var all []string
	for _, r := range runs {
		for _, warning := range r.Warnings {
			if slices.ContainsFunc(runs, func(other Run) bool { return !slices.Contains(other.Warnings, warning) }) {
				warning = r.Policy + ": " + warning
			}
			if !slices.Contains(all, warning) {
				all = append(all, warning)
			}
		}
	}
	return all
}
