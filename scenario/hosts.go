package scenario

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/trace"
)

func (l *loader) checkHosts() {
	hosts, wanted := newCensus("hosts", maxHosts), false
	for i := range l.file.Hosts {
		h := &l.file.Hosts[i]
		path := l.checkMachine(&h.machine, i, hosts)
		h.Check(l.doc, path)
		l.note(h.Doubts(l.doc, path))
		l.require(h.Reserved <= h.Memory, path+".reserved_memory", "it is more than the host's memory")
		l.require(h.MTBF == nil || *h.MTBF >= yamlfile.Duration(time.Second), path+".mtbf", "it must be at least 1s; leave it out for hosts that never fail")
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

// addHosts makes the hosts of each type, and then those of the topology.
func (l *loader) addHosts(config *sim.Config) error {
	for _, h := range l.file.Hosts {
		host := cluster.Host{Size: h.size(), Speed: h.Speed, Power: h.Model()}
		host.Reserved, host.Maintenance, host.KeepOn = int64(h.Reserved), h.Maintenance, !h.MaySleep
		if h.MTBF != nil {
			host.FailureRate = 1 / time.Duration(*h.MTBF).Seconds()
		}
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
