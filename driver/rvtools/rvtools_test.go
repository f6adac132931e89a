package rvtools_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver/rvtools"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/snapshot"
)

func tidy() map[string]string {
	return map[string]string{
		"vHost": `Host|Datacenter|Cluster|in Maintenance Mode|Speed|# CPU|# Cores|# Memory
a|dc|prod|False|2000|2|32|262144
b|dc|prod|True|3000|2|16|131072
c|other|prod|False|2500|1|8|65536
d|dc||False|2500|1|8|65536`,
		"vInfo": `VM|Powerstate|Template|CPUs|Memory|Datacenter|Cluster|Host|VM ID
web|poweredOn|False|4|8192|dc|prod|a|vm-1
web|poweredOn|False|2|4096|dc|prod|B|vm-2
old|poweredOff|False|2|4096|dc|prod|a|vm-3
gold|poweredOn|True|2|4096|dc|prod|a|vm-4
far|poweredOn|False|1|1024|other|prod|c|vm-5
lone|poweredOn|False|1|1024|dc||d|vm-6`,
		"vCPU":      "VM|Overall|VM ID\nweb|3000|vm-2\nweb|2000|vm-1\nfar|2600|vm-5\nlone|0|vm-6",
		"vMemory":   "VM|Consumed|Consumed Overhead|Host\nweb|1024|9|b\nweb|4096|9|a\nfar|512|9|c\nlone|256|9|d",
		"vMetaData": "RVTools version|xlsx creation datetime\n4.7.1|2026/03/01 12:30:00",
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, sheets map[string]string) (*cluster.Snapshot, error) {
	t.Helper()
	book := excelize.NewFile()
	for name, text := range sheets {
		_, err := book.NewSheet(name)
		must(t, err)
		for y, line := range strings.Split(text, "\n") {
			var row []any
			for cell := range strings.SplitSeq(line, "|") {
				if number, err := strconv.Atoi(cell); err == nil {
					row = append(row, number)
				} else {
					row = append(row, cell)
				}
			}
			must(t, book.SetSheetRow(name, fmt.Sprint("A", y+1), &row))
		}
	}
	path := filepath.Join(t.TempDir(), "export.xlsx")
	must(t, book.SaveAs(path))
	return rvtools.New(path).Snapshot(t.Context(), 0)
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func warns(t *testing.T, s *cluster.Snapshot, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if all := strings.Join(s.Warnings, "\n"); !strings.Contains(all, part) {
			t.Errorf("%q is not among the warnings:\n%s", part, all)
		}
	}
}

func TestTidyWorkbook(t *testing.T) {
	s, err := read(t, tidy())
	must(t, err)
	var lines []string
	for _, vm := range s.VMs {
		lines = append(lines, fmt.Sprint(vm.ID, " ", vm.Host, vm.MIPS(), vm.Size[cluster.Memory]/cluster.GiB, vm.History))
	}
	for rule := range s.Rules {
		lines = append(lines, s.Describe(rule))
	}
	equal(t, lines, []string{
		"web 0 8000 8 {[0.25] [0.5]}", "web#2 1 6000 4 {[0.5] [0.25]}", "far 2 2500 1 {[1] [0.5]}", "lone 3 2500 1 {[0] [0.25]}",
		"pin (web, web#2) to a, b [vSphere cluster prod]", "pin (far) to c [vSphere cluster prod]", "pin (lone) to d [host in no vSphere cluster]",
	})
	equal(t, s.Hosts[1], cluster.Host{
		ID: "b", Size: cluster.Resources{16 * cluster.Core, 128 * cluster.GiB}, Speed: 3000, Maintenance: true, KeepOn: true,
		Labels: map[string]string{"cluster": "prod", "datacenter": "dc"},
	})
	equal(t, s.Time, time.Duration(time.Date(2026, 3, 1, 12, 30, 0, 0, time.UTC).UnixNano()))
	equal(t, s.Overcommit, cluster.Overcommit{CPU: math.Inf(1)})
	warns(t, s, `vInfo:3: the name "web" is taken`)
	equal(t, len(s.Warnings), 1)
	equal(t, s.Stopped, []cluster.StoppedVM{{ID: "old"}, {ID: "gold"}})
}

func TestOtherSpellingsReadTheSame(t *testing.T) {
	want, err := read(t, tidy())
	must(t, err)
	want.Warnings = nil
	inUnit := func(unit string) func(string) string {
		return strings.NewReplacer("Memory", "Memory"+unit, "Consumed|", "Consumed"+unit+"|", "Speed", "Speed MHz").Replace
	}
	for name, respell := range map[string]func(string) string{
		"capitals": strings.ToUpper, "MB": inUnit(" MB"), "MiB": inUnit(" (MiB)"),
		"title": func(header string) string { return "Inventory of March\n\n" + header + "\n" },
	} {
		t.Run(name, func(t *testing.T) {
			sheets := map[string]string{}
			for sheet, text := range tidy() {
				header, rows, _ := strings.Cut(text, "\n")
				sheets[strings.ToUpper(sheet)] = respell(header) + "\n" + strings.ReplaceAll(rows, "False", "FALSE")
			}
			got, err := read(t, sheets)
			must(t, err)
			got.Warnings = nil
			equal(t, got, want)
		})
	}
}

func TestUntidyRowsAreReported(t *testing.T) {
	sheets := tidy()
	sheets["vHost"] += "\na|dc|prod|False|2000|2|32|262144\ne|dc|prod|False|0|2|32|262144"
	sheets["vInfo"] += "\n\ncut|poweredOn\nodd|perhaps|False|1|1024\nlost|poweredOn|False|1|1024|dc|prod|e\nfar|poweredOn|False|1|1024|other|prod|c|vm-5"
	sheets["vCPU"] = "VM|Overall\nweb|100\nfar|NaN"
	delete(sheets, "vMemory")
	s, err := read(t, sheets)
	must(t, err)
	warns(t, s, `vHost:6: host "a" is listed again`, `vHost:7: column "Speed"`, `vInfo:9: column "CPUs"`, `vInfo:10: column "Powerstate"`,
		`vInfo:11: VM "lost" runs on "e"`, `vInfo:12: VM "far" repeats row 6`, "vCPU:2: several", `vCPU:3: column "Overall"`,
		`no row for VM "lone" (vInfo row 7)`, `no sheet "vMemory"`)
	equal(t, []int{len(s.Hosts), len(s.VMs), s.VMs[4].Host, len(s.VMs[2].History.CPU)}, []int{5, 5, 4, 0})
	equal(t, s.Hosts[4].State, cluster.Unknown)
	equal(t, s.Describe(0), "pin (web, web#2, lost) to a, b, e [vSphere cluster prod]")
}

func TestWhatCannotBeReadIsAnError(t *testing.T) {
	for want, sheets := range map[string]map[string]string{
		`no sheet "vInfo"`:    {"vHost": tidy()["vHost"]},
		`no column "# Cores"`: {"vHost": "Host|Speed|# Memory"},
		"no host that can":    {"vHost": "Host|Speed|# Cores|# Memory\na|2000"},
	} {
		if _, err := read(t, sheets); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestPublicSample(t *testing.T) {
	s, err := rvtools.New(testenv.Shared(t, "data/inventory/rvtools-migration-planner-example1.xlsx")).Snapshot(t.Context(), 0)
	must(t, err)
	var cores, memory int64
	for _, host := range s.Hosts[:7] {
		cores, memory = cores+host.Size[cluster.CPU]/cluster.Core, memory+host.Size[cluster.Memory]/cluster.MiB
	}
	equal(t, []int64{int64(len(s.Hosts)), cores, memory, int64(len(s.VMs))}, []int64{9, 224, 1832579, 2})
	for _, vm := range s.VMs {
		equal(t, s.Hosts[vm.Host].State, cluster.Unknown)
	}
	equal(t, s.VMs[0].Size, cluster.Resources{3 * cluster.Core, 3526 * cluster.MiB})
	equal(t, s.VMs[1].Size, cluster.Resources{13 * cluster.Core, 34321 * cluster.MiB})
	equal(t, math.Round(s.VMs[1].Demand()), 3304.0)
	warns(t, s, `vInfo:4: VM "vm-3" runs on`, `vInfo:9: VM "vm-8" runs on`, `vInfo:10: column "CPUs"`)
	equal(t, len(s.Stopped), 6)

	var file bytes.Buffer
	must(t, snapshot.Write(&file, s))
	path := filepath.Join(t.TempDir(), "snapshot.json")
	must(t, os.WriteFile(path, file.Bytes(), 0o600))
	again, _, err := snapshot.Read(path)
	must(t, err)
	equal(t, again.Rules, s.Rules)
}
