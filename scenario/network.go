package scenario

import (
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/trace"
)

type network struct {
	HostsPerRack *int                `yaml:"hosts_per_rack"`
	Uplink       *yamlfile.Bandwidth `yaml:"uplink"`
	Latency      yamlfile.Duration   `yaml:"latency"`
	SiteLink     *yamlfile.Bandwidth `yaml:"site_link"`
	SiteLatency  yamlfile.Duration   `yaml:"site_latency"`
	KeepClose    bool                `yaml:"keep_close"`
}

type flowSource struct {
	Path  string `yaml:"path,shorthand"`
	Start *date  `yaml:"start"`
}

type migration struct {
	form.Migration
	DirtyRate yamlfile.Bandwidth `yaml:"dirty_rate"`
	Downtime  yamlfile.Duration  `yaml:"downtime"`
}

func (l *loader) checkNetwork() {
	f := &l.file
	if f.Flows != nil {
		f.Flows.Path = l.locate("flows", f.Flows.Path, false)
		l.require(f.Network != nil, "flows", "flows need a network; for one switch that joins all hosts, write network: {}")
	}
	if n := f.Network; n != nil {
		l.require(n.HostsPerRack == nil || *n.HostsPerRack > 0, "network.hosts_per_rack", aboveZero)
		l.require(n.Uplink == nil || *n.Uplink > 0, "network.uplink", "it must be above 0; leave it out for no limit")
		l.require(n.SiteLink == nil || *n.SiteLink > 0, "network.site_link", "it must be above 0; leave it out for no limit")
		l.require(time.Duration(max(n.Latency, n.SiteLatency)) <= time.Hour, "network", "a latency must be at most an hour")
		l.require(!n.KeepClose || f.Flows != nil, "network.keep_close", "it needs flows, to know which VMs talk to each other")
	}
}

// addNetwork comes before the rules, which may be across the racks that it makes.
func (l *loader) addNetwork(config *sim.Config) error {
	n := l.file.Network
	if n == nil {
		return nil
	}
	config.Network = &sim.Network{Latency: time.Duration(n.Latency), SiteLatency: time.Duration(n.SiteLatency), KeepClose: n.KeepClose}
	form.Assign(&config.Network.Uplink, n.Uplink)
	form.Assign(&config.Network.SiteLink, n.SiteLink)
	labelled := map[string]int{}
	for i := range config.Hosts {
		h := &config.Hosts[i]
		if n.HostsPerRack != nil {
			if h.Labels[sim.RackLabel] != "" {
				l.doc.Errorf("network.hosts_per_rack", "host %q has the label rack already: leave out one or the other", h.ID)
				return nil
			}
			labels := cluster.Labels{sim.RackLabel: fmt.Sprint("rack-", i / *n.HostsPerRack)}
			maps.Copy(labels, h.Labels)
			h.Labels = labels
		}
		for _, label := range [...]string{sim.RackLabel, cluster.SiteLabel} {
			labelled[label] += min(len(h.Labels[label]), 1)
		}
	}
	l.require(labelled[sim.RackLabel] > 0 || n.Uplink == nil && !n.KeepClose, "network", "there are no racks: give hosts_per_rack, or the hosts the label rack")
	l.require(labelled[cluster.SiteLabel] > 0 || n.SiteLink == nil && n.SiteLatency == 0, "network", "there are no sites: give the hosts the label site")
	return nil
}

// readFlows comes once the series are read, whose names are ids of VMs.
func (l *loader) readFlows(config *sim.Config) error {
	from := l.file.Flows
	if from == nil {
		return nil
	}
	ends := map[string]bool{}
	for i := range config.Hosts {
		ends[config.Hosts[i].ID], ends[strconv.Itoa(i)] = true, true
	}
	for i := range l.work.series {
		ends[l.work.series[i].Name] = true
	}
	for i := range l.file.VMs {
		for t, k := &l.file.VMs[i], 0; !l.followsUsage(t) && k < t.most(); k++ {
			ends[t.id(k)] = true
		}
	}
	flows, warnings, err := trace.Flows(from.Path, func(end string) bool { return ends[end] })
	l.note(warnings)
	config.Flows, l.timed = flows.Items, append(l.timed, timed{"flows", flows.Origin, from.Start, func(by time.Duration) {
		for i := range flows.Items {
			flows.Items[i].Start += by
		}
	}})
	return err
}
