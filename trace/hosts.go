package trace

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/table"
)

// WholeMachine is the CPU of each of [Machines], and so the size of a share of 1.
// Shares with nine decimals, thirds and ninths are whole numbers of it. Others are
// rounded down, so what adds up to 1 on paper always fits.
const WholeMachine int64 = 9e9

// The columns of a table of hosts.
const (
	hostID = iota
	hostCPU
	hostMemory
	hostStorage
	hostFailureRate
	hostResources
	hostGPUs
	hostGPUModel
	hostLabels
	hostMaintenance
	hostReserved
)

var hostColumns = append([]table.Column{
	hostID:          {Name: "id", Aliases: []string{"host", "host_id", "hostname"}, Required: true},
	hostCPU:         required(cpuColumn),
	hostMemory:      required(memoryColumn),
	hostStorage:     storageColumn,
	hostFailureRate: {Name: "failure_rate"},
	hostResources:   resourcesColumn,
	hostGPUs:        {Name: "gpus", Aliases: []string{"gpu"}},
	hostGPUModel:    {Name: "gpu_model", Aliases: []string{"gpu_type"}},
	hostLabels:      labelsColumn,
	hostMaintenance: {Name: "maintenance"},
	hostReserved:    {Name: "reserved_memory"},
}, unhonouredOfHosts...)

// Machines returns m equal hosts, named 0 to m-1, for requests whose sizes are shares.
func Machines(m int) []cluster.Host {
	hosts := make([]cluster.Host, max(m, 0))
	for i := range hosts {
		hosts[i] = cluster.Host{ID: strconv.Itoa(i), Size: cluster.Resources{cluster.CPU: WholeMachine, cluster.Memory: cluster.GiB}}
	}
	return hosts
}

// Hosts reads a table with the columns id, cpu, memory and, optionally, storage,
// failure_rate, resources.NAME, gpus, gpu_model, labels.NAME, maintenance and reserved_memory.
// Alibaba's list of GPU nodes is read as it is. It returns the hosts in the order of their rows, with warnings.
func Hosts(path string) ([]cluster.Host, []string, error) {
	file, err := source.ReadTable(path)
	if err != nil {
		return nil, nil, err
	}
	read := readHosts
	if isAlibaba(file) {
		read = readNodes
	}
	r, hosts, err := read(file)
	switch {
	case err != nil:
		return nil, nil, err
	case r.Err() != nil:
		return nil, nil, r.Err()
	case len(hosts) == 0:
		return nil, nil, fault.Inputf("%s has a header but no hosts", r.Name())
	}
	return hosts, r.Ignored(), nil
}

func readHosts(file source.File) (*table.Reader, []cluster.Host, error) {
	r, err := table.New(file, hostColumns...)
	if err != nil {
		return nil, nil, err
	}
	var hosts []cluster.Host
	seen, spelt := idSet{}, map[int]spellings{hostID: {}, hostGPUModel: {}}
	for _, label := range r.Members(hostLabels) {
		spelt[label.Col] = spellings{}
	}
	names := slices.Sorted(maps.Keys(spelt))
	for r.Next() {
		for _, col := range names {
			spelt[col].read(r, col)
		}
		hosts = append(hosts, readHost(r, seen))
	}
	return r, hosts, nil
}

func readHost(r *table.Reader, seen idSet) cluster.Host {
	limited := cluster.Storage
	if !r.Has(hostStorage) || strings.EqualFold(r.Text(hostStorage), "unlimited") {
		limited = cluster.Memory
	}
	host := cluster.Host{
		ID: seen.read(r, hostID, "host"), Size: readSizeUpTo(r, hostCPU, limited), Named: readAmounts(r, hostResources),
		GPUModel: r.Text(hostGPUModel), Labels: readLabels(r, hostLabels), Maintenance: readYes(r, hostMaintenance),
	}
	switch {
	case host.Size[cluster.CPU] == 0:
		r.Fail(hostCPU, "a host needs some CPU")
	case host.Size[cluster.Storage] == 0 && limited == cluster.Storage:
		host.Size[cluster.Storage] = 1 // A host with no disk; 0 would mean no limit.
	}
	if !r.Empty(hostReserved) {
		if host.Reserved = r.Memory(hostReserved); host.Reserved > host.Size[cluster.Memory] {
			r.Fail(hostReserved, "%.60q is more than the host's memory", r.Text(hostReserved))
		}
	}
	if !r.Empty(hostFailureRate) {
		if host.FailureRate = r.Number(hostFailureRate); host.FailureRate < 0 {
			r.Fail(hostFailureRate, "%.60q is negative: give the failures expected in a second", r.Text(hostFailureRate))
		}
	}
	if !r.Empty(hostGPUs) {
		gpus := r.Int(hostGPUs)
		if host.GPUs = int(gpus); gpus < 0 || gpus > cluster.MaxGPUs {
			r.Fail(hostGPUs, "%.60q is not from 0 to %d", r.Text(hostGPUs), cluster.MaxGPUs)
		}
	}
	if host.GPUs == 0 && host.GPUModel != "" {
		r.Fail(hostGPUModel, "the host has a GPU model, but no gpus")
	}
	return host
}
