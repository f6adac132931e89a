package sim

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

const maxPeriods, maxHeatPeriods = 2000, 200

// logbook holds readings at even steps. When there are too many it drops every
// other one, so a run of any length keeps a bounded number.
type logbook[T any] struct {
	step     time.Duration
	readings []T
}

// keep takes the readings that are due up to a time.
func (l *logbook[T]) keep(until, most time.Duration, read func(at time.Duration) T) {
	for until/l.step >= most {
		kept := l.readings[:0]
		for i := 1; i < len(l.readings); i += 2 {
			kept = append(kept, l.readings[i])
		}
		l.readings, l.step = kept, 2*l.step
	}
	for at := time.Duration(len(l.readings)+1) * l.step; at <= until; at += l.step {
		l.readings = append(l.readings, read(at))
	}
}

// heat holds readings of each host.
type heat struct{ logbook[[]hostReading] }

type hostReading struct {
	powered time.Duration
	load    float64
}

func (h *heat) ends(now time.Duration) (ends []time.Duration) {
	for i := range h.readings {
		ends = append(ends, time.Duration(i+1)*h.step)
	}
	if now > time.Duration(len(ends))*h.step {
		ends = append(ends, now)
	}
	return ends
}

func (h *heat) loads(host int, final hostMeter, now time.Duration) (loads []float32) {
	var last hostReading
	var start time.Duration
	for i, end := range h.ends(now) {
		r, load := hostReading{final.powered, final.loadNanoseconds}, float32(-1)
		if i < len(h.readings) {
			r = h.readings[i][host]
		}
		if on := r.powered - last.powered; 2*on >= end-start {
			load = float32((r.load - last.load) / float64(on))
		}
		loads, last, start = append(loads, load), r, end
	}
	return loads
}

// reading holds the fleet's sums from time 0.
type reading struct {
	at                  time.Duration
	joules, hostSeconds float64
	cpu                 Balance
}

// recordPeriods takes the readings that are due before the next event.
func (s *Simulation) recordPeriods(until time.Duration) {
	s.timeline.keep(until, maxPeriods, s.read)
	s.heat.keep(until, maxHeatPeriods, s.readHosts)
}

func (s *Simulation) readHosts(at time.Duration) []hostReading {
	readings := make([]hostReading, len(s.hosts))
	for i := range s.hosts {
		m := s.hosts[i].meterAt(at)
		readings[i] = hostReading{m.powered, m.loadNanoseconds}
	}
	return readings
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
