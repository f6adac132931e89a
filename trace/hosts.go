package trace

import (
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/table"
)

// WholeMachine is the CPU of each of [Machines], and so the size of a share of 1.
// Shares with nine decimals, thirds and ninths are whole numbers of it. Others are
// rounded down, so what adds up to 1 on paper always fits.
const WholeMachine int64 = 9e9

// largestSize is the most that a host or a request may have, as package cluster allows.
var largestSize = cluster.Resources{100_000 * cluster.Core, 1 << 53, 1 << 53}

var (
	cpuColumn     = table.Column{Name: "cpu", Aliases: []string{"cpus", "cores", "vcpu", "vcpus"}}
	memoryColumn  = table.Column{Name: "memory", Aliases: []string{"mem", "ram"}}
	storageColumn = table.Column{Name: "storage", Aliases: []string{"disk"}}
)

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
)

var hostColumns = []table.Column{
	hostID:          {Name: "id", Aliases: []string{"host", "host_id", "hostname"}, Required: true},
	hostCPU:         required(cpuColumn),
	hostMemory:      required(memoryColumn),
	hostStorage:     storageColumn,
	hostFailureRate: {Name: "failure_rate"},
	hostResources:   resourcesColumn,
	hostGPUs:        {Name: "gpus", Aliases: []string{"gpu"}},
	hostGPUModel:    {Name: "gpu_model"},
	hostLabels:      labelsColumn,
	hostMaintenance: {Name: "maintenance"},
}

func required(column table.Column) table.Column {
	column.Required = true
	return column
}

// Machines returns m equal hosts, named 0 to m-1, for requests whose sizes are shares.
func Machines(m int) []cluster.Host {
	hosts := make([]cluster.Host, max(m, 0))
	for i := range hosts {
		hosts[i] = cluster.Host{ID: strconv.Itoa(i), Size: cluster.Resources{cluster.CPU: WholeMachine, cluster.Memory: cluster.GiB}}
	}
	return hosts
}

// Hosts reads a table with the columns id, cpu, memory and, optionally, storage,
// failure_rate, resources.NAME, gpus, gpu_model, labels.NAME and maintenance. It returns the hosts in the order of their rows, with warnings.
func Hosts(path string) ([]cluster.Host, []string, error) {
	r, err := table.Open(path, hostColumns...)
	if err != nil {
		return nil, nil, err
	}
	var hosts []cluster.Host
	seen := idSet{}
	for r.Next() {
		hosts = append(hosts, readHost(r, seen))
	}
	if r.Err() != nil {
		return nil, nil, r.Err()
	}
	if len(hosts) == 0 {
		return nil, nil, fault.Inputf("%s has a header but no hosts", r.Name())
	}
	return hosts, r.Ignored(), nil
}

func readHost(r *table.Reader, seen idSet) cluster.Host {
	host := cluster.Host{
		ID: seen.read(r, hostID, "host"), Size: readSize(r, hostCPU), Named: readAmounts(r, hostResources),
		GPUModel: r.Text(hostGPUModel), Labels: readLabels(r, hostLabels), Maintenance: readYes(r, hostMaintenance),
	}
	switch {
	case host.Size[cluster.CPU] == 0:
		r.Fail(hostCPU, "a host needs some CPU")
	case host.Size[cluster.Storage] == 0 && !r.Empty(hostStorage):
		host.Size[cluster.Storage] = 1 // A host with no disk; 0 would mean no limit.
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

// readYes takes an empty cell as no.
func readYes(r *table.Reader, col int) bool {
	switch strings.ToLower(r.Text(col)) {
	case "yes", "y", "true", "t", "1", "1.0", "x":
		return true
	case "", "no", "n", "false", "f", "0", "0.0":
	default:
		r.Fail(col, "%.60q is neither yes nor no", r.Text(col))
	}
	return false
}

// readSize reads cpu from its column, and memory and storage from the two after it.
func readSize(r *table.Reader, cpu int) (size cluster.Resources) {
	memory, storage := cpu+int(cluster.Memory), cpu+int(cluster.Storage)
	if r.Has(cpu) {
		size[cluster.CPU] = r.Cores(cpu)
	}
	if r.Has(memory) {
		size[cluster.Memory] = r.Bytes(memory)
	}
	if !r.Empty(storage) {
		size[cluster.Storage] = r.Bytes(storage)
	}
	for i, limit := range largestSize {
		if size[i] > limit {
			r.Fail(cpu+i, "%.60q is above the limit of %s: check its unit", r.Text(cpu+i), cluster.Resource(i).Format(limit))
		}
	}
	return size
}

// idSet holds the ids met so far.
type idSet map[string]struct{}

func (seen idSet) add(id string) (isNew bool) {
	before := len(seen)
	seen[id] = struct{}{}
	return len(seen) > before
}

// read returns the id in a column, and refuses one that is empty or repeated.
func (seen idSet) read(r *table.Reader, col int, noun string) string {
	id := r.Text(col)
	if id == "" {
		r.Fail(col, "the cell is empty: give each %s an id", noun)
	} else if !seen.add(id) {
		r.Fail(col, "%.60q is also on line %d: give each %s its own id", id, r.FirstLine(col), noun)
	}
	return id
}
