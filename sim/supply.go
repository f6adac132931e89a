package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/workload"
)

// Supply is what a site has beside the grid, and how much its hosts may draw.
type Supply struct {
	// PowerCap is the most watts of the hosts together, before the PUE; zero means any.
	PowerCap float64
	// Solar is in watts. It serves the facility first, then the battery, and the rest is spilled.
	Solar   workload.Signal
	Battery Battery
}

// Battery starts empty, stores what solar power is left over, and serves what that does not.
type Battery struct {
	KWh float64
	// Watts is the most that it takes or gives; zero means KWh in an hour.
	Watts float64
	// Efficiency is the share of what it takes that it stores; zero means 90 %.
	Efficiency float64
	// ChargeBelow has it charge from the grid, and give nothing, while a kWh there has fewer grams of CO2.
	ChargeBelow float64
}

func (s *Supply) selfSupplied() bool { return len(s.Solar.Values) > 0 || s.Battery.KWh > 0 }

func (s *Supply) validate() error {
	switch b, err := s.Battery, s.Solar.Validate(); {
	case err != nil:
		return fmt.Errorf("the solar power: %w", err)
	case len(s.Solar.Values) > 0 && slices.Min(s.Solar.Values) < 0:
		return errors.New("the solar power cannot be below 0")
	case !nonNegative(b.KWh) || !nonNegative(b.Watts) || !nonNegative(b.ChargeBelow) || !(b.Efficiency >= 0 && b.Efficiency <= 1):
		return errors.New("a battery's figures cannot be negative, nor its efficiency above 1")
	}
	return nil
}

// reserves holds what a site's own supply has done, in kWh.
type reserves struct{ stored, solarUsed, solarSpilled, fromBattery float64 }

// serve meets a need over some hours in which it, the sun and the carbon are steady. All
// amounts are kWh, and it returns those that are bought.
func (r *reserves) serve(b *Battery, need, solar, hours, carbon float64) (bought float64) {
	direct := min(need, solar)
	most, efficiency := cmp.Or(b.Watts/1000, b.KWh)*hours, cmp.Or(b.Efficiency, 0.9)
	fromSun := min(solar-direct, most)
	var fromGrid, given float64
	if carbon < b.ChargeBelow {
		fromGrid = most - fromSun
	} else {
		given = min(need-direct, most, r.stored)
	}
	// Both stop at the instant when it is full.
	if room := max(b.KWh-r.stored, 0) / efficiency; fromSun+fromGrid > room {
		part := room / (fromSun + fromGrid)
		fromSun, fromGrid = float64(fromSun*part), float64(fromGrid*part)
	}
	r.stored += float64((fromSun+fromGrid)*efficiency) - given
	r.solarUsed, r.solarSpilled, r.fromBattery = r.solarUsed+direct+fromSun, r.solarSpilled+(solar-direct-fromSun), r.fromBattery+given
	return need - direct - given + fromGrid
}
