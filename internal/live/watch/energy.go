package watch

import (
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/state"
)

// meter estimates energy from the hosts' power curves, from one round to the next.
type meter struct {
	state.Energy
	// last is the time of the round before, or 0, and hourly what an hour would have used then.
	last   time.Duration
	hourly state.Tally
}

// account adds the time since the last round. What is saved is the idle draw of the hosts that
// tonnage put to sleep, for as long as they have been off.
func (w *watcher) account(s *cluster.Snapshot) error {
	memory, err := w.folder.Memory()
	if err != nil {
		return err
	}
	if w.Monitor.paused.Set(0); memory.Pause != nil {
		w.Monitor.paused.Set(1)
	}
	m, demand := &w.meter, make([]float64, len(s.Hosts))
	for i := range s.VMs {
		if vm := &s.VMs[i]; vm.Host != cluster.NoHost {
			demand[vm.Host] += vm.Demand()
		}
	}
	p := state.Period{Start: time.Unix(0, int64(m.last)).UTC(), Hours: (s.Time - m.last).Hours()}
	var hourly state.Tally
	for i := range s.Hosts {
		switch h := &s.Hosts[i]; {
		case h.State.Awake() && h.MIPS() > 0:
			hourly.Add(tally(s, i, h.Power.Watts(demand[i]/h.MIPS())))
		case h.State == cluster.Off:
			hourly.Add(tally(s, i, h.Power.OffWatts))
			if sleeper, ours := memory.Asleep[h.ID]; ours {
				off := s.Time - max(m.last, time.Duration(sleeper.Since.UnixNano())+h.Power.Shutdown.Time)
				p.Saved.Add(tally(s, i, max(h.Power.Watts(0)-h.Power.OffWatts, 0)*max(off.Hours(), 0)))
			}
		}
	}
	before, counts := m.hourly, m.last > 0 && p.Hours > 0 && hourly.KWh > 0
	if m.last, m.hourly = s.Time, hourly; !counts {
		return nil
	}
	before.Add(hourly)
	p.Used = state.Tally{KWh: before.KWh * p.Hours / 2, Cost: before.Cost * p.Hours / 2, CarbonKg: before.CarbonKg * p.Hours / 2}
	m.Add(p)
	return w.folder.KeepEnergy(m.Energy)
}

// tally prices some of a host's watt-hours at its site's present rates. One that is not known counts as 0.
func tally(s *cluster.Snapshot, host int, wattHours float64) state.Tally {
	t := state.Tally{KWh: wattHours / 1000}
	if s.Grid == nil {
		return t
	}
	rate := func(of cluster.Tariff) float64 {
		if value, _ := s.Grid.Rate(of, host, s.Grid.Now()); !math.IsNaN(value) {
			return value
		}
		return 0
	}
	t.KWh *= s.Grid.PUE(host)
	t.Cost, t.CarbonKg = t.KWh*rate(cluster.Price), t.KWh*rate(cluster.Carbon)/1000
	return t
}
