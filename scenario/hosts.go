package scenario

import (
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/trace"
)

func (l *loader) checkHosts() {
	hosts, wanted := newCensus("hosts", maxHosts), false
	for i := range l.file.Hosts {
		h := &l.file.Hosts[i]
		path := l.checkMachine(&h.kind, &h.Machine, i, hosts)
		l.note(h.Check(l.doc, path))
		if l.doc.Err() == nil {
			form.Validate(l.doc, path, &cluster.Snapshot{Hosts: []cluster.Host{h.model()}})
		}
		if h.Curve == nil {
			l.warn(path, "these hosts have no power curve, so they draw nothing while on")
		}
		wanted = wanted || h.count() != 0
	}
	if l.file.Topology != "" {
		l.file.Topology, wanted = l.locate("topology", l.file.Topology, false), true
	}
	l.require(wanted, "hosts", "a scenario needs at least one host")
}

func (t *hostType) model() cluster.Host {
	host := cluster.Host{ID: t.id(0)}
	t.Apply(&host)
	return host
}

// addHosts makes the hosts of each type, and then those of the topology.
func (l *loader) addHosts(config *sim.Config) error {
	for _, h := range l.file.Hosts {
		host := h.model()
		for i := range h.count() {
			host.ID = h.id(i)
			config.Hosts = append(config.Hosts, host)
		}
	}
	if l.file.Topology == "" {
		return nil
	}
	hosts, warnings, err := trace.OpenDCTopology(l.file.Topology)
	if err != nil {
		return err
	}
	l.note(warnings)
	config.Hosts = append(config.Hosts, hosts...)
	l.require(len(config.Hosts) <= maxHosts, "topology", "this takes the scenario past the limit of %d hosts", maxHosts)
	err = (&cluster.Snapshot{Hosts: config.Hosts}).Validate()
	l.require(err == nil, "topology", "%w", err)
	return nil
}
