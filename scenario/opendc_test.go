package scenario

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

func topologyOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "topology.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return "policy: none\ntopology: " + path + "\n"
}

func TestOpenDCHostsOfEachFormStayOn(t *testing.T) {
	const cpu, power = `"cpu": {"coreCount": 4, "coreSpeed": "2 GHz"}`, `"idlePower": "50 Watts", "maxPower": "0.1 kilowatts"}`
	for text, kWh := range map[string]float64{
		`{"clusters": [{"hosts": [{"count": 3, ` + cpu + `, "memory": {"size": "8 GiB"}, "cpuPowerModel": {"type": "cubic", ` + power + `}]}]}`:        0.15,
		`{"datacenters": [{"clusters": [{"count": 2, "hosts": [{` + cpu + `, "memory": {"size": "8000000000 Bytes"}}]}]}]}`:                            0.4,
		`{"clusters": [{"hosts": [{"count": 5000, ` + cpu + `, "memory": {"memorySize": 2e12}}]}]}`:                                                    1000,
		`{"clusters": [{"hosts": [{"cpus": [{"coreCount": 2, "coreSpeed": 900}], "memory": {"memorySize": 4096}}]}]}`:                                  0.2,
		`{"clusters": [{"hosts": [{` + cpu + `, "memory": {"size": 4096}, "gpu": {"count": 2}, "gpuPowerModel": {"type": "linear", ` + power + `}]}]}`: 0.3,
	} {
		s, err := loadStudy(t, topologyOf(t, text)+"duration: 1h\nvms: [{name: v, cpu: 1, memory: 1}]")
		r := runStudy(t, s, err)
		if told := strings.Contains(fmt.Sprint(s.Warnings), "memory sets no limit"); r.VMsPlaced != 1 || math.Abs(r.EnergyKWh-kWh) > 1e-6 || told != strings.Contains(text, "2e12") {
			t.Errorf("%s: %d placed, %g kWh, %q", text, r.VMsPlaced, r.EnergyKWh, s.Warnings)
		}
	}
}

func TestOpenDCTasksWaitForTheirParents(t *testing.T) {
	type task struct {
		ID       int32   `parquet:"id"`
		Submit   int64   `parquet:"submission_time"`
		Cores    int32   `parquet:"cpu_count"`
		Capacity float64 `parquet:"cpu_capacity"`
		Memory   int64   `parquet:"mem_capacity"`
		GPUs     int32   `parquet:"gpu_count,optional"`
		Parents  []int32 `parquet:"parents,list"`
		Children []int32 `parquet:"children"`
	}
	type fragment struct {
		ID       int32   `parquet:"id"`
		Duration int64   `parquet:"duration"`
		Usage    float64 `parquet:"cpu_usage"`
	}
	folder := t.TempDir()
	load := func(change func(first *task)) (*Scenario, error) {
		// 1 and 2 come before 3, which has no fragments. Then comes 4, and then 5.
		tasks := []task{{ID: 1}, {ID: 2}, {ID: 3, Parents: []int32{1, 2}}, {ID: 4, Parents: []int32{3}, Children: []int32{5}}, {ID: 5}}
		for i := range tasks {
			tasks[i].Cores, tasks[i].Capacity, tasks[i].Memory = 1, 1000, 1000
		}
		change(&tasks[0])
		for _, err := range []error{
			parquet.WriteFile(filepath.Join(folder, "tasks.parquet"), tasks),
			parquet.WriteFile(filepath.Join(folder, "fragments.parquet"), []fragment{{1, 1000, 1}, {2, 2000, 1}, {4, 10000, 1}, {5, 20000, 1}}),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		return loadStudy(t, oneHost+"usage: "+folder)
	}
	s, err := load(func(*task) {})
	if r := runStudy(t, s, err); r.Duration != 32 {
		t.Errorf("the run lasts %g s", r.Duration)
	}
	for want, change := range map[string]func(*task){
		"row 1: the task needs a GPU":   func(first *task) { first.GPUs = 1 },
		`row 1: the task "1" names "9"`: func(first *task) { first.Parents = []int32{9} },
	} {
		if _, err := load(change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// OpenDC's own test of its first demo expects 1.21125541e10 J.
func TestOpenDCDemoGivesItsFigure(t *testing.T) {
	s, err := loadStudy(t, topologyOf(t, `{"clusters": [{"hosts": [{"count": 279, "cpu": {"coreCount": 16, "coreSpeed": 2100},
		"memory": {"size": 100000}, "cpuPowerModel": {"idlePower": 32, "maxPower": 180}}]}]}`)+"usage: "+testenv.Shared(t, "data/opendc/surf_week"))
	if r := runStudy(t, s, err); math.Abs(r.EnergyKWh*3.6e6/1.21125541e10-1) > 1e-6 {
		t.Errorf("got %f kWh", r.EnergyKWh)
	}
}

func TestOpenDCPowerFollowsItsFormula(t *testing.T) {
	usage := filepath.Join(t.TempDir(), "usage.csv")
	if err := os.WriteFile(usage, []byte("time,vm,cpu\n0,a,0.25%\n1800,a,0.25%\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := loadStudy(t, topologyOf(t, `{"clusters": [{"hosts": [{"cpu": {"coreCount": 1, "coreSpeed": 1000},
		"memory": {"size": 4096}, "cpuPowerModel": {"type": "sqrt", "idlePower": 100, "maxPower": 200}}]}]}`)+"vms: [{name: v, cpu: 1, memory: 1}]\nusage: "+usage)
	if r := runStudy(t, s, err); math.Abs(r.EnergyKWh-0.105) > 1e-9 {
		t.Errorf("got %g kWh", r.EnergyKWh)
	}
}
