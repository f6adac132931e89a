package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Site is the hosts whose label site is its name, and their electricity.
type Site struct {
	Name string
	Tariff
	Supply
}

// SiteFigures is one site's part of a run. The one site of a run that lists none has no name.
type SiteFigures struct {
	Name        string  `json:"name,omitempty"`
	EnergyKWh   float64 `json:"energy_kwh"`
	FacilityKWh float64 `json:"facility_kwh"`
	// GridKWh is what was bought, from which Cost and CarbonKg follow.
	GridKWh  float64 `json:"grid_kwh"`
	Cost     float64 `json:"cost"`
	CarbonKg float64 `json:"carbon_kg"`
	// SolarUsedKWh went to the facility or the battery, and SolarSpilledKWh to neither.
	SolarUsedKWh    float64 `json:"solar_used_kwh,omitempty"`
	SolarSpilledKWh float64 `json:"solar_spilled_kwh,omitempty"`
	FromBatteryKWh  float64 `json:"from_battery_kwh,omitempty"`
	// Power is nil unless [Result.Power] is set.
	Power *PowerFigures `json:"power,omitempty"`
}

type site struct {
	Site
	index int
	hosts []*host
	bill  bill
	circuit
}

// sites returns those that are listed, or else the one that all hosts are at.
func (c *Config) sites() []Site {
	if len(c.Sites) == 0 {
		return []Site{{Tariff: c.Tariff, Supply: c.Supply}}
	}
	return c.Sites
}

func (s *Site) blame(err error) error {
	if err == nil || s.Name == "" {
		return err
	}
	return fmt.Errorf("site %q: %w", s.Name, err)
}

func (c *Config) validateSites() error {
	names := map[string]bool{}
	for _, s := range c.Sites {
		if s.Name == "" || names[s.Name] {
			return errors.New("each site needs a name of its own")
		}
		names[s.Name] = true
	}
	if len(c.Sites) > 0 && (c.Supply.PowerCap != 0 || c.Supply.selfSupplied()) {
		return errors.New("with sites, a power cap, solar power and a battery belong to one of them")
	}
	for i := range c.Hosts {
		h := &c.Hosts[i]
		if len(c.Sites) > 0 && !names[h.Labels[cluster.SiteLabel]] {
			return fmt.Errorf("host %q: its label %s must name one of the sites, and is %q", h.ID, cluster.SiteLabel, h.Labels[cluster.SiteLabel])
		} else if err := validateFrequencies(h); err != nil {
			return err
		}
	}
	for _, s := range c.sites() {
		if err := cmp.Or(s.Tariff.validate(), s.Supply.validate(), s.covers(c.Duration), c.CheckPowerCap(s.Name, s.PowerCap)); err != nil {
			return s.blame(err)
		}
	}
	return c.CheckRackPowerCap()
}

func (s *Simulation) buildSites() {
	byName := map[string]*site{}
	s.tariffEnd = horizon
	for i, spec := range s.config.sites() {
		at := &site{Site: spec, index: i, circuit: circuit{limit: microwattsOf(spec.PowerCap), fraction: 1}}
		s.sites, byName[spec.Name], s.tariffEnd = append(s.sites, at), at, min(s.tariffEnd, at.end())
		at.bill = at.billUntil(0)
	}
	for i := range s.hosts {
		h := &s.hosts[i]
		h.site = cmp.Or(byName[h.spec.Labels[cluster.SiteLabel]], s.sites[0])
		h.site.hosts = append(h.site.hosts, h)
	}
}

// uncovered returns the error of the first site with a signal that runs out before a time.
func (s *Simulation) uncovered(at time.Duration) error {
	first := s.sites[slices.IndexFunc(s.sites, func(site *site) bool { return at > site.end() })]
	return first.blame(first.covers(at))
}

// billBefore settles the bills at each change of tariff up to a time.
func (s *Simulation) billBefore(at time.Duration) {
	if at < s.billDue {
		return
	}
	s.billDue = horizon
	for _, site := range s.sites {
		for site.bill.due <= at {
			site.bill = site.billUntil(site.bill.due)
		}
		s.billDue = min(s.billDue, site.bill.due)
	}
}

func (s *Simulation) sumSites(result *Result, now time.Duration) {
	for _, site := range s.sites {
		b := site.billUntil(now)
		result.FacilityKWh, result.Cost, result.CarbonKg = result.FacilityKWh+b.facilityKWh, result.Cost+b.cost, result.CarbonKg+b.grams/1000
		if site.Name == "" && !site.selfSupplied() {
			continue
		}
		figures := SiteFigures{
			Name: site.Name, EnergyKWh: b.hostKWh, FacilityKWh: b.facilityKWh, GridKWh: b.gridKWh, Cost: b.cost, CarbonKg: b.grams / 1000,
			SolarUsedKWh: b.solarUsed, SolarSpilledKWh: b.solarSpilled, FromBatteryKWh: b.fromBattery,
		}
		if s.regulator != nil {
			figures.Power = new(site.figures(now))
		}
		result.Sites = append(result.Sites, figures)
	}
}
