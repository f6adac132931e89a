package rvtools_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/cluster"
)

// trio has three hosts and four VMs of one cluster, with further columns for each.
func trio(hostColumns, vmColumns []string) map[string]string {
	join := func(rows, more []string) string {
		for i := range more {
			rows[i] += "|" + more[i]
		}
		return strings.Join(rows, "\n")
	}
	return map[string]string{
		"vHost": join([]string{"Host|Cluster|Speed|# Cores|# Memory", "a|p|2000|10|102400", "b|p|2000|10|102400", "c|p|2000|10|102400"}, hostColumns),
		"vInfo": join([]string{
			"VM|Powerstate|CPUs|Memory|Cluster|Host", "w|poweredOn|2|4096|p|a", "x|poweredOn|6|4096|p|a", "y|poweredOn|2|4096|p|b", "z|poweredOn|2|4096|p|c",
		}, vmColumns),
	}
}

// limits lists the rules after the cluster's pin, the fixed VMs, and the hosts in doubt.
func limits(t *testing.T, sheets map[string]string) (lines []string) {
	t.Helper()
	s, err := read(t, sheets)
	must(t, err)
	for rule := 1; rule < len(s.Rules); rule++ {
		lines = append(lines, s.Describe(rule))
	}
	for _, vm := range s.VMs {
		if vm.Fixed != "" {
			lines = append(lines, vm.ID+": "+vm.Fixed)
		}
	}
	for _, h := range s.Hosts {
		if h.UnknownLoad != "" {
			lines = append(lines, h.ID+": "+h.UnknownLoad)
		}
	}
	return lines
}

func TestInternalNamesReadTheSame(t *testing.T) {
	want, err := read(t, tidy())
	must(t, err)
	for _, prefix := range []string{"", "tab", "RVTools_tab"} {
		sheets := map[string]string{"vMetaData": tidy()["vMetaData"]}
		for sheet, header := range map[string]string{
			"vHost":   "Name|Datacenter|Cluster|inMaintenanceMode|CpuMhz|NumCpu|NumCpuCores|MemorySize",
			"vInfo":   "VMName|Powerstate|Template|CPUs|Memory|DataCenter|Cluster|Host|ObjectID",
			"vCPU":    "VMName|OverallCpuUsage|ObjectID",
			"vMemory": "VMName|HostMemoryUsage|consumedOverheadMemory|Host",
		} {
			_, rows, _ := strings.Cut(tidy()[sheet], "\n")
			sheets[prefix+sheet] = sheet + strings.ReplaceAll(header, "|", "|"+sheet) + "\n" + rows
		}
		got, err := read(t, sheets)
		must(t, err)
		got.Warnings = want.Warnings
		equal(t, got, want)
	}
}

func TestDRSRules(t *testing.T) {
	equal(t, limits(t, trio(nil, []string{
		"Cluster rule(s)|Cluster rule name(s)", "Affinity, Anti Affinity|pair, split", "Affinity|pair", "Anti-Affinity|split", "VM Host|licensed",
	})), []string{
		"together (w, x) [DRS rule pair]", "apart (w, y) [DRS rule split]",
		`z: the export does not say what its DRS rule "licensed" (VM Host) allows`,
	})
	equal(t, limits(t, trio(nil, []string{"Cluster rule(s)", "Affinity"})), []string{"w: the kinds and names of its DRS rules do not pair up"})
}

func TestHostsOwnFigures(t *testing.T) {
	sheets := trio([]string{"CPU usage %|Memory usage %|HT Active|in Quarantine Mode", "20|50|True|False", "25%|1|False|True", "much|||"}, nil)
	sheets["vCPU"] = "VM|Overall\ny|1000"
	s, err := read(t, sheets)
	must(t, err)
	a, b := s.Hosts[0], s.Hosts[1]
	equal(t, fmt.Sprint(s.VMs[0].Demand(), s.VMs[1].Demand(), s.VMs[2].Demand(), s.VMs[3].Demand()), "1000 3000 1000 4000")
	equal(t, []int64{a.OwnCPU, a.OwnMemory, b.OwnCPU, b.OwnMemory}, []int64{0, 42 * cluster.GiB, 2 * cluster.Core, 0})
	equal(t, []any{a.Threads, b.Threads, a.MIPS(), b.Cordoned}, []any{20, 0, 20000.0, true})
}

func TestAVMThatIsLeftOutLeavesItsHostInDoubt(t *testing.T) {
	for row, want := range map[string]string{
		"v|poweredOn|2|200,704|p|b": "b", "v|running?|2|1024|p|c": "c", "v|poweredOn||1024|p|": "abc", "v|poweredOff|||p|a": "",
	} {
		sheets, doubted := trio(nil, nil), ""
		sheets["vInfo"] += "\n" + row
		for _, line := range limits(t, sheets) {
			doubted += line[:1]
		}
		equal(t, doubted, want)
	}
	equal(t, limits(t, trio([]string{"# VMs total|# VMs", "9|2", "9|3", "9|1"}, nil)), []string{"b: vHost counts 3 VMs on it, and vInfo has 1"})
	equal(t, limits(t, trio([]string{"# VMs total|# VMs", "9|1", "9|2", "9|1"}, nil)), []string(nil))
}

func TestWhatVMotionWouldRefuse(t *testing.T) {
	equal(t, limits(t, trio([]string{"CPU Model", "Intel(R) Xeon(R)", "Intel(R) Xeon(R)", "AMD EPYC"}, nil)),
		[]string{"pin (w, x, y) to a, b [needs a CPU of the same maker]", "z: needs a CPU of the same maker"})
	equal(t, limits(t, trio([]string{"Current EVC|Max EVC", "|intel-icelake", "|intel-haswell", "|intel-icelake"},
		[]string{"min Required EVC Mode Key", "intel-skylake", "intel-haswell"})), []string{"pin (w) to a, c [needs EVC mode intel-skylake]"})
	sheets := trio(nil, []string{"Path", "[own a] w/w.vmx", "[san] x/x.vmx", "[san] y/y.vmx"})
	sheets["vDatastore"] = "Name|# Hosts|Hosts\nown a|1|a\nsan|3|a, b, c\nfast|2|b, c"
	sheets["vDisk"] = "VM|Path\ny|[fast] y/y.vmdk"
	equal(t, limits(t, sheets), []string{"pin (w) to a [needs datastore own a]", "pin (y) to b, c [needs datastore fast]"})
}
