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

func (t *Tariff) end() time.Duration {
	return min(cmp.Or(t.Price.End, horizon), cmp.Or(t.Carbon.End, horizon), cmp.Or(t.PUE.End, horizon))
}

// covers returns an error if a signal runs out before a time.
func (t *Tariff) covers(until time.Duration) error {
	for i, signal := range [...]*workload.Signal{&t.Price, &t.Carbon, &t.PUE} {
		if key := [...]string{"price", "carbon", "pue"}[i]; signal.End > 0 && until > signal.End {
			return fault.Inputf("%s ends %s into the run, and the run goes on: give more of it, repeat it with %s.period, or keep its last value with %[3]s.hold: true",
				cmp.Or(signal.Source, key), signal.End, key)
		}
	}
	return nil
}

// bill holds the sums up to the last change of tariff. The meters are read at each
// change, so the bill is exact.
type bill struct {
	since, due               time.Duration
	hostKWh                  float64
	facilityKWh, cost, grams float64
}

// billUntil returns a bill brought up to a time, before which no event is pending.
func (s *Simulation) billUntil(b bill, until time.Duration) bill {
	t := &s.config.Tariff
	for {
		price, priceEnds := t.Price.At(b.since)
		carbon, carbonEnds := t.Carbon.At(b.since)
		pue, pueEnds := t.PUE.At(b.since)
		if b.due = min(priceEnds, carbonEnds, pueEnds); b.since == until {
			return b
		}
		var kWh float64
		b.since = min(b.due, until)
		for i := range s.hosts {
			kWh += s.hosts[i].meterAt(b.since).wattNanoseconds / wattNanosecondsPerKWh
		}
		used := (kWh - b.hostKWh) * max(pue, 1)
		b.hostKWh, b.facilityKWh, b.cost, b.grams = kWh, b.facilityKWh+used, b.cost+used*price, b.grams+used*carbon
	}
}
