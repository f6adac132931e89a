package consolidate

import (
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/shift"
)

const (
	// stayRange is how long VMs are expected to stay at a site.
	stayRange = 4 * time.Hour
	// leastWeight keeps a site that is free, or that pays, worth packing.
	leastWeight = 0.02
)

// weighBySite scales each host's watts by what they will cost there, against the dearest site.
func (p *packer) weighBySite() {
	grid, of := p.snapshot.Grid, cluster.Carbon
	if p.by == "energy" || grid == nil {
		return
	} else if p.by == "cost" {
		of = cluster.Price
	}
	costs, dearest, now := map[string]float64{}, 0.0, grid.Now()
	for i := range p.bins {
		site := p.bins[i].host.Labels[cluster.SiteLabel]
		if _, known := costs[site]; !known {
			rate := shift.NewCurve(now, now+stayRange, func(at time.Duration) (float64, time.Duration) { return grid.Rate(of, i, at) })
			if costs[site] = grid.PUE(i) * rate.Sum(now, now+stayRange); math.IsNaN(costs[site]) {
				return // A site whose rate is not known must not look free.
			}
			dearest = max(dearest, costs[site])
		}
	}
	for i := 0; i < len(p.bins) && dearest > 0; i++ {
		b := &p.bins[i]
		weight := max(costs[b.host.Labels[cluster.SiteLabel]]/dearest, leastWeight)
		b.power, b.beside = &cluster.Power{Curve: slices.Clone(b.power.Curve)}, weight*b.beside
		for point := range b.power.Curve {
			b.power.Curve[point] *= weight
		}
	}
}
