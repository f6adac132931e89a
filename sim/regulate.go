package sim

import (
	"math"

	"github.com/tonnage/tonnage/cluster"
)

// microwatts keep running sums free of drift.
type microwatts int64

func microwattsOf(watts float64) microwatts { return microwatts(math.Round(watts * 1e6)) }

func (m microwatts) watts() float64 { return float64(m) / 1e6 }

// regulator follows the draw of every host, in a run with frequencies, caps or a supply of its own.
type regulator struct {
	fleet circuit
	racks []*circuit
	// changed holds the hosts whose state or load the current event may have changed.
	changed []*drive
}

// A drive is how fast a host runs, and what it draws.
type drive struct {
	*host
	regulator *regulator
	site      *site
	// circuits holds the fleet's, the site's and the rack's. The last is nil unless racks have a cap.
	circuits [3]*circuit
	marked   bool

	levels []level
	level  int
	// demands is kept only if the speed can vary.
	varies  bool
	demands []demand
	// fraction is the part of the level's speed that the caps leave it, and free what it would draw without them.
	fraction   float64
	free, draw microwatts
}

// demand is the CPU that a VM wants at full speed, over some vCPUs.
type demand struct{ cpu, spread int64 }

func (s *Simulation) buildRegulator() {
	if !s.config.regulated() {
		return
	}
	r := &regulator{fleet: circuit{fraction: 1}}
	s.regulator = r
	racks := map[[2]string]*circuit{}
	for i := range s.hosts {
		h := &s.hosts[i]
		levels := levelsOf(&h.spec.Power)
		d := &drive{host: h, regulator: r, site: h.site, levels: levels, level: len(levels) - 1, fraction: 1}
		if rack := rackOf(h.spec); s.config.RackPowerCap > 0 {
			if racks[rack] == nil {
				racks[rack] = &circuit{limit: microwattsOf(s.config.RackPowerCap), fraction: 1}
				r.racks = append(r.racks, racks[rack])
			}
			d.circuits[2], racks[rack].drives = racks[rack], append(racks[rack].drives, d)
		}
		d.circuits[0], d.circuits[1], h.site.drives = &r.fleet, &h.site.circuit, append(h.site.drives, d)
		h.drive, d.varies = d, len(levels) > 1 || h.site.limit > 0 || d.circuits[2] != nil
		d.mark()
	}
}

func (d *drive) mark() {
	if !d.marked {
		d.marked, d.regulator.changed = true, append(d.regulator.changed, d)
	}
}

// regulate sets the speed of the hosts that an event changed, and of those that share a cap with them.
// It comes once the VMs have said what they want, and before the hosts are divided.
func (s *Simulation) regulate() {
	r := s.regulator
	for _, d := range r.changed {
		s.measureDemand(d)
	}
	// A site's cap acts on what those of its racks leave.
	for _, tier := range [...]int{2, 1} {
		for _, d := range r.changed {
			if c := d.circuits[tier]; c != nil && c.stale {
				c.throttle(tier == 1)
			}
		}
	}
	for _, d := range r.changed {
		s.setSpeed(d)
		d.marked = false
	}
	r.changed = r.changed[:0]
}

func (s *Simulation) measureDemand(d *drive) {
	if d.varies {
		var all, busiest float64
		d.demands = d.demands[:0]
		for _, v := range d.vms {
			if _, cpu := s.cpuAtFullSpeed(v); cpu > 0 {
				d.demands = append(d.demands, demand{cpu, v.spread()})
				all, busiest = all+float64(cpu), max(busiest, float64(cpu)/(float64(v.spread())*d.speed))
			}
		}
		d.level = govern(d.spec.Power.Governor, d.levels, d.level, max(all/float64(d.capacity[cluster.CPU]), busiest))
	}
	free := d.drawAt(1)
	for _, c := range d.circuits[1:] {
		if c != nil {
			c.free, c.stale = c.free+free-d.free, c.limit > 0
		}
	}
	d.free = free
}

// cpuAt returns the host's CPU at a speed of its cores.
func (d *drive) cpuAt(speed float64) int64 {
	return cluster.Instructions(d.spec.Size[cluster.CPU], speed)
}

// drawAt returns the host's draw at a fraction of its level's speed. It idles for the rest of the time.
func (d *drive) drawAt(fraction float64) microwatts {
	if d.state != cluster.On {
		return microwattsOf(d.watts(0))
	}
	l, wanted := &d.levels[d.level], d.wanted[cluster.CPU]
	speed := d.speed * l.share * fraction
	if d.varies {
		wanted = 0
		for _, vm := range d.demands {
			wanted += min(vm.cpu, cluster.Instructions(vm.spread, speed))
		}
	}
	load := float64(min(wanted, d.cpuAt(speed))) / float64(max(d.cpuAt(d.speed*l.share), 1))
	return microwattsOf(l.watts(load) + d.spec.GPUWatts(float64(d.gpus)/float64(cluster.Whole)))
}

func (s *Simulation) setSpeed(d *drive) {
	h, l, now := d.host, &d.levels[d.level], s.kernel.Now()
	fraction, draw := min(d.site.fraction, d.rackFraction()), d.free
	if fraction < 1 {
		draw = d.drawAt(fraction)
	}
	if draw != d.draw && d.site.selfSupplied() {
		d.site.bill = d.site.billUntil(now)
	}
	for _, c := range d.circuits {
		if c != nil {
			c.account(now)
			c.draw, c.held = c.draw+draw-d.draw, c.held+countIf(fraction < 1)-countIf(d.fraction < 1)
		}
	}
	d.fraction, d.draw = fraction, draw
	speed, full := h.speed*l.share*fraction, max(d.cpuAt(h.speed*l.share), 1)
	if speed == h.coreSpeed && full == h.full {
		return
	}
	h.account(now)
	h.coreSpeed, h.full, h.supply[cluster.CPU], h.curve, h.exact = speed, full, d.cpuAt(speed), l.power.Curve, l.power.Exact
	for _, v := range h.vms {
		s.touch(v)
		s.wantCPU(v)
	}
	h.squeezed[cluster.CPU] = true
	s.contend(h)
}

func countIf(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
