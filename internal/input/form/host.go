package form

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// Machine holds the keys that hosts and VMs share.
type Machine struct {
	CPU       *yamlfile.Cores     `yaml:"cpu"`
	Speed     *float64            `yaml:"speed"`
	Memory    *yamlfile.Memory    `yaml:"memory"`
	Storage   *yamlfile.Bytes     `yaml:"storage"`
	Bandwidth *yamlfile.Bandwidth `yaml:"bandwidth"`
	Tags
}

// Tags holds the keys that a site file can add to a VM as well as to a host.
type Tags struct {
	Resources map[string]yamlfile.Amount `yaml:"resources"`
	Labels    yamlfile.Labels            `yaml:"labels"`
}

func (m *Machine) apply(size *cluster.Resources, speed *float64) {
	Assign(&size[cluster.CPU], m.CPU)
	Assign(&size[cluster.Memory], m.Memory)
	Assign(&size[cluster.Storage], m.Storage)
	Assign(&size[cluster.Bandwidth], m.Bandwidth)
	Assign(speed, m.Speed)
}

// apply replaces what it changes, which other machines may share.
func (t *Tags) apply(named *cluster.Amounts, labels *cluster.Labels) {
	for _, name := range slices.Sorted(maps.Keys(t.Resources)) {
		others := slices.DeleteFunc(slices.Clone(*named), func(a cluster.Amount) bool { return a.Name == name })
		*named = append(others, cluster.Amount{Name: name, Amount: int64(t.Resources[name])})
	}
	if len(t.Labels) > 0 {
		merged := cluster.Labels(maps.Clone(t.Labels))
		for key, value := range *labels {
			merged[key] = cmp.Or(merged[key], value)
		}
		*labels = merged
	}
}

// Host is the one form of a host, in snapshots, scenarios and site files. Embed it.
type Host struct {
	Machine
	Threads     *int               `yaml:"threads"`
	GPUs        *int               `yaml:"gpus"`
	GPUModel    string             `yaml:"gpu_model"`
	GPUPower    []yamlfile.Watts   `yaml:"gpu_power"`
	Curve       *curve             `yaml:"power"`
	OffWatts    yamlfile.Watts     `yaml:"off_watts"`
	Boot        transition         `yaml:"boot"`
	Shutdown    transition         `yaml:"shutdown"`
	Reserved    *yamlfile.Memory   `yaml:"reserved_memory"`
	Maintenance bool               `yaml:"maintenance"`
	Cordoned    bool               `yaml:"cordoned"`
	MaySleep    *bool              `yaml:"may_sleep"`
	MTBF        *yamlfile.Duration `yaml:"mtbf"`
	FailureRate float64            `yaml:"failure_rate"`
}

// Check records what is wrong with the keys at path, and returns warnings about them.
func (k *Host) Check(doc *yamlfile.Document, path string) (doubts []string) {
	switch {
	case k.FailureRate < 0:
		doc.Errorf(path+".failure_rate", "it cannot be negative")
	case k.MTBF != nil && k.FailureRate != 0:
		doc.Errorf(path+".mtbf", "give either this or failure_rate")
	case k.MTBF != nil && *k.MTBF < yamlfile.Duration(time.Second):
		doc.Errorf(path+".mtbf", "it must be at least 1s; leave it out for hosts that never fail")
	}
	if k.GPUPower != nil && (len(k.GPUPower) != 2 || k.GPUPower[0] > k.GPUPower[1]) {
		doc.Errorf(path+".gpu_power", "give the watts of one device when it is idle and when it is allocated, as in [50, 400]")
	}
	if k.Reserved != nil && k.Memory != nil && *k.Reserved > *k.Memory {
		doc.Errorf(path+".reserved_memory", "it is more than the host's memory")
	}
	return k.Curve.check(doc, path+".power")
}

// Apply gives a host what the keys state, and leaves it the rest.
func (k *Host) Apply(h *cluster.Host) {
	reported := h.Size
	k.apply(&h.Size, &h.Speed)
	k.Tags.apply(&h.Named, &h.Labels)
	Assign(&h.GPUs, k.GPUs)
	Assign(&h.Threads, k.Threads)
	if Assign(&h.Reserved, k.Reserved); k.Reserved != nil {
		h.NoMargin = h.Reserved == 0
	}
	// What a smaller size leaves out of the cluster's is there for the host's own use.
	h.OwnCPU = max(h.OwnCPU-max(reported[cluster.CPU]-h.Size[cluster.CPU], 0), 0)
	h.OwnMemory = max(h.OwnMemory-max(reported[cluster.Memory]-h.Size[cluster.Memory], 0), 0)
	h.GPUModel, h.Maintenance, h.FailureRate = cmp.Or(k.GPUModel, h.GPUModel), h.Maintenance || k.Maintenance, cmp.Or(k.FailureRate, h.FailureRate)
	h.Cordoned = h.Cordoned || k.Cordoned
	if k.MaySleep != nil {
		h.KeepOn = !*k.MaySleep
	}
	if k.MTBF != nil {
		h.FailureRate = 1 / time.Duration(*k.MTBF).Seconds()
	}
	power := &h.Power
	if k.Curve != nil {
		power.Curve = k.Curve.watts()
	}
	if len(k.GPUPower) == 2 {
		power.GPU = cluster.DevicePower{Idle: float64(k.GPUPower[0]), Full: float64(k.GPUPower[1])}
	}
	power.OffWatts = cmp.Or(float64(k.OffWatts), power.OffWatts)
	idle := power.Watts(0) + h.GPUWatts(0)
	power.Boot, power.Shutdown = cmp.Or(k.Boot.orIdle(idle), power.Boot), cmp.Or(k.Shutdown.orIdle(idle), power.Shutdown)
}

// Needs holds what a VM asks of its host, but for [Tags].
type Needs struct {
	GPU       yamlfile.Amount `yaml:"gpu"`
	GPUModels []string        `yaml:"gpu_models"`
	Where     yamlfile.Labels `yaml:"where"`
}

// Apply gives a VM these needs and some tags, and leaves it the rest.
func (k *Needs) Apply(tags *Tags, vm *cluster.VM) {
	needs := *cmp.Or(vm.Needs, &cluster.Needs{})
	tags.apply(&needs.Named, &vm.Labels)
	if needs.GPU = cmp.Or(int64(k.GPU), needs.GPU); len(k.GPUModels) > 0 {
		needs.GPUModels = k.GPUModels
	}
	(&Tags{Labels: k.Where}).apply(nil, &needs.Where)
	if needs.GPU > 0 || len(needs.Named)+len(needs.GPUModels)+len(needs.Where) > 0 {
		vm.Needs = new(needs)
	}
}

// VM is the one form of a VM's size, in snapshots and scenarios. Embed it.
type VM struct {
	Machine
	Needs
}

// Model returns the VM that the keys at path describe, on no host, and records what is wrong with it.
func (k *VM) Model(doc *yamlfile.Document, path, id string) cluster.VM {
	vm := cluster.VM{ID: id, Host: cluster.NoHost}
	k.apply(&vm.Size, &vm.Speed)
	k.Apply(&k.Tags, &vm)
	Validate(doc, path, &cluster.Snapshot{VMs: []cluster.VM{vm}})
	return vm
}

// Validate lets the model have the last word on one host or VM, and gives that word a line.
func Validate(doc *yamlfile.Document, path string, probe *cluster.Snapshot) {
	if err := probe.Validate(); err != nil {
		doc.Errorf(path, "%w", cmp.Or(errors.Unwrap(err), err))
	}
}
