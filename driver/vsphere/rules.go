package vsphere

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver/internal/vmotion"
	"github.com/tonnage/tonnage/internal/live/limit"
)

// addRules keeps each VM in its cluster, on the hosts that have what it needs, and under DRS's rules.
func (in *inventory) addRules() {
	peers := map[ref][]int{}
	poolOf := func(host int) ref { return *cmp.Or(in.hosts[host].Parent, &in.hosts[host].Self) }
	for host := range in.hosts {
		peers[poolOf(host)] = append(peers[poolOf(host)], host)
	}
	for vm, v := range in.running {
		home := in.s.VMs[vm].Host
		pool, name := peers[poolOf(home)], "host in no vSphere cluster"
		if in.clusterOf(&in.hosts[home]) != nil {
			name = "vSphere cluster " + in.s.Hosts[home].Labels["cluster"]
		}
		limit.To(in.s, vm, name, pool)
		in.needs(vm, "datastore ", v.Datastore, pool, func(h *mo.HostSystem) []ref { return h.Datastore })
		in.needs(vm, "network ", v.Network, pool, func(h *mo.HostSystem) []ref { return h.Network })
		vmotion.Limit(in.s, vm, v.Summary.Runtime.MinRequiredEVCModeKey, pool, func(host int) vmotion.Host {
			h := &in.hosts[host].Summary
			return vmotion.Host{
				Model: cmp.Or(h.Hardware, &types.HostHardwareSummary{}).CpuModel, EVC: cmp.Or(h.CurrentEVCModeKey, h.MaxEVCModeKey),
				Disabled: !h.Config.VmotionEnabled && in.s.Hosts[host].State == cluster.On,
			}
		})
	}
	// Spare hosts are a rule of the whole snapshot, so it takes what every cluster promises.
	spare := math.MaxInt
	for pool := range peers {
		if !slices.ContainsFunc(in.clusters, func(c mo.ClusterComputeResource) bool { return c.Self == pool }) {
			spare = 0
		}
	}
	for i := range in.clusters {
		c := &in.clusters[i]
		config, readable := c.ConfigurationEx.(*types.ClusterConfigInfoEx)
		if readable {
			in.addDRS(plain(c.Name), config, peers[c.Self])
		}
		for vm := range in.s.VMs {
			if !readable && poolOf(in.s.VMs[vm].Host) == c.Self {
				limit.Fix(in.s, vm, "its cluster's DRS rules cannot be read")
			}
		}
		if len(peers[c.Self]) > 0 {
			spare = min(spare, failuresTolerated(config))
		}
	}
	in.s.Spares = cluster.SpareHosts(spare)
}

func on(flag *bool) bool { return flag != nil && *flag }

func failuresTolerated(config *types.ClusterConfigInfoEx) int {
	if config == nil || !on(config.DasConfig.Enabled) || !on(config.DasConfig.AdmissionControlEnabled) {
		return 0
	}
	if policy, ok := config.DasConfig.AdmissionControlPolicy.(*types.ClusterFailoverLevelAdmissionControlPolicy); ok {
		return int(policy.FailoverLevel)
	} else if policy, ok := config.DasConfig.AdmissionControlPolicy.(*types.ClusterFailoverResourcesAdmissionControlPolicy); ok {
		return int(max(policy.FailoverLevel, 1))
	}
	return 1
}

// needs pins a VM to the hosts that have each of some things, if some of its pool lack one.
func (in *inventory) needs(vm int, kind string, things []ref, pool []int, has func(*mo.HostSystem) []ref) {
	for _, thing := range things {
		suits := func(host int) bool { return slices.Contains(has(&in.hosts[host]), thing) }
		if slices.ContainsFunc(pool, func(host int) bool { return host != in.s.VMs[vm].Host && !suits(host) }) {
			limit.Run(in.s, vm, limit.Needs+kind+cmp.Or(in.names[thing], thing.Value), suits)
		}
	}
}

func indices(at map[ref]int, refs []ref) (found []int) {
	for _, r := range refs {
		if i, known := at[r]; known {
			found = append(found, i)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

func (in *inventory) addDRS(name string, config *types.ClusterConfigInfoEx, pool []int) {
	vmGroups, hostGroups := map[string][]int{}, map[string][]int{}
	for _, group := range config.Group {
		switch g := group.(type) {
		case *types.ClusterVmGroup:
			vmGroups[g.Name] = indices(in.vmAt, g.Vm)
		case *types.ClusterHostGroup:
			hostGroups[g.Name] = indices(in.hostAt, g.Host)
		}
	}
	for _, rule := range config.Rule {
		info := rule.GetClusterRuleInfo()
		if !on(info.Enabled) {
			continue
		}
		// Other kinds, such as the order of restarts, do not say where a VM runs.
		switch title := "DRS rule " + info.Name; r := rule.(type) {
		case *types.ClusterAffinityRuleSpec:
			limit.Relate(in.s, cluster.Together, title, indices(in.vmAt, r.Vm))
		case *types.ClusterAntiAffinityRuleSpec:
			limit.Relate(in.s, cluster.Apart, title, indices(in.vmAt, r.Vm))
		case *types.ClusterVmHostRuleInfo:
			hosts := slices.DeleteFunc(slices.Clone(pool), func(host int) bool {
				return r.AffineHostGroupName != "" && !slices.Contains(hostGroups[r.AffineHostGroupName], host) || slices.Contains(hostGroups[r.AntiAffineHostGroupName], host)
			})
			in.pin(cluster.Rule{Kind: cluster.Pin, Name: title, VMs: slices.Clone(vmGroups[r.VmGroupName]), Hosts: hosts, Prefer: !on(info.Mandatory)})
		}
	}
	left := cluster.Rule{Kind: cluster.NeverMove, Name: "DRS is told not to move it", Prefer: true}
	for _, override := range config.DrsVmConfig {
		if vm, runs := in.vmAt[override.Key]; runs && (override.Enabled != nil && !*override.Enabled || override.Behavior == types.DrsBehaviorManual) { //nolint:misspell // It is vCenter's name.
			left.VMs = append(left.VMs, vm)
		}
	}
	if len(left.VMs) > 0 {
		in.s.Rules = append(in.s.Rules, left)
	}
	if on(config.DrsConfig.Enabled) && config.DrsConfig.DefaultVmBehavior == types.DrsBehaviorFullyAutomated {
		in.s.Warnings = append(in.s.Warnings, fmt.Sprintf("DRS moves the VMs of cluster %q by itself, and may undo a plan", name))
	}
}

func (in *inventory) pin(rule cluster.Rule) {
	switch {
	case len(rule.VMs) > 0 && len(rule.Hosts) > 0:
		in.s.Rules = append(in.s.Rules, rule)
	case !rule.Prefer:
		for _, vm := range rule.VMs {
			limit.Fix(in.s, vm, rule.Name+" allows it no host")
		}
	}
}
