package vsphere

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
)

type ref = types.ManagedObjectReference

const mebibyte = 1 << 20

// inventory is a snapshot in the making.
type inventory struct {
	s        *cluster.Snapshot
	clusters []mo.ClusterComputeResource
	// hosts lies beside the snapshot's, and so does running; vms has all that were listed.
	hosts        []mo.HostSystem
	vms          []mo.VirtualMachine
	running      []*mo.VirtualMachine
	hostAt, vmAt map[ref]int
	// names holds those of datastores and networks.
	names map[ref]string
}

func readInventory(ctx context.Context, client *vim25.Client) (*inventory, error) {
	in := &inventory{hostAt: map[ref]int{}, vmAt: map[ref]int{}, names: map[ref]string{}, s: &cluster.Snapshot{
		Step: 5 * time.Minute, Overcommit: cluster.Overcommit{CPU: cluster.Unlimited()}, Migration: cluster.LiveMigration(),
	}}
	// The view ends with the session.
	all, err := view.NewManager(client).CreateContainerView(ctx, client.ServiceContent.RootFolder, []string{"ClusterComputeResource", "HostSystem", "VirtualMachine", "Datastore", "Network"}, true)
	if err != nil {
		return nil, err
	}
	var named []mo.ManagedEntity
	if err := cmp.Or(
		all.Retrieve(ctx, []string{"ClusterComputeResource"}, []string{"name", "configurationEx"}, &in.clusters),
		all.Retrieve(ctx, []string{"HostSystem"}, []string{"name", "parent", "summary", "vm", "datastore", "network"}, &in.hosts),
		all.Retrieve(ctx, []string{"VirtualMachine"}, []string{"name", "summary", "datastore", "network", "config.hardware.device", "config.cpuAffinity"}, &in.vms),
		all.Retrieve(ctx, []string{"Datastore", "Network"}, []string{"name"}, &named),
	); err != nil {
		return nil, err
	}
	if len(in.hosts) == 0 {
		return nil, errors.New("this user sees no host: give it the role Read-only on the vCenter, with its children")
	}
	for _, entity := range named {
		in.names[entity.Self] = plain(entity.Name)
	}
	slices.SortFunc(in.clusters, func(a, b mo.ClusterComputeResource) int { return cmp.Compare(a.Self.Value, b.Self.Value) })
	slices.SortFunc(in.hosts, func(a, b mo.HostSystem) int { return byName(&a.ManagedEntity, &b.ManagedEntity) })
	slices.SortFunc(in.vms, func(a, b mo.VirtualMachine) int { return byName(&a.ManagedEntity, &b.ManagedEntity) })
	return in, nil
}

func byName(a, b *mo.ManagedEntity) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Self.Value, b.Self.Value))
}

// plain undoes the escapes that vCenter puts in names for %, / and \.
func plain(name string) string {
	if text, err := url.PathUnescape(name); err == nil {
		return text
	}
	return name
}

// idOf is an entity's name, with vCenter's own id if one of its neighbours in a sorted list has that name too.
func idOf(count, i int, at func(int) *mo.ManagedEntity) string {
	own := at(i)
	if own.Name == "" || i > 0 && at(i-1).Name == own.Name || i+1 < count && at(i+1).Name == own.Name {
		return fmt.Sprintf("%s (%s)", plain(own.Name), own.Self.Value)
	}
	return plain(own.Name)
}

func (in *inventory) addHosts() {
	listed := map[ref]bool{}
	for i := range in.vms {
		listed[in.vms[i].Self] = true
	}
	for i := range in.hosts {
		h := &in.hosts[i]
		hardware, runtime := cmp.Or(h.Summary.Hardware, &types.HostHardwareSummary{}), cmp.Or(h.Summary.Runtime, &types.HostRuntimeInfo{})
		host := cluster.Host{
			ID:    idOf(len(in.hosts), i, func(i int) *mo.ManagedEntity { return &in.hosts[i].ManagedEntity }),
			Size:  cluster.Resources{int64(hardware.NumCpuCores) * cluster.Core, hardware.MemorySize},
			Speed: float64(hardware.CpuMhz), Threads: int(hardware.NumCpuThreads), KeepOn: true,
			Maintenance: runtime.InMaintenanceMode, Cordoned: runtime.InQuarantineMode != nil && *runtime.InQuarantineMode,
			OwnCPU:    int64(h.Summary.QuickStats.OverallCpuUsage) * cluster.Core / int64(max(hardware.CpuMhz, 1)),
			OwnMemory: int64(h.Summary.QuickStats.OverallMemoryUsage) * mebibyte,
		}
		if pool := in.clusterOf(h); pool != nil {
			host.Labels = cluster.Labels{"cluster": plain(pool.Name)}
		}
		switch {
		case host.Size[cluster.CPU] <= 0 || host.Size[cluster.Memory] <= 0:
			host.State, host.Size = cluster.Unknown, cluster.Resources{cluster.Core, cluster.GiB}
			host.Labels = cluster.Labels{"cluster": host.Labels["cluster"], driver.SizeLabel: "unknown"}
		case runtime.PowerState == types.HostSystemPowerStateStandBy || runtime.PowerState == types.HostSystemPowerStatePoweredOff:
			host.State = cluster.Off
		case runtime.ConnectionState != types.HostSystemConnectionStateConnected:
			host.State = cluster.Unknown
		}
		if slices.ContainsFunc(h.Vm, func(vm ref) bool { return !listed[vm] }) {
			host.UnknownLoad = "it has a VM that this user may not see"
		}
		in.hostAt[h.Self], in.s.Hosts = i, append(in.s.Hosts, host)
	}
}

// clusterOf is nil for a host that stands alone.
func (in *inventory) clusterOf(h *mo.HostSystem) *mo.ClusterComputeResource {
	for i := range in.clusters {
		if h.Parent != nil && in.clusters[i].Self == *h.Parent {
			return &in.clusters[i]
		}
	}
	return nil
}

// addVMs also takes their use from that of their hosts, which leaves the hosts' own.
func (in *inventory) addVMs() {
	for i := range in.vms {
		v, id := &in.vms[i], idOf(len(in.vms), i, func(i int) *mo.ManagedEntity { return &in.vms[i].ManagedEntity })
		config, runtime, stats := &v.Summary.Config, &v.Summary.Runtime, &v.Summary.QuickStats
		home, known := in.hostAt[*cmp.Or(runtime.Host, &ref{})]
		if !known {
			home = cluster.NoHost
		}
		switch {
		case config.Template || runtime.PowerState != types.VirtualMachinePowerStatePoweredOn:
			in.s.Stopped = append(in.s.Stopped, cluster.StoppedVM{ID: id, Host: home})
			continue
		case !known:
			in.s.Warnings = append(in.s.Warnings, fmt.Sprintf("VM %q runs on a host that this user may not see, and is left out", id))
			continue
		case config.NumCpu <= 0 || config.MemorySizeMB <= 0:
			in.s.Hosts[home].UnknownLoad = fmt.Sprintf("the size of VM %.60q cannot be read", id)
			continue
		}
		host := &in.s.Hosts[home]
		vm := cluster.VM{
			ID: id, Host: home, Speed: host.Speed, Fixed: whyFixed(v), Labels: cluster.Labels{"name": plain(v.Name), "vm_id": v.Self.Value},
			Size: cluster.Resources{int64(config.NumCpu) * cluster.Core, int64(config.MemorySizeMB) * mebibyte},
		}
		// A VM that runs is backed by some memory, so none means that there is no reading.
		if stats.HostMemoryUsage > 0 && host.State == cluster.On {
			vm.History = cluster.History{CPU: []float32{share(float64(stats.OverallCpuUsage), vm.MIPS())}, Memory: []float32{share(float64(stats.HostMemoryUsage), float64(config.MemorySizeMB))}}
			host.OwnCPU, host.OwnMemory = host.OwnCPU-int64(vm.Demand()/host.CoreSpeed()*float64(cluster.Core)), host.OwnMemory-int64(vm.MemoryDemand())
		}
		in.vmAt[v.Self], in.running, in.s.VMs = len(in.running), append(in.running, v), append(in.s.VMs, vm)
	}
	for i := range in.s.Hosts {
		h := &in.s.Hosts[i]
		h.OwnCPU, h.OwnMemory = min(max(h.OwnCPU, 0), h.Size[cluster.CPU]), min(max(h.OwnMemory, 0), h.Size[cluster.Memory])
	}
}

// share is at most 1, which turbo clocks and overhead can pass.
func share(used, size float64) float32 { return float32(min(max(used/size, 0), 1)) }

// whyFixed says what keeps a VM from vMotion, or "".
func whyFixed(v *mo.VirtualMachine) string {
	runtime, config := &v.Summary.Runtime, cmp.Or(v.Config, &types.VirtualMachineConfigInfo{})
	switch by := v.Summary.Config.ManagedBy; {
	case runtime.ConnectionState != types.VirtualMachineConnectionStateConnected:
		return "its connection state is " + string(runtime.ConnectionState)
	case runtime.FaultToleranceState != "" && runtime.FaultToleranceState != types.VirtualMachineFaultToleranceStateNotConfigured:
		return "it is under Fault Tolerance"
	case by != nil && by.ExtensionKey == "com.vmware.vim.eam":
		return "it is an agent that vCenter places itself"
	case config.CpuAffinity != nil && len(config.CpuAffinity.AffinitySet) > 0:
		return "it is tied to some of its host's CPUs"
	}
	for _, device := range config.Hardware.Device {
		switch d := device.(type) {
		case *types.VirtualPCIPassthrough, *types.VirtualSriovEthernetCard:
			return "it has one of its host's PCI devices"
		case types.BaseVirtualSCSIController:
			if bus := d.GetVirtualSCSIController().SharedBus; bus != "" && bus != types.VirtualSCSISharingNoSharing {
				return "it shares a SCSI bus"
			}
		}
	}
	return ""
}
