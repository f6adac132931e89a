package sim

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// hostKind is a run of equal hosts.
type hostKind struct {
	*cluster.Host
	count  float64
	levels []level
}

// floorKWh returns the energy of the run's mean demand packed without waste on the
// most efficient hosts, which may be on for any fraction of the time, and enough
// of them to hold what is allocated. No placement that serves all demand uses less.
func (s *Simulation) floorKWh(now time.Duration) float64 {
	if now == 0 {
		return 0
	}
	var mips float64
	allocatedMIPS, allocatedBytes := s.jobs.allocatedBefore(now)
	for i := range s.vms {
		v := &s.vms[i]
		if v.life == unborn || v.refusal != "" {
			continue
		}
		// A task that is held back asks for its work twice.
		if cpu := v.balance(cluster.CPU, now); v.spec.Usage != nil {
			mips += cpu.Asked / now.Seconds()
		} else {
			mips += cpu.Granted / now.Seconds()
		}
		lived := float64(v.lifetime(now)) / float64(now)
		allocatedMIPS += lived * float64(v.cores) / float64(cluster.Core) * v.speed
		allocatedBytes += lived * float64(v.spec.Size[cluster.Memory])
	}
	kinds, ratio := hostKinds(s.config.Hosts), s.config.Overcommit
	watts := max(
		leastWatts(kinds, mips, allocatedMIPS/cmp.Or(ratio.CPU, 1), (*cluster.Host).MIPS),
		leastWatts(kinds, mips, allocatedBytes/cmp.Or(ratio.Memory, 1), func(h *cluster.Host) float64 { return float64(h.Size[cluster.Memory]) }),
	)
	return watts * float64(now) / wattNanosecondsPerKWh
}

func hostKinds(hosts []cluster.Host) (kinds []hostKind) {
	for i := range hosts {
		h := &hosts[i]
		if n := len(kinds) - 1; n < 0 || kinds[n].Size != h.Size || kinds[n].Speed != h.Speed ||
			kinds[n].Power.OffWatts != h.Power.OffWatts || !slices.Equal(kinds[n].Power.Curve, h.Power.Curve) || !sameFrequencies(&kinds[n].Power, &h.Power) {
			kinds = append(kinds, hostKind{Host: h, levels: levelsOf(&h.Power)})
		}
		kinds[len(kinds)-1].count++
	}
	return kinds
}

// leastWatts bounds the fleet's draw from below, when it must serve some MIPS and
// keep hosts on whose room adds up to a need. It is the dual of that linear
// programme: at any price of a MIPS and of room, each host does what pays it best.
func leastWatts(kinds []hostKind, mips, need float64, room func(*cluster.Host) float64) float64 {
	var capacity, dearestMIPS, dearestRoom float64
	for _, k := range kinds {
		capacity += k.count * k.MIPS()
		if curve := k.Power.Curve; len(curve) > 0 {
			dearestMIPS = max(dearestMIPS, slices.Max(curve)*float64(len(curve))/k.MIPS())
			dearestRoom = max(dearestRoom, slices.Max(curve)/max(room(k.Host), 1))
		}
	}
	net := make([]float64, len(kinds))
	return peak(dearestMIPS, func(mipsPrice float64) float64 {
		for i, k := range kinds {
			net[i] = math.Inf(1)
			for j := range k.levels {
				l := &k.levels[j]
				steps := max(len(l.power.Curve)-1, 1)
				for step := range steps + 1 {
					load := float64(step) / float64(steps)
					net[i] = min(net[i], l.power.Watts(load)-mipsPrice*load*l.share*k.MIPS())
				}
			}
		}
		return peak(dearestRoom, func(roomPrice float64) float64 {
			watts := mipsPrice*min(mips, capacity) + roomPrice*need
			for i, k := range kinds {
				watts += k.count * min(k.Power.OffWatts, net[i]-roomPrice*room(k.Host))
			}
			return watts
		})
	})
}

// peak returns the maximum of a concave function between 0 and high, by golden section.
func peak(high float64, f func(float64) float64) float64 {
	far, best := high, high/math.Phi
	near, most := 0.0, f(best)
	for range 48 {
		probe := best + (near-best)*(2-math.Phi)
		if value := f(probe); value > most {
			far, best, most = best, probe, value
		} else {
			near, far = far, probe
		}
	}
	return max(most, f(0))
}
