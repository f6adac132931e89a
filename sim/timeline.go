package sim

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

const maxPeriods = 2000

// timeline holds readings of the fleet's meters at even steps. When there are too
// many it drops every other one, so a run of any length keeps a bounded number.
type timeline struct {
	step     time.Duration
	readings []reading
}

// reading holds the fleet's sums from time 0.
type reading struct {
	at                  time.Duration
	joules, hostSeconds float64
	cpu                 Balance
}

// recordPeriods takes the readings that are due before the next event.
func (s *Simulation) recordPeriods(until time.Duration) {
	t := &s.timeline
	for until/t.step >= maxPeriods {
		kept := t.readings[:0]
		for i := 1; i < len(t.readings); i += 2 {
			kept = append(kept, t.readings[i])
		}
		t.readings, t.step = kept, 2*t.step
	}
	for at := time.Duration(len(t.readings)+1) * t.step; at <= until; at += t.step {
		t.readings = append(t.readings, s.read(at))
	}
}

func (s *Simulation) read(at time.Duration) reading {
	r := reading{at: at}
	for i := range s.hosts {
		m := s.hosts[i].meterAt(at)
		r.joules += m.wattNanoseconds / 1e9
		r.hostSeconds += m.powered.Seconds()
	}
	for i := range s.vms {
		r.cpu.add(s.vms[i].balance(cluster.CPU, at))
	}
	return r
}

func (s *Simulation) periods() []Period {
	var periods []Period
	var last reading
	add := func(r reading) {
		seconds := (r.at - last.at).Seconds()
		if seconds == 0 {
			return
		}
		periods = append(periods, Period{
			Start: last.at, End: r.at,
			Watts: (r.joules - last.joules) / seconds, HostsOn: (r.hostSeconds - last.hostSeconds) / seconds,
			AskedMIPS: (r.cpu.Asked - last.cpu.Asked) / seconds, GrantedMIPS: (r.cpu.Granted - last.cpu.Granted) / seconds,
		})
		last = r
	}
	for _, r := range s.timeline.readings {
		add(r)
	}
	add(s.read(s.Now()))
	return periods
}
