package report

import (
	"cmp"

	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/sim"
)

// parts returns the figures of each site and each type of VM, which only a run's own table shows.
func (r Run) parts() (all []measure) {
	add := func(name string, measures ...measure) {
		for _, m := range measures {
			m.label = name + ": " + m.label
			all = append(all, m)
		}
	}
	for _, s := range r.Sites {
		if s.Name == "" {
			continue // The run's figures are its own.
		}
		power := cmp.Or(s.Power, new(sim.PowerFigures))
		add("Site "+s.Name,
			measure{"energy (kWh)", "", Figure(s.EnergyKWh), true},
			measure{"facility energy (kWh)", "", Figure(s.FacilityKWh), s.FacilityKWh > s.EnergyKWh*(1+1e-9)},
			measure{"solar used (kWh)", "", Figure(s.SolarUsedKWh), s.SolarUsedKWh > 0},
			measure{"solar spilled (kWh)", "", Figure(s.SolarSpilledKWh), s.SolarSpilledKWh > 0},
			measure{"from the battery (kWh)", "", Figure(s.FromBatteryKWh), s.FromBatteryKWh > 0},
			measure{"cost", "", Figure(s.Cost), r.Cost != 0},
			measure{"carbon (kg CO2)", "", Figure(s.CarbonKg), r.CarbonKg > 0},
			measure{"peak power (kW)", "", Figure(power.PeakWatts / 1000), s.Power != nil},
			measure{"time throttled", "", Span(power.Throttled), power.Throttled > 0},
		)
	}
	for _, t := range r.VMTypes {
		add("Type "+t.Name,
			measure{"hours billed", "", Figure(t.BilledHours), t.Bill > 0},
			measure{"bill", "", Figure(t.Bill), t.Bill > 0},
		)
	}
	return all
}

// ownSupply sums what the sites' panels and batteries did.
func (r Run) ownSupply() (sum sim.SiteFigures) {
	for _, s := range r.Sites {
		sum.GridKWh, sum.FromBatteryKWh = sum.GridKWh+s.GridKWh, sum.FromBatteryKWh+s.FromBatteryKWh
		sum.SolarUsedKWh, sum.SolarSpilledKWh = sum.SolarUsedKWh+s.SolarUsedKWh, sum.SolarSpilledKWh+s.SolarSpilledKWh
	}
	return sum
}

// partCharts sets the sites, and the types of VM, side by side.
func (r Run) partCharts() (charts []page.Chart) {
	if len(r.Sites) > 1 {
		charts = append(charts, barsOf("Sites' energy under "+r.Policy, "Facility energy (kWh)", r.Sites, func(s sim.SiteFigures) (string, float64) { return s.Name, s.FacilityKWh }))
	}
	if len(r.Sites) > 1 && r.CarbonKg > 0 {
		charts = append(charts, barsOf("Sites' carbon under "+r.Policy, "Carbon (kg)", r.Sites, func(s sim.SiteFigures) (string, float64) { return s.Name, s.CarbonKg }))
	}
	if len(r.VMTypes) > 1 && r.Revenue > 0 {
		charts = append(charts, barsOf("Bills under "+r.Policy, "Bill (the scenario's currency)", r.VMTypes, func(t sim.TypeFigures) (string, float64) { return t.Name, t.Bill }))
	}
	return charts
}
