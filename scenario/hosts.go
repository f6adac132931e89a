package scenario

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

func (l *loader) checkHosts() {
	hosts, wanted := newCensus("hosts", maxHosts), false
	for i := range l.file.Hosts {
		h := &l.file.Hosts[i]
		path := l.checkMachine(&h.machine, i, hosts)
		l.checkPower(h.Power, path)
		wanted = wanted || h.count() != 0
	}
	l.require(wanted, "hosts", "a scenario needs at least one host")
}

func (l *loader) checkPower(p *power, host string) {
	switch path := host + ".power"; {
	case p == nil:
		l.warn(host, "these hosts have no power curve, so they draw nothing while on")
	case p.Curve != nil:
		l.require(p.Idle == nil && p.Full == nil, path, "give either a curve, or idle and full")
		l.require(len(p.Curve) >= 2, path, "a curve needs the watts at no load and at full load, at least")
	default:
		l.require(p.Idle != nil && p.Full != nil, path, "give both idle and full, or a list of watts")
	}
}

func (l *loader) hosts() []cluster.Host {
	var hosts []cluster.Host
	for _, h := range l.file.Hosts {
		host := cluster.Host{Size: h.size(), Speed: h.Speed, Power: h.power()}
		for i := range h.count() {
			host.ID = h.id(i)
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func (h *hostType) power() cluster.Power {
	p := cluster.Power{Curve: h.Power.curve(), OffWatts: float64(h.OffWatts)}
	p.Boot, p.Shutdown = h.Boot.orIdle(p.Watts(0)), h.Shutdown.orIdle(p.Watts(0))
	return p
}

func (p *power) curve() []float64 {
	if p == nil {
		return nil
	}
	if p.Curve == nil {
		return []float64{float64(*p.Idle), float64(*p.Full)}
	}
	curve := make([]float64, len(p.Curve))
	for i, watts := range p.Curve {
		curve[i] = float64(watts)
	}
	return curve
}

// orIdle returns the transition, which draws idle watts unless it states its own.
func (t transition) orIdle(idle float64) cluster.Transition {
	out := cluster.Transition{Time: time.Duration(t.Time)}
	if t.Time > 0 {
		out.Watts = idle
	}
	assign(&out.Watts, t.Watts)
	return out
}
