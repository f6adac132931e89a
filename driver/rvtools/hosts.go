package rvtools

import (
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/table"
	"github.com/tonnage/tonnage/internal/units"
)

const (
	colCores = placeColumns + iota
	colSpeed
	colHostMemory
	colMaintenance
)

func (in *inventory) readHosts() error {
	r, err := in.book.Sheet("vHost", withPlace(true,
		table.Column{Name: "# Cores", Required: true}, table.Column{Name: "Speed", Required: true},
		memoryColumn("# Memory"), table.Column{Name: "in Maintenance Mode"})...)
	if err != nil {
		return err
	}
	if !r.Has(colCluster) {
		in.warn("%s has no column Cluster, so each VM is pinned to its host", r.Name())
	}
	taken := ids{}
	for r.Next() {
		in.addHost(r, taken)
	}
	if r.Err() == nil && len(in.hosts) == 0 {
		return fault.Inputf("%s", strings.Join(append([]string{r.Name() + " has no host that can be read"},
			in.s.Warnings[:min(len(in.s.Warnings), 3)]...), "\n"))
	}
	return r.Err()
}

func (in *inventory) addHost(r *table.Reader, taken ids) {
	at := placeOf(r)
	if at.host == "" {
		r.Fail(colHost, "the cell is empty")
	}
	host := cluster.Host{
		Size:        cluster.Resources{positive(r, colCores, units.Cores), positive(r, colHostMemory, mebibytes)},
		Speed:       positive(r, colSpeed, megahertz),
		Maintenance: flag(r, colMaintenance),
		KeepOn:      true,
		Labels:      labels("cluster", at.cluster, "datacenter", at.datacenter),
	}
	if in.faulty(r, "host %q is left out", at.host) {
		return
	}
	if in.findHost(at) != cluster.NoHost {
		in.warnAt(r, "host %q is listed again; this row is left out", at.host)
		return
	}
	if host.ID = taken.unique(at.host); host.ID != at.host {
		in.warnAt(r, "another vCenter has a host %q; this one is called %q", at.host, host.ID)
	}
	name := strings.ToLower(at.host)
	in.hostAt[name] = append(in.hostAt[name], len(in.hosts))
	in.hosts, in.s.Hosts = append(in.hosts, at), append(in.s.Hosts, host)
}

func (in *inventory) findHost(at place) int {
	for _, host := range in.hostAt[strings.ToLower(at.host)] {
		if agree(in.hosts[host].server, at.server) {
			return host
		}
	}
	return cluster.NoHost
}

// pool is the place within which VMs may move: a cluster, or a host that is in none.
func (p place) pool() place {
	if p.cluster != "" {
		p.host = ""
	}
	return place{strings.ToLower(p.server), strings.ToLower(p.datacenter), strings.ToLower(p.cluster), p.host}
}

// pin keeps each VM in its pool, with a rule for each pool that has VMs.
func (in *inventory) pin() {
	var rules []cluster.Rule
	ruleOf := map[place]int{}
	for host, at := range in.hosts {
		if _, ok := ruleOf[at.pool()]; !ok {
			name := "vSphere cluster " + at.cluster
			if at.cluster == "" {
				name = "host in no vSphere cluster"
			}
			ruleOf[at.pool()] = len(rules)
			rules = append(rules, cluster.Rule{Kind: cluster.Pin, Name: name})
		}
		rule := &rules[ruleOf[at.pool()]]
		rule.Hosts = append(rule.Hosts, host)
	}
	for vm, g := range in.vms {
		if g.peer != cluster.NoHost {
			rule := &rules[ruleOf[in.hosts[g.peer].pool()]]
			rule.VMs = append(rule.VMs, vm)
		}
	}
	in.s.Rules = slices.DeleteFunc(rules, func(rule cluster.Rule) bool { return len(rule.VMs) == 0 })
}
