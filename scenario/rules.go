package scenario

import (
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/sim"
)

// addRules resolves the file's rules, in which a type's name stands for all its machines.
func (l *loader) addRules(config *sim.Config) {
	if len(l.file.Rules) == 0 || l.doc.Err() != nil {
		return
	}
	fleet := cluster.Snapshot{Hosts: config.Hosts, VMs: make([]cluster.VM, len(config.VMs)), Overcommit: config.Overcommit}
	for i := range config.VMs {
		vm := &config.VMs[i]
		fleet.VMs[i] = cluster.VM{ID: vm.ID, Host: cluster.NoHost, Size: vm.Size, Speed: vm.Speed, Labels: vm.Labels}
	}
	// Until admission, each request stands in for its VM.
	for i := range l.work.requests {
		r := &l.work.requests[i]
		fleet.VMs = append(fleet.VMs, cluster.VM{ID: bookedID(r), Host: cluster.NoHost, Size: r.Size, Labels: r.Labels})
	}
	hostsOf := make(map[string][]string)
	for i := range l.file.Hosts {
		hostsOf[l.file.Hosts[i].Name] = l.file.Hosts[i].ids(l.file.Hosts[i].count())
	}
	hosts, vms := form.Hosts(l.doc, &fleet), form.VMs(l.doc, &fleet)
	hosts.Groups, vms.Groups = hostsOf, l.vmsByType(config.VMs)
	form.AddRules("rules", l.file.Rules, &fleet, hosts, vms)
	config.Rules, config.Spares = fleet.Rules, fleet.Spares
	for i := range config.VMs {
		config.VMs[i].Fixed = fleet.VMs[i].Fixed
	}
	l.standIns = fleet.VMs[len(config.VMs):]
}

// withBookedVMs puts, in the place of the stand-ins that begin at first, the VMs that their requests became, or none for -1.
func withBookedVMs(rules []cluster.Rule, first int, became []int) (kept []cluster.Rule) {
	for _, rule := range rules {
		var members []int
		for _, vm := range rule.VMs {
			if vm < first {
				members = append(members, vm)
			} else if became[vm-first] >= 0 {
				members = append(members, became[vm-first])
			}
		}
		if len(members) > 0 || len(rule.VMs) == 0 {
			rule.VMs = members
			kept = append(kept, rule)
		}
	}
	return kept
}

func (m *kind) ids(count int) []string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = m.id(i)
	}
	return ids
}

// vmsByType returns the ids of each type's VMs, those of the series that it sizes included.
func (l *loader) vmsByType(vms []sim.VM) map[string][]string {
	ids := make(map[string][]string)
	var sizing []string
	for i := range l.file.VMs {
		if t := &l.file.VMs[i]; l.followsUsage(t) {
			ids[t.Name], sizing = nil, append(sizing, t.Name)
		} else {
			ids[t.Name] = t.ids(t.most())
			vms = vms[t.most():]
		}
	}
	for i := 0; i < len(vms) && len(sizing) > 0; i++ {
		name := sizing[l.work.types[i]]
		ids[name] = append(ids[name], vms[i].ID)
	}
	return ids
}
