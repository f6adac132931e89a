package vsphere

import (
	"crypto/tls"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver/internal/trust"
	"github.com/tonnage/tonnage/plan"
)

// vcenter has one cluster of the hosts h0 to h2, and the VMs v0 to v5, two to a host.
type vcenter struct {
	config Config
	hosts  []*mo.HostSystem
	vms    []*mo.VirtualMachine
	drs    *types.ClusterConfigInfoEx
}

func start(t *testing.T) *vcenter {
	model := simulator.VPX()
	model.Host, model.ClusterHost, model.Machine = 0, 3, 6
	if err := model.Create(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(model.Remove)
	model.Service.TLS, model.Service.Listen = new(tls.Config), &url.URL{Host: "127.0.0.1:0", User: url.UserPassword("reader", "hunter:2")}
	server := model.Service.NewServer()
	t.Cleanup(server.Close)
	v := &vcenter{config: Config{URL: "vsphere://" + server.URL.Host, Login: "reader:hunter:2", Fingerprint: trust.Fingerprint(server.Certificate())}}
	v.drs = model.Map().Any("ClusterComputeResource").(*simulator.ClusterComputeResource).ConfigurationEx.(*types.ClusterConfigInfoEx)
	for i, entity := range model.Map().All("HostSystem") {
		h := &entity.(*simulator.HostSystem).HostSystem
		h.Name, h.Summary.Config.VmotionEnabled = fmt.Sprint("h", i), true
		h.Summary.Hardware = &types.HostHardwareSummary{NumCpuCores: 8, NumCpuThreads: 16, CpuMhz: 2000, MemorySize: 64 * cluster.GiB}
		h.Summary.QuickStats = types.HostListSummaryQuickStats{OverallCpuUsage: 3000, OverallMemoryUsage: 15 * 1024}
		v.hosts = append(v.hosts, h)
	}
	for i, entity := range model.Map().All("VirtualMachine") {
		vm := &entity.(*simulator.VirtualMachine).VirtualMachine
		vm.Name, vm.Summary.Runtime.Host, vm.Network = fmt.Sprint("v", i), &v.hosts[i/2].Self, nil
		vm.Summary.Config.NumCpu, vm.Summary.Config.MemorySizeMB = 2, 8*1024
		vm.Summary.QuickStats = types.VirtualMachineQuickStats{OverallCpuUsage: 1000, HostMemoryUsage: 6 * 1024}
		v.vms = append(v.vms, vm)
	}
	return v
}

func (v *vcenter) read(t *testing.T, history time.Duration) (*cluster.Snapshot, error) {
	source, err := New(v.config)
	if err != nil {
		t.Fatal(err)
	}
	return source.Snapshot(t.Context(), history)
}

func (v *vcenter) mustRead(t *testing.T, history time.Duration) *cluster.Snapshot {
	t.Helper()
	s, err := v.read(t, history)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestInventoryAndHistory(t *testing.T) {
	v := start(t)
	s := v.mustRead(t, 0)
	h, vm := s.Hosts[0], s.VMs[0]
	if got := fmt.Sprint(h.ID, h.Size[cluster.CPU]/cluster.Core, h.Threads, h.Speed, h.OwnCPU, h.OwnMemory/cluster.GiB, vm.History); got != "h08 16 2000 500000 3 {[0.25] [0.75]}" || len(s.VMs) != 6 || len(s.Rules) > 0 {
		t.Errorf("got %s, %d VMs and the rules %v", got, len(s.VMs), s.Rules)
	}
	for span, step := range map[time.Duration]time.Duration{6 * time.Hour: 5 * time.Minute, 48 * time.Hour: 30 * time.Minute} {
		s := v.mustRead(t, span)
		past := s.VMs[5].History.CPU
		if s.Step != step || len(past) != int(span/step) || past[len(past)-1] != 0.25 || slices.ContainsFunc(past, func(x float32) bool { return !(x >= 0) }) {
			t.Errorf("%v of history has steps of %v: %v", span, s.Step, past)
		}
	}

	v.vms[0].Name, v.vms[1].Name, v.vms[2].Name = "twin", "twin", "a%2fb"
	v.vms[3].Summary.Runtime.PowerState = types.VirtualMachinePowerStatePoweredOff
	v.vms[4].Summary.Config.NumCpu = 0
	v.hosts[0].Summary.Runtime.ConnectionState = types.HostSystemConnectionStateNotResponding
	v.hosts[1].Vm = append(v.hosts[1].Vm, ref{Type: "VirtualMachine", Value: "hidden"})
	s = v.mustRead(t, 0)
	if s.VMs[0].ID != "a/b" || !strings.HasPrefix(s.VMs[1].ID, "twin (vm-") || len(s.VMs[1].History.CPU) > 0 || len(s.Stopped) != 1 ||
		s.Hosts[0].State != cluster.Unknown || !strings.Contains(s.Hosts[1].UnknownLoad, "may not see") || !strings.Contains(s.Hosts[2].UnknownLoad, `"v4"`) {
		t.Errorf("got %+v", s)
	}
}

func TestRulesSteerADrain(t *testing.T) {
	v := start(t)
	info := func(name string, enabled, mandatory bool) types.ClusterRuleInfo {
		return types.ClusterRuleInfo{Name: name, Enabled: &enabled, Mandatory: &mandatory}
	}
	v.drs.Group = []types.BaseClusterGroupInfo{
		&types.ClusterVmGroup{ClusterGroupInfo: types.ClusterGroupInfo{Name: "licensed"}, Vm: []ref{v.vms[1].Self}},
		&types.ClusterHostGroup{ClusterGroupInfo: types.ClusterGroupInfo{Name: "last"}, Host: []ref{v.hosts[2].Self}},
	}
	away := &types.ClusterVmHostRuleInfo{ClusterRuleInfo: info("away", true, true), VmGroupName: "licensed", AntiAffineHostGroupName: "last"}
	v.drs.Rule = []types.BaseClusterRuleInfo{
		&types.ClusterAntiAffinityRuleSpec{ClusterRuleInfo: info("pair", true, false), Vm: []ref{v.vms[0].Self, v.vms[2].Self}},
		&types.ClusterAntiAffinityRuleSpec{ClusterRuleInfo: info("off", false, false), Vm: []ref{v.vms[0].Self, v.vms[4].Self}},
		away,
	}
	drain := func() (moves string) {
		s, options := v.mustRead(t, 0), plan.DefaultOptions()
		options.Goal, options.Drain, options.Effort = plan.Repair, []string{"h0"}, 0.1
		result, err := plan.Make(t.Context(), s, options)
		if err != nil {
			t.Fatal(err)
		}
		var words []string
		for _, m := range result.Moves {
			words = append(words, s.VMs[m.VM].ID+">"+s.Hosts[m.To].ID)
		}
		return strings.Join(slices.Sorted(slices.Values(words)), " ")
	}
	if got := drain(); got != "v0>h2 v1>h1" {
		t.Errorf("got %s", got)
	}
	v.hosts[1].Datastore = nil
	if got := drain(); got != "v0>h2" {
		t.Errorf("with no datastore on h1: got %s", got)
	}
	away.Mandatory = new(false)
	if got := drain(); got != "v0>h2 v1>h2" {
		t.Errorf("with a rule that is not mandatory: got %s", got)
	}
	v.vms[0].Config.Hardware.Device = append(v.vms[0].Config.Hardware.Device, &types.VirtualPCIPassthrough{})
	v.drs.DasConfig = types.ClusterDasConfigInfo{Enabled: new(true), AdmissionControlEnabled: new(true), AdmissionControlPolicy: &types.ClusterFailoverLevelAdmissionControlPolicy{FailoverLevel: 2}}
	if s := v.mustRead(t, 0); !strings.Contains(s.VMs[0].Fixed, "PCI") || !slices.Equal(s.Spares, cluster.SpareHosts(2)) {
		t.Errorf("v0 is fixed by %q, and the spares are %v", s.VMs[0].Fixed, s.Spares)
	}

	sha := v.config.Fingerprint
	for cause, config := range map[string]Config{
		"Login failure":        {URL: v.config.URL, Login: "reader:hunter3", Fingerprint: sha},
		"--fingerprint " + sha: {URL: v.config.URL, Login: v.config.Login},
		"not the one given":    {URL: v.config.URL, Login: v.config.Login, Fingerprint: strings.Repeat("00", 32)},
	} {
		v.config = config
		if _, err := v.read(t, 0); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

// The simulator's own history is noise, so values are checked here.
func TestSamplesAreFiledByTheirTimes(t *testing.T) {
	nan, now, id := float32(math.NaN()), time.Unix(10_000, 0), ref{Value: "vm"}
	vm := cluster.VM{Size: cluster.Resources{2 * cluster.Core, cluster.GiB}, Speed: 2000, History: cluster.History{CPU: []float32{nan, nan, nan, 0.1}, Memory: []float32{nan, nan, nan, nan}}}
	in := inventory{s: &cluster.Snapshot{Step: 5 * time.Minute, VMs: []cluster.VM{vm}}, vmAt: map[ref]int{id: 0}}
	metric := &types.PerfEntityMetric{PerfEntityMetricBase: types.PerfEntityMetricBase{Entity: id}}
	for _, ago := range []time.Duration{40, 940, 340, 640, 1240} {
		metric.SampleInfo = append(metric.SampleInfo, types.PerfSampleInfo{Timestamp: now.Add(-ago * time.Second)})
	}
	for counter, values := range [][]int64{{4000, 1000, 9000, -1, 2000}, {1 << 19, 1 << 18}} {
		metric.Value = append(metric.Value, &types.PerfMetricIntSeries{PerfMetricSeries: types.PerfMetricSeries{Id: types.PerfMetricId{CounterId: int32(counter)}}, Value: values})
	}
	if in.note(metric, now, 0); fmt.Sprint(vm.History) != "{[0.25 NaN 1 0.1] [0.25 NaN NaN 0.5]}" {
		t.Errorf("got %v", vm.History)
	}
}
