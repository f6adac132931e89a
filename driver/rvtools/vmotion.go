package rvtools

import (
	"errors"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/live/limit"
)

// evcModes has each maker's EVC modes, of which each includes those before it.
var evcModes = map[string][]string{
	"intel": {"merom", "penryn", "nehalem", "westmere", "sandybridge", "ivybridge", "haswell", "broadwell", "skylake", "cascadelake", "icelake", "sapphirerapids"},
	"amd":   {"rev-e", "rev-f", "greyhound-no3dnow", "greyhound", "bulldozer", "piledriver", "steamroller", "zen", "zen2", "zen3", "zen4"},
}

// evcAllows is true where either mode is not known.
func evcAllows(host, vm string) bool {
	hostMaker, hostMode, _ := strings.Cut(strings.ToLower(host), "-")
	maker, mode, _ := strings.Cut(strings.ToLower(vm), "-")
	has, needs := slices.Index(evcModes[hostMaker], hostMode), slices.Index(evcModes[maker], mode)
	return has < 0 || needs < 0 || hostMaker == maker && has >= needs
}

func sameMaker(a, b string) bool {
	is := func(model, maker string) bool { return strings.Contains(strings.ToLower(model), maker) }
	differ := is(a, "intel") && is(b, "amd") || is(a, "amd") && is(b, "intel")
	return !differ
}

// compareHosts keeps each VM off the hosts of its cluster that vMotion would refuse.
func (in *inventory) compareHosts() {
	pools := map[place][]int{}
	for host, at := range in.hosts {
		pools[at.pool()] = append(pools[at.pool()], host)
	}
	for vm, g := range in.vms {
		home := in.s.VMs[vm].Host
		peers, own := pools[in.hosts[home].pool()], in.facts[home]
		var missing []string
		suits := map[int]bool{}
		for _, host := range peers {
			switch other := in.facts[host]; {
			case host == home:
			case own.noVMotion || other.noVMotion:
				missing = append(missing, "vMotion on both hosts")
			case !sameMaker(own.model, other.model):
				missing = append(missing, "a CPU of the same maker")
			case !evcAllows(other.evc, g.evc):
				missing = append(missing, "EVC mode "+g.evc)
			default:
				suits[host] = true
			}
		}
		if slices.Sort(missing); missing != nil {
			limit.Migrate(in.s, vm, limit.Needs+strings.Join(slices.Compact(missing), ", "), func(host int) bool { return suits[host] })
		}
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
