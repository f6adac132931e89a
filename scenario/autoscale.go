package scenario

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/sim"
)

const maxScaledCPU = yamlfile.Cores(100_000 * cluster.Core)

// most returns how many VMs of the type may run at once.
func (t *vmType) most() int {
	if t.MaxCount == nil {
		return t.count()
	}
	return *t.MaxCount
}

func (t *vmType) scales() bool { return t.MaxCount != nil || t.MaxCPU != 0 }

func (l *loader) checkScaling(t *vmType, path string, c *census) {
	l.require(!t.scales() || !l.followsUsage(t), path, "only VMs that run tasks can have max_count or max_cpu; beside usage, those are the types with a count")
	l.require(t.MaxCPU == 0 || t.MaxCPU >= *t.CPU && t.MaxCPU <= maxScaledCPU, path+".max_cpu", "it must be from cpu to 100000 cores")
	switch extra := t.most() - t.count(); {
	case t.most() < t.count():
		l.doc.Errorf(path+".max_count", "it cannot be below count")
	case extra > c.limit-c.total:
		l.doc.Errorf(path+".max_count", "this takes the scenario past the limit of %d %s", c.limit, c.list)
	default:
		c.total += extra
	}
}

func (l *loader) checkAutoscale() {
	a := l.file.Autoscale
	if a == nil {
		return
	}
	l.require(a.Target > 0, "autoscale.target", aboveZero)
	l.require(time.Duration(a.Cooldown) <= horizon, "autoscale.cooldown", "it must be at most 99 years")
	if !slices.ContainsFunc(l.file.VMs, func(t vmType) bool { return t.scales() }) {
		l.warn("autoscale", "it has no effect, because no VM type has a max_count or max_cpu")
	}
	l.scenario.config.Autoscale = sim.Autoscale{Target: float64(a.Target), Cooldown: time.Duration(a.Cooldown)}
}
