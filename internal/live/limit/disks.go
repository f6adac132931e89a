package limit

import (
	"errors"

	"github.com/tonnage/tonnage/cluster"
)

// storageMargin is the part of a local storage that no copy may fill: when it is full, every
// guest on it stops.
const storageMargin = 20

// Storage returns the room that a local storage has for copies.
func Storage(name string, size, free int64) cluster.Amount {
	return cluster.LocalDisk(name, max(free-size/storageMargin, 0)/cluster.MiB*cluster.MiB)
}

// AddStorage gives each host its room for copies, and what its VMs hold already.
func AddStorage(s *cluster.Snapshot, room func(host int) cluster.Amounts) {
	for host := range s.Hosts {
		free := room(host)
		// A copy under way has taken an unknown part of its room, and must not make its target look overfull.
		var arriving cluster.Amounts
		for _, m := range s.Moving {
			if m.To == host {
				arriving = arriving.Plus(s.VMs[m.VM].Disks(), +1)
			}
		}
		s.Hosts[host].Named = s.Hosts[host].Named.Plus(free.Plus(arriving, -1).Plus(arriving, +1), +1)
	}
	for i := range s.VMs {
		h := &s.Hosts[s.VMs[i].Host]
		h.Named = h.Named.Plus(s.VMs[i].Disks(), +1)
	}
}

// Holds asks the feasibility rule whether a host's room for copies takes some disks.
func Holds(host string, room, disks cluster.Amounts) error {
	h := &cluster.Host{ID: host, Named: room}
	free, demand := cluster.NewRoom(h, cluster.Overcommit{}), cluster.NewDemand(cluster.Resources{}, &cluster.Needs{Named: disks})
	if reason := free.Refuses(&demand); reason.Refused() {
		return errors.New(reason.Text(h, "the VM"))
	}
	return nil
}
