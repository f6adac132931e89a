package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/workload"
)

// Tariff turns the hosts' energy into money and carbon.
type Tariff struct {
	// Price is that of a kWh, in any currency, and Carbon its grams of CO2.
	Price, Carbon workload.Signal
	// PUE is the whole facility's energy over the hosts'; empty means 1.
	PUE workload.Signal
}

func (t *Tariff) validate() error {
	for i, signal := range []*workload.Signal{&t.Price, &t.Carbon, &t.PUE} {
		name, least := [...]string{"price", "carbon intensity", "PUE"}[i], [...]float64{-1e15, 0, 1}[i]
		if err := signal.Validate(); err != nil {
			return fmt.Errorf("the %s: %w", name, err)
		}
		if len(signal.Values) > 0 && slices.Min(signal.Values) < least {
			return fmt.Errorf("the %s cannot be below %g", name, least)
		}
	}
	return nil
}

func (s *Site) end() time.Duration {
	return min(cmp.Or(s.Price.End, horizon), cmp.Or(s.Carbon.End, horizon), cmp.Or(s.PUE.End, horizon), cmp.Or(s.Solar.End, horizon))
}

// covers returns an error if a signal runs out before a time.
func (s *Site) covers(until time.Duration) error {
	for i, signal := range [...]*workload.Signal{&s.Price, &s.Carbon, &s.PUE, &s.Solar} {
		if key := [...]string{"price", "carbon", "pue", "solar"}[i]; signal.End > 0 && until > signal.End {
			return fault.Inputf("%s ends %s into the run, and the run goes on: give more of it, repeat it with %s.period, or keep its last value with %[3]s.hold: true",
				cmp.Or(signal.Source, key), signal.End, key)
		}
	}
	return nil
}

// bill holds a site's sums up to the last change of tariff or, if it has a supply of its
// own, of draw. It is settled at each change, so it is exact.
type bill struct {
	since, due                        time.Duration
	hostKWh                           float64
	facilityKWh, gridKWh, cost, grams float64
	reserves
}

// billUntil returns the bill brought up to a time, before which no event is pending.
func (s *site) billUntil(until time.Duration) bill {
	for b := s.bill; ; {
		price, priceEnds := s.Price.At(b.since)
		carbon, carbonEnds := s.Carbon.At(b.since)
		pue, pueEnds := s.PUE.At(b.since)
		solar, solarEnds := s.Solar.At(b.since)
		if b.due = min(priceEnds, carbonEnds, pueEnds, solarEnds); b.since == until {
			return b
		}
		end := min(b.due, until)
		hours := (end - b.since).Hours()
		var used, bought float64
		if b.since = end; s.selfSupplied() {
			kWh := float64(s.draw.watts() / 1000 * hours)
			b.hostKWh, used = b.hostKWh+kWh, kWh*max(pue, 1)
			bought = b.serve(&s.Battery, used, solar/1000*hours, hours, carbon)
		} else {
			var kWh float64
			for _, h := range s.hosts {
				kWh += h.meterAt(end).wattNanoseconds / wattNanosecondsPerKWh
			}
			used = (kWh - b.hostKWh) * max(pue, 1)
			b.hostKWh, bought = kWh, used
		}
		b.facilityKWh, b.gridKWh, b.cost, b.grams = b.facilityKWh+used, b.gridKWh+bought, b.cost+bought*price, b.grams+bought*carbon
	}
}
