package rvtools

import (
	"errors"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver/internal/vmotion"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/live/limit"
)

// compareHosts keeps each VM off the hosts of its cluster that vMotion would refuse.
func (in *inventory) compareHosts() {
	pools := map[place][]int{}
	for host, at := range in.hosts {
		pools[at.pool()] = append(pools[at.pool()], host)
	}
	for vm, g := range in.vms {
		vmotion.Limit(in.s, vm, g.evc, pools[in.hosts[in.s.VMs[vm].Host].pool()], func(host int) vmotion.Host { return in.facts[host].Host })
	}
}

// datastoresIn returns the datastore of a path such as "[san-1] db/db.vmx", if it has one.
func datastoresIn(path string) []string {
	if name, _, closed := strings.Cut(path, "]"); closed && len(name) > 1 && name[0] == '[' {
		return []string{strings.Clone(name[1:])}
	}
	return nil
}

// readDatastores pins VMs to the hosts that mount their datastores, where the workbook lists those.
func (in *inventory) readDatastores() error {
	const colName, colHosts, colStoreServer = 0, 1, 2
	r, err := in.sheet("vDatastore", table.Column{Name: "Name", Required: true}, table.Column{Name: "Hosts", Required: true, List: true}, table.Column{Name: "VI SDK Server"})
	if errors.Is(err, table.ErrNoSheet) {
		return nil
	} else if err != nil {
		in.warn("%v; each VM is taken to reach its disks from every host of its cluster", err)
		return nil
	}
	// Local datastores of different hosts may share a name.
	mounts := map[string][][]int{}
	for r.Next() {
		var hosts []int
		for _, name := range list(r.Text(colHosts)) {
			if host := in.findHost(place{server: r.Text(colStoreServer), host: name}); host != cluster.NoHost {
				hosts = append(hosts, host)
			}
		}
		mounts[r.Text(colName)] = append(mounts[r.Text(colName)], hosts)
	}
	in.readDisks()
	for vm, g := range in.vms {
		home := in.s.VMs[vm].Host
		for _, name := range g.datastores {
			i := slices.IndexFunc(mounts[name], func(hosts []int) bool { return slices.Contains(hosts, home) })
			if i >= 0 && in.someLack(home, mounts[name][i]) {
				limit.Run(in.s, vm, limit.Needs+"datastore "+name, func(host int) bool { return slices.Contains(mounts[name][i], host) })
			}
		}
	}
	return r.Err()
}

// someLack reports whether a host's cluster has one that is not in a list.
func (in *inventory) someLack(home int, hosts []int) bool {
	for host, at := range in.hosts {
		if strings.EqualFold(at.cluster, in.hosts[home].cluster) && !slices.Contains(hosts, host) && at.pool() == in.hosts[home].pool() {
			return true
		}
	}
	return false
}

// readDisks adds the datastores of VMs' disks to those of their own files.
func (in *inventory) readDisks() {
	const colDiskPath = guestColumns
	r, err := in.sheet("vDisk", withGuest(false, table.Column{Name: "Path", Required: true})...)
	if err != nil && !errors.Is(err, table.ErrNoSheet) {
		in.warn("%v; each VM's disks are taken to be beside its other files", err)
	}
	for err == nil && r.Next() {
		if found := in.findVMs(r); len(found) == 1 {
			in.vms[found[0]].datastores = append(in.vms[found[0]].datastores, datastoresIn(r.Text(colDiskPath))...)
		}
	}
}
