package consolidate

import (
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/plugin/script"
)

func (p *scripted) describeVMs() {
	at := func(vm int) *cluster.VM { return &p.snapshot.VMs[vm] }
	p.vmKind = script.NewKind("vm", script.Fields{
		"id":             func(vm int) script.Value { return script.Text(at(vm).ID) },
		"name":           func(vm int) script.Value { return script.Text(at(vm).Name) },
		"labels":         func(vm int) script.Value { return script.Labels(at(vm).Labels) },
		"speed":          func(vm int) script.Value { return script.Number(at(vm).CoreSpeed()) },
		"usage":          func(vm int) script.Value { return script.Number(p.vms[vm].share) },
		"demand":         func(vm int) script.Value { return script.Number(p.vms[vm].demand) },
		"movable":        func(vm int) script.Value { return script.Bool(p.ledger.Movable(vm)) },
		"history":        func(vm int) script.Value { return measuredShares(at(vm).History.CPU) },
		"memory_usage":   func(vm int) script.Value { return script.Number(newestShare(at(vm).History.Memory)) },
		"memory_history": func(vm int) script.Value { return measuredShares(at(vm).History.Memory) },
		"host": func(vm int) script.Value {
			if host := p.ledger.Destination(vm); host != cluster.NoHost {
				return p.hostKind.At(host)
			}
			return script.Value{}
		},
	}).Sized("", func(vm int) cluster.Resources { return at(vm).Size }).Needing(func(vm int) *cluster.Needs { return at(vm).Needs })
}

func measuredShares(history []float32) script.Value {
	shares := make([]float64, 0, len(history))
	for _, share := range history {
		if measured(share) {
			shares = append(shares, float64(share))
		}
	}
	return script.Numbers(shares)
}

func (p *scripted) describeHosts() {
	at := func(h int) *cluster.Host { return &p.snapshot.Hosts[h] }
	p.hostKind = script.Hosts(at, script.Fields{
		"capacity":        func(h int) script.Value { return script.Number(p.hosts[h].capacity) },
		"on":              func(h int) script.Value { return script.Bool(at(h).State.Awake() || len(p.hosts[h].vms) > 0) },
		"vms":             func(h int) script.Value { return p.vmKind.List(p.hosts[h].vms) },
		"usage":           func(h int) script.Value { return script.Number(p.hosts[h].demand / p.hosts[h].capacity) },
		"memory_promised": func(h int) script.Value { return script.Number(p.ledger.Allocated(h, cluster.Memory)) },
		"memory_usage":    p.memoryUsage,
	}).Roomy(at, func(h int) cluster.Room { return p.ledger.Room(h, at(h).CoreSpeed()) })
	p.hostKind.Supplied(func() cluster.Grid { return p.snapshot.Grid }, func(h int) int { return h })
	p.hostKind.Methods["fits"] = &script.Method{Of: p.vmKind, Call: func(h, vm int) script.Value { return script.Bool(p.fits(h, vm)) }}
	p.hostKind.Methods["usage_with"] = &script.Method{Of: p.vmKind, Call: p.usageWith}
}

func (p *scripted) memoryUsage(h int) script.Value {
	host := &p.snapshot.Hosts[h]
	used := float64(host.OwnMemory)
	for _, vm := range p.hosts[h].vms {
		used += p.snapshot.VMs[vm].MemoryDemand()
	}
	return script.Number(used / float64(max(host.Size[cluster.Memory], 1)))
}

func (p *scripted) usageWith(h, vm int) script.Value {
	demand := p.hosts[h].demand
	if p.ledger.Destination(vm) != h {
		demand += p.vms[vm].demand
	}
	return script.Number(demand / p.hosts[h].capacity)
}
