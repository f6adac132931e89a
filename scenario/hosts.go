package scenario

import (
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/trace"
)

func (l *loader) checkHosts() {
	hosts, wanted := newCensus("hosts", maxHosts), false
	for i := range l.file.Hosts {
		h := &l.file.Hosts[i]
		path := l.checkMachine(&h.kind, &h.Machine, i, hosts)
		l.note(h.Check(l.doc, path))
		l.note(h.CheckScaling(l.doc, path))
		if l.doc.Err() == nil {
			form.Validate(l.doc, path, &cluster.Snapshot{Hosts: []cluster.Host{h.model()}})
		}
		l.checkPower(h, path)
		wanted = wanted || h.count() != 0
	}
	if l.file.Topology != "" {
		l.file.Topology, wanted = l.locate("topology", l.file.Topology, false), true
	}
	l.require(wanted, "hosts", "a scenario needs at least one host")
}

// checkPower lets hosts have no power curve only where no figure would be misled by it.
func (l *loader) checkPower(t *hostType, path string) {
	f := &l.file
	switch {
	case len(t.model().Power.Curve) > 0 || t.count() == 0:
	case f.metered() || len(t.Frequencies) > 0 || f.Topology != "" || slices.ContainsFunc(f.Hosts, func(h hostType) bool { return h.Curve != nil }):
		l.doc.Errorf(path, "these hosts have no power curve, so energy, cost and carbon would leave them out: give power, or power: [0, 0] if they draw nothing")
	default:
		l.warn(path, "these hosts have no power curve, so they draw nothing while on")
	}
}

func (t *hostType) model() cluster.Host {
	host := cluster.Host{ID: t.id(0)}
	t.Apply(&host)
	t.ApplyScaling(&host.Power)
	t.placeAtSite(&host)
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
	// OpenDC's hosts are on until a policy turns them off. The others start as they would alone.
	for i := range config.Hosts {
		if h := &config.Hosts[i]; !h.KeepOn && config.Controller.Goal == plan.Energy {
			h.State = cluster.Off
		}
	}
	config.Hosts, config.StartAwake = append(config.Hosts, hosts...), true
	l.require(len(config.Hosts) <= maxHosts, "topology", "this takes the scenario past the limit of %d hosts", maxHosts)
	err = (&cluster.Snapshot{Hosts: config.Hosts}).Validate()
	l.require(err == nil, "topology", "%w", err)
	return nil
}
