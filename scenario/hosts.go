package scenario

import "github.com/tonnage/tonnage/cluster"

func (l *loader) checkHosts() {
	hosts, wanted := newCensus("hosts", maxHosts), false
	for i := range l.file.Hosts {
		h := &l.file.Hosts[i]
		path := l.checkMachine(&h.machine, i, hosts)
		h.Check(l.doc, path)
		l.require(h.Reserved <= h.Memory, path+".reserved_memory", "it is more than the host's memory")
		if h.Curve == nil {
			l.warn(path, "these hosts have no power curve, so they draw nothing while on")
		}
		wanted = wanted || h.count() != 0
	}
	l.require(wanted, "hosts", "a scenario needs at least one host")
}

func (l *loader) hosts() []cluster.Host {
	var hosts []cluster.Host
	for _, h := range l.file.Hosts {
		host := cluster.Host{Size: h.size(), Speed: h.Speed, Power: h.Model()}
		host.Reserved, host.Maintenance, host.KeepOn = int64(h.Reserved), h.Maintenance, !h.MaySleep
		for i := range h.count() {
			host.ID = h.id(i)
			hosts = append(hosts, host)
		}
	}
	return hosts
}
