package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// PowerFigures is what a run with frequencies, caps or a supply of its own drew.
type PowerFigures struct {
	// PeakWatts is the most that the hosts drew together, and PeakRackWatts those of one rack, if racks have a cap.
	PeakWatts     float64 `json:"peak_watts"`
	PeakRackWatts float64 `json:"peak_rack_watts,omitempty"`
	// Throttled is the seconds in which a cap slowed some host.
	Throttled float64 `json:"throttled"`
}

// A circuit is some hosts whose draw is summed, and may have a limit.
type circuit struct {
	drives []*drive
	// free is what they would draw without any limit.
	limit, free, draw microwatts
	// fraction is the part of their speed that the limit leaves them, unless it is stale.
	fraction float64
	stale    bool
	// held counts the hosts that any limit slows.
	held int

	since, throttled time.Duration
	peak             microwatts
}

// account comes before any change of draw. One that lasts no time is no peak.
func (c *circuit) account(now time.Duration) {
	if now == c.since {
		return
	}
	if c.held > 0 {
		c.throttled += now - c.since
	}
	c.since, c.peak = now, max(c.peak, c.draw)
}

func (c circuit) figures(now time.Duration) PowerFigures {
	c.account(now)
	return PowerFigures{PeakWatts: c.peak.watts(), Throttled: c.throttled.Seconds()}
}

func (d *drive) rackFraction() float64 {
	if d.circuits[2] == nil {
		return 1
	}
	return d.circuits[2].fraction
}

// throttle finds the largest fraction that keeps the limit, by bisection from below.
func (c *circuit) throttle(afterRacks bool) {
	keeps := func(fraction float64) bool {
		var draw microwatts
		for _, d := range c.drives {
			if afterRacks {
				draw += d.drawAt(min(fraction, d.rackFraction()))
			} else {
				draw += d.drawAt(fraction)
			}
		}
		return draw <= c.limit
	}
	fraction := 1.0
	if c.stale = false; c.free > c.limit && !keeps(1) {
		fraction = 0
		for step := 0.5; step > 1e-9; step /= 2 {
			if keeps(fraction + step) {
				fraction += step
			}
		}
	}
	if fraction != c.fraction {
		c.fraction = fraction
		for _, d := range c.drives {
			d.mark()
		}
	}
}

// surplusHosts returns those that some cap has no watts for, if the hosts before them are at full load.
func (s *Simulation) surplusHosts() (surplus []int) {
	if s.regulator == nil {
		return nil
	}
	atRest := func(h *cluster.Host) microwatts {
		if h.KeepOn {
			return microwattsOf(h.Power.Watts(0))
		}
		return microwattsOf(h.Power.OffWatts)
	}
	draw := map[*circuit]microwatts{}
	for i := range s.hosts {
		for _, c := range s.hosts[i].drive.circuits {
			draw[c] += atRest(s.hosts[i].spec)
		}
	}
	for i := range s.hosts {
		h, circuits := s.hosts[i].spec, s.hosts[i].drive.circuits[:]
		more := microwattsOf(h.Power.Watts(1)+h.GPUWatts(float64(h.GPUs))) - atRest(h)
		if slices.ContainsFunc(circuits, func(c *circuit) bool { return c != nil && c.limit > 0 && draw[c]+more > c.limit }) {
			surplus = append(surplus, i)
		} else if !h.Maintenance {
			for _, c := range circuits {
				draw[c] += more
			}
		}
	}
	return surplus
}

func (s *Simulation) sumPower(now time.Duration) *PowerFigures {
	if s.regulator == nil {
		return nil
	}
	figures := s.regulator.fleet.figures(now)
	for _, rack := range s.regulator.racks {
		figures.PeakRackWatts = max(figures.PeakRackWatts, rack.figures(now).PeakWatts)
	}
	return &figures
}

func (c *Config) regulated() bool {
	return c.RackPowerCap > 0 || slices.ContainsFunc(c.sites(), func(s Site) bool { return s.PowerCap > 0 || s.selfSupplied() }) ||
		slices.ContainsFunc(c.Hosts, func(h cluster.Host) bool { return len(h.Power.Frequencies) > 0 })
}

func rackOf(h *cluster.Host) [2]string {
	return [2]string{h.Labels[cluster.SiteLabel], h.Labels[RackLabel]}
}

// unthrottledWatts returns the most that a host can draw with no CPU in use, which no cap can lower.
func unthrottledWatts(h *cluster.Host) float64 {
	p := &h.Power
	watts := max(p.OffWatts, p.Boot.Watts, p.Shutdown.Watts)
	for _, l := range levelsOf(p) {
		watts = max(watts, l.watts(0)+h.GPUWatts(float64(h.GPUs)))
	}
	return watts
}

// CheckPowerCap returns an error if some watts leave nothing for work on the hosts of a site, or on all if its name is empty.
func (c *Config) CheckPowerCap(site string, watts float64) error {
	var least float64
	for i := 0; i < len(c.Hosts) && watts != 0; i++ {
		if h := &c.Hosts[i]; site == "" || h.Labels[cluster.SiteLabel] == site {
			least += unthrottledWatts(h)
		}
	}
	return checkCap(watts, least, "the hosts")
}

// CheckRackPowerCap does the same for each rack.
func (c *Config) CheckRackPowerCap() error {
	racks := map[[2]string]float64{}
	var fullest [2]string
	for i := 0; i < len(c.Hosts) && c.RackPowerCap != 0; i++ {
		rack := rackOf(&c.Hosts[i])
		if rack[1] == "" {
			return fmt.Errorf("host %q has no label %s, so no rack's cap can cover it", c.Hosts[i].ID, RackLabel)
		}
		if racks[rack] += unthrottledWatts(&c.Hosts[i]); racks[rack] > racks[fullest] {
			fullest = rack
		}
	}
	return checkCap(c.RackPowerCap, racks[fullest], fmt.Sprintf("the hosts of the rack %q", fullest[1]))
}

func checkCap(watts, least float64, who string) error {
	if !(watts >= 0 && watts <= 1e12) {
		return errors.New("a power cap must be from 0 to 1e12 W")
	} else if watts > 0 && watts <= least {
		return fmt.Errorf("a cap of %.7g W must be above the %.7g W that %s can draw while idle or booting, which throttling cannot lower", watts, least, who)
	}
	return nil
}
