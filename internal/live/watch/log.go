package watch

import (
	"context"
	"fmt"
	"log/slog"
	"math"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/plan"
)

// clocked dates a log by the cluster's clock.
type clocked struct {
	slog.Handler
	clock driver.Clock
}

func (c clocked) Handle(ctx context.Context, record slog.Record) error {
	record.Time = c.clock.Now()
	return c.Handler.Handle(ctx, record)
}

// logGrid writes a line for each site that has a price or carbon.
func (w *watcher) logGrid(g cluster.Grid, hosts []cluster.Host) {
	var firsts []int
	watts := map[string]float64{}
	for h := range hosts {
		site := hosts[h].Labels[cluster.SiteLabel]
		if _, seen := watts[site]; !seen {
			firsts = append(firsts, h)
		}
		watts[site] += g.Watts(h)
	}
	for _, h := range firsts {
		log, site := w.Log, hosts[h].Labels[cluster.SiteLabel]
		if site != "" {
			log = log.With("site", site)
		}
		price, _ := g.Rate(cluster.Price, h, g.Now())
		if carbon, _ := g.Rate(cluster.Carbon, h, g.Now()); math.Abs(price) > 0 || carbon > 0 {
			log.Info("grid", "watts", watts[site], "price", fmt.Sprint(price), "carbon", fmt.Sprint(carbon))
		}
	}
}

func (w *watcher) logPlan(r plan.Result) {
	s := r.Basis
	w.Log.Info("planned", "hosts", len(s.Hosts), "vms", len(s.VMs), "moves", len(r.Moves), "imbalance", r.ImbalanceBefore, "imbalance_after", r.ImbalanceAfter)
	if s.Grid != nil {
		w.logGrid(s.Grid, s.Hosts)
	}
	for _, host := range r.PowerOn {
		w.Log.Info("advice", "action", apply.PowerOn, "host", s.Hosts[host].ID)
	}
	for _, m := range r.Moves {
		w.Log.Info("advice", "action", apply.Move, "vm", s.VMs[m.VM].ID, "from", s.Hosts[m.From].ID, "host", s.Hosts[m.To].ID, "reason", m.Reason)
	}
	for _, host := range r.PowerOff {
		w.Log.Info("advice", "action", apply.PowerOff, "host", s.Hosts[host].ID)
	}
	for _, b := range r.Blocked {
		w.Log.Warn("blocked", "vm", s.VMs[b.VM].ID, "reason", b.Reason)
	}
	for _, text := range r.Unfinished {
		w.Log.Warn("unfinished", "reason", text)
	}
	if r.OutOfMoves {
		w.Log.Info("the budget of moves is spent")
	}
}

func (w *watcher) logStep(step apply.Step) {
	if step.Cause == "" {
		w.Log.Info("step", "step", step.String(), "status", step.Status)
	} else {
		w.Log.Warn("step", "step", step.String(), "status", step.Status, "cause", step.Cause)
	}
}
