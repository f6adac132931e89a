package consolidate

import (
	"go.starlark.net/starlark"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/plugin/script"
)

func (p *scripted) describeVMs() {
	p.vmKind = (&script.Kind{Name: "vm", Fields: script.Fields{
		"id":      func(vm int) starlark.Value { return starlark.String(p.snapshot.VMs[vm].ID) },
		"speed":   func(vm int) starlark.Value { return starlark.Float(p.snapshot.VMs[vm].CoreSpeed()) },
		"usage":   func(vm int) starlark.Value { return starlark.Float(p.vms[vm].share) },
		"demand":  func(vm int) starlark.Value { return starlark.Float(p.vms[vm].demand) },
		"movable": func(vm int) starlark.Value { return starlark.Bool(p.ledger.Movable(vm)) },
		"history": func(vm int) starlark.Value { return measuredShares(p.snapshot.VMs[vm].History.CPU) },
		"host": func(vm int) starlark.Value {
			if target := p.ledger.Target(vm); target != cluster.NoHost {
				return p.hostKind.At(target)
			}
			return p.hostKind.At(p.ledger.Host(vm))
		},
	}}).Sized("", func(vm int) cluster.Resources { return p.snapshot.VMs[vm].Size })
}

func measuredShares(history []float32) starlark.Value {
	shares := make([]starlark.Value, 0, len(history))
	for _, share := range history {
		if measured(share) {
			shares = append(shares, starlark.Float(share))
		}
	}
	return starlark.NewList(shares)
}

func (p *scripted) describeHosts() {
	p.hostKind = (&script.Kind{Name: "host", Fields: script.Fields{
		"id":         func(h int) starlark.Value { return starlark.String(p.snapshot.Hosts[h].ID) },
		"speed":      func(h int) starlark.Value { return starlark.Float(p.hosts[h].coreSpeed) },
		"site":       func(h int) starlark.Value { return starlark.String(p.snapshot.Hosts[h].Labels[cluster.SiteLabel]) },
		"capacity":   func(h int) starlark.Value { return starlark.Float(p.hosts[h].capacity) },
		"idle_watts": func(h int) starlark.Value { return starlark.Float(p.snapshot.Hosts[h].Power.Watts(0)) },
		"full_watts": func(h int) starlark.Value { return starlark.Float(p.snapshot.Hosts[h].Power.Watts(1)) },
		"on": func(h int) starlark.Value {
			return starlark.Bool(p.snapshot.Hosts[h].State.Awake() || len(p.hosts[h].vms) > 0)
		},
		"vms":             func(h int) starlark.Value { return p.vmKind.List(p.hosts[h].vms) },
		"usage":           func(h int) starlark.Value { return starlark.Float(p.hosts[h].demand / p.hosts[h].capacity) },
		"memory_promised": func(h int) starlark.Value { return starlark.Float(p.ledger.Allocated(h, cluster.Memory)) },
		"fits":            p.vmKind.Method("fits", func(h, vm int) starlark.Value { return starlark.Bool(p.fits(h, vm)) }),
		"usage_with":      p.vmKind.Method("usage_with", p.usageWith),
	}}).Sized("", func(h int) cluster.Resources { return p.snapshot.Hosts[h].Size })
	p.hostKind.Supplied(func() cluster.Grid { return p.snapshot.Grid }, func(h int) int { return h })
}

func (p *scripted) usageWith(h, vm int) starlark.Value {
	demand := p.hosts[h].demand
	if target := p.ledger.Target(vm); target != h && (target != cluster.NoHost || p.ledger.Host(vm) != h) {
		demand += p.vms[vm].demand
	}
	return starlark.Float(demand / p.hosts[h].capacity)
}
