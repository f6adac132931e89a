package trace

import (
	"regexp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/workload"
)

// The columns of the pods of Alibaba's GPU trace of 2023.
const (
	podName = iota
	podCPU
	podMemory
	podDevices
	podShare
	podModels
	podCreated
	podDeleted
)

var podColumns = []table.Column{
	podName:    {Name: "name", Required: true},
	podCPU:     {Name: "cpu_milli", Required: true},
	podMemory:  {Name: "memory_mib", Required: true},
	podDevices: {Name: "num_gpu", Required: true},
	podShare:   {Name: "gpu_milli", Required: true},
	podModels:  {Name: "gpu_spec"},
	podCreated: {Name: "creation_time"},
	podDeleted: {Name: "deletion_time"},
	// What happened to the pod in Alibaba's own cluster has no bearing here.
	{Name: "qos"}, {Name: "pod_phase"}, {Name: "scheduled_time"},
}

// The columns of its nodes.
const (
	nodeName = iota
	nodeCPU
	nodeMemory
	nodeDevices
	nodeModel
)

var nodeColumns = []table.Column{
	nodeName: {Name: "sn", Required: true}, nodeCPU: podColumns[podCPU], nodeMemory: podColumns[podMemory],
	nodeDevices: {Name: "gpu", Required: true}, nodeModel: {Name: "model"},
}

var alibabaHeader = regexp.MustCompile(`(?i)cpu[_ -]milli[^\n]*memory[_ -]mib|memory[_ -]mib[^\n]*cpu[_ -]milli`)

func isAlibaba(file source.File) bool {
	return alibabaHeader.MatchString(file.Text[:min(len(file.Text), 4096)])
}

// readWhole reads a whole number of some unit, up to a limit.
func readWhole(r *table.Reader, col int, unit, most int64) int64 {
	n := r.Int(col)
	if n < 0 || n > most/unit {
		r.Fail(col, "%.60q is not from 0 to %d", r.Text(col), most/unit)
	}
	return n * unit
}

func readMilliAndMiB(r *table.Reader, cpu int) cluster.Resources {
	return cluster.Resources{readWhole(r, cpu, cluster.Core/1000, largestSize[cluster.CPU]), readWhole(r, cpu+1, 1<<20, largestSize[cluster.Memory])}
}

func (f *requestRows) readPods(file source.File) error {
	r, err := table.New(file, podColumns...)
	if err != nil {
		return err
	}
	seen, shared, instant := idSet{}, map[string]*cluster.Needs{}, 0
	for r.Next() {
		pod := workload.Request{ID: r.Text(podName), Size: readMilliAndMiB(r, podCPU), Finish: forever}
		key := r.Text(podDevices) + " " + r.Text(podShare) + " " + r.Text(podModels)
		if _, known := shared[key]; !known {
			shared[key] = readPodNeeds(r)
		}
		if pod.Needs = shared[key]; r.Has(podCreated) {
			pod.Start = r.Duration(podCreated)
		}
		switch {
		case r.Empty(podDeleted) && !f.forever:
			r.Fail(podName, "the pod has no deletion_time, and only place takes those that stay for ever")
		case r.Empty(podDeleted):
		case r.Duration(podDeleted) < pod.Start:
			r.Fail(podDeleted, "the pod is deleted before it is created")
		case r.Duration(podDeleted) == pod.Start:
			pod.Finish, instant = pod.Start+time.Second, instant+1
		default:
			pod.Finish = r.Duration(podDeleted)
		}
		if err := f.addLogged(pod, seen); err != nil {
			r.Fail(podName, "%w", err)
		}
	}
	f.warnings = append(r.Ignored(), ofFile(file.Name, counted(nil, instant, "pods were deleted when they were created, and last a second"))...)
	return r.Err()
}

func readPodNeeds(r *table.Reader) *cluster.Needs {
	devices, each := readWhole(r, podDevices, 1, cluster.MaxGPUs), readWhole(r, podShare, cluster.Whole/1000, cluster.Whole)
	if devices > 1 && each < cluster.Whole || (devices == 0) != (each == 0) {
		r.Fail(podShare, "%.60q does not go with a num_gpu of %d: a pod takes nothing, a share of one device, or whole ones", r.Text(podShare), devices)
	}
	if devices == 0 {
		return nil
	}
	return &cluster.Needs{GPU: devices * each, GPUModels: slices.Compact(slices.Sorted(slices.Values(splitModels(r.Text(podModels)))))}
}

func readNodes(file source.File) (*table.Reader, []cluster.Host, error) {
	r, err := table.New(file, nodeColumns...)
	if err != nil {
		return nil, nil, err
	}
	var hosts []cluster.Host
	for seen, models := (idSet{}), (spellings{}); r.Next(); {
		host := cluster.Host{ID: seen.read(r, nodeName, "host"), Size: readMilliAndMiB(r, nodeCPU), GPUs: int(readWhole(r, nodeDevices, 1, cluster.MaxGPUs))}
		if host.Size[cluster.CPU] == 0 {
			r.Fail(nodeCPU, "a host needs some CPU")
		}
		if host.GPUs > 0 {
			host.GPUModel = models.read(r, nodeModel)
		}
		hosts = append(hosts, host)
	}
	return r, hosts, nil
}
