package sim

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/shift"
	"github.com/tonnage/tonnage/workload"
)

// grid is the [cluster.Grid] that the run's policies see.
type grid struct {
	s         *Simulation
	forecasts map[*workload.Signal]*shift.Forecast
	// stays holds those of each job, under a goal that shifts them.
	stays [][]stay
}

// siteOf returns a number from 0 that the hosts of one site share.
func (s *Simulation) siteOf(host int) int { return s.hosts[host].site.index }

func (s *Simulation) tariffOf(host int) *Tariff { return &s.hosts[host].site.Tariff }

func (t *Tariff) signal(of cluster.Tariff) *workload.Signal {
	if of == cluster.Price {
		return &t.Price
	}
	return &t.Carbon
}

func (g *grid) Rate(of cluster.Tariff, host int, at time.Duration) (float64, time.Duration) {
	signal := g.s.tariffOf(host).signal(of)
	if g.forecasts[signal] == nil {
		g.forecasts[signal] = shift.NewForecast(signal, g.s.config.Seed<<16+uint64(2*g.s.siteOf(host))+uint64(of))
	}
	return g.forecasts[signal].At(g.s.kernel.Now(), at)
}

func (g *grid) Now() time.Duration { return g.s.kernel.Now() }

func (g *grid) PUE(host int) float64 {
	pue, _ := g.s.tariffOf(host).PUE.At(g.s.kernel.Now())
	return max(pue, 1)
}

func (g *grid) Watts(host int) float64 {
	hosts, watts := g.s.hosts, 0.0
	if host != cluster.NoHost {
		hosts = hosts[host : host+1]
	}
	for i := range hosts {
		nanosecond := hostMeter{since: -1}
		hosts[i].integrate(&nanosecond, 0)
		watts += nanosecond.wattNanoseconds
	}
	return watts
}

// Grid returns what a policy may know of the run's electricity.
func (s *Simulation) Grid() cluster.Grid { return &s.grid }
