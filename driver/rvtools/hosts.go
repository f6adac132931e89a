package rvtools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver/internal/vmotion"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/input/units"
)

const (
	colCores = placeColumns + iota
	colSpeed
	colHostMemory
	colMaintenance
	colQuarantine
	colThreads
	colCPUUsed
	colMemoryUsed
	colRunning
	colAllVMs
	colModel
	colVMotion
	colEVC
	colMaxEVC
)

// hostFacts is what vHost says of a host beyond the snapshot.
type hostFacts struct {
	// cpu and memory are the shares in use, and running is how many VMs are on. Each may be nil.
	cpu, memory, running *float64
	vmotion.Host
}

// optional reads a cell that a host can do without.
func (in *inventory) optional(r *table.Reader, col int, parse func(string) (float64, error)) *float64 {
	if r.Empty(col) {
		return nil
	}
	if value := table.Parse(r, col, parse); !in.faulty(r, "this cell is not used") {
		return &value
	}
	return nil
}

func (in *inventory) factsOf(r *table.Reader, host *cluster.Host) hostFacts {
	facts := hostFacts{
		cpu: in.optional(r, colCPUUsed, percent), memory: in.optional(r, colMemoryUsed, percent),
		Host: vmotion.Host{Model: r.Text(colModel), EVC: cmp.Or(r.Text(colEVC), r.Text(colMaxEVC))},
	}
	// Only beside the total is the other count sure to be of VMs that are on.
	if r.Has(colAllVMs) {
		facts.running = in.optional(r, colRunning, units.Number)
	}
	if flag(r, colThreads) {
		host.Threads = 2 * int(host.Size[cluster.CPU]/cluster.Core)
	}
	facts.Disabled = !r.Empty(colVMotion) && !flag(r, colVMotion)
	in.faulty(r, "it counts as False")
	return facts
}

func (in *inventory) readHosts() error {
	r, err := in.sheet("vHost", withPlace(true,
		table.Column{Name: "# Cores", Required: true}, table.Column{Name: "Speed", Required: true},
		memoryColumn("# Memory"), table.Column{Name: "in Maintenance Mode"}, table.Column{Name: "in Quarantine Mode"},
		table.Column{Name: "HT Active"}, table.Column{Name: "CPU usage %"}, table.Column{Name: "Memory usage %"},
		table.Column{Name: "# VMs"}, table.Column{Name: "# VMs total"}, table.Column{Name: "CPU Model"},
		table.Column{Name: "VMotion support"}, table.Column{Name: "Current EVC"}, table.Column{Name: "Max EVC"})...)
	if err != nil {
		return err
	}
	if !r.Has(colCluster) {
		in.warn("%s has no column Cluster, so each VM is pinned to its host", r.Name())
	}
	for r.Next() {
		in.addHost(r)
	}
	if r.Err() == nil && len(in.hosts) == 0 {
		return fault.Inputf("%s", strings.Join(append([]string{r.Name() + " has no host that can be read"},
			in.s.Warnings[:min(len(in.s.Warnings), 3)]...), "\n"))
	}
	return r.Err()
}

func (in *inventory) addHost(r *table.Reader) {
	at := placeOf(r)
	if at.host == "" {
		r.Fail(colHost, "the cell is empty")
	}
	host := cluster.Host{
		Size:        cluster.Resources{positive(r, colCores, units.Cores), positive(r, colHostMemory, mebibytes)},
		Speed:       positive(r, colSpeed, megahertz),
		Maintenance: flag(r, colMaintenance),
		Cordoned:    flag(r, colQuarantine),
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
	if host.ID = in.hostIDs.unique(at.host); host.ID != at.host {
		in.warnAt(r, "another vCenter has a host %q; this one is called %q", at.host, host.ID)
	}
	facts := in.factsOf(r, &host)
	in.keepHost(at, host, facts)
}

func (in *inventory) keepHost(at place, host cluster.Host, facts hostFacts) {
	name := strings.ToLower(at.host)
	in.hostAt[name] = append(in.hostAt[name], len(in.hosts))
	in.hosts, in.facts, in.s.Hosts = append(in.hosts, at), append(in.facts, facts), append(in.s.Hosts, host)
}

// addStandIn adds a host that only vInfo names, still without a size. As it is
// Unknown, checks report it and plans leave its VMs alone.
func (in *inventory) addStandIn(at place) int {
	peer := slices.IndexFunc(in.hosts, func(host place) bool {
		return strings.EqualFold(host.cluster, at.cluster) && agree(host.datacenter, at.datacenter) && agree(host.server, at.server)
	})
	if peer >= 0 {
		at.server, at.datacenter = in.hosts[peer].server, in.hosts[peer].datacenter
	}
	in.keepHost(at, cluster.Host{
		ID: in.hostIDs.unique(at.host), State: cluster.Unknown, Speed: in.s.Hosts[max(peer, 0)].Speed, KeepOn: true,
		Labels: labels("cluster", at.cluster, "datacenter", at.datacenter),
	}, hostFacts{})
	return len(in.hosts) - 1
}

// countVMs doubts the hosts that run more VMs than vInfo has, as when that was filtered. A VM
// can move while the export runs, so its cluster as a whole must be short too.
func (in *inventory) countVMs() {
	found, short := make([]float64, len(in.hosts)), map[place]float64{}
	for _, vm := range in.s.VMs {
		found[vm.Host]++
	}
	for host, facts := range in.facts {
		if facts.running != nil {
			short[in.hosts[host].pool()] += *facts.running - found[host]
		}
	}
	for host, facts := range in.facts {
		if at := in.hosts[host]; facts.running != nil && *facts.running > found[host] && short[at.pool()] > 0 {
			in.doubt(at, fmt.Sprintf("vHost counts %.0f VMs on it, and vInfo has %.0f", *facts.running, found[host]))
		}
	}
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
func (in *inventory) pin() error {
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
	for vm := range in.s.VMs {
		rule := &rules[ruleOf[in.hosts[in.s.VMs[vm].Host].pool()]]
		rule.VMs = append(rule.VMs, vm)
	}
	in.s.Rules = slices.DeleteFunc(rules, func(rule cluster.Rule) bool { return len(rule.VMs) == 0 })
	return nil
}
