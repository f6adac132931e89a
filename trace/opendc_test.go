package trace_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/trace"
)

func TestOpenDCWorkloadFigures(t *testing.T) {
	series, _, err := trace.Usage(testenv.Shared(t, "data/opendc/surf_week"), "")
	if err != nil {
		t.Fatal(err)
	}
	var fragments, usage float64
	for _, s := range series {
		for i, end := range append(slices.Clone(s.Times[1:]), s.End) {
			n := (end - s.Times[i]).Seconds() / 30
			fragments, usage = fragments+n, usage+n*s.CPU.Values[i]*s.Speed
		}
	}
	if len(series) != 6295 || fragments != 2323475 || math.Abs(usage/fragments-21863.9417) > 1e-3 {
		t.Errorf("%d tasks, %f fragments, mean %f", len(series), fragments, usage/fragments)
	}
	series, _, err = trace.Usage(testenv.Shared(t, "data/opendc/bitbrains-small"), "opendc")
	var cores int64
	for _, s := range series {
		cores += s.Size[cluster.CPU]
	}
	if err != nil || len(series) != 50 || cores != 194*cluster.Core {
		t.Errorf("%d tasks, %d cores, %v", len(series), cores, err)
	}
}

func TestOpenDCCarbonFigures(t *testing.T) {
	for name, want := range map[string][2]float64{"NL_2021-2024": {35064, 318.7775}, "FR_2022": {8735, 24.0758}} {
		path := testenv.Shared(t, "data/opendc/carbon_"+name+".parquet")
		signal, _, err := trace.OpenDCCarbon(path, time.Time{})
		var sum float64
		for _, v := range signal.Values {
			sum += v
		}
		if n := float64(len(signal.Values)); err != nil || n != want[0] || math.Abs(sum/n-want[1]) > 1e-3 || signal.Times[1] != time.Hour {
			t.Fatalf("%s: %v rows, mean %f, %v", name, n, sum/n, err)
		}
		late, _, err := trace.OpenDCCarbon(path, time.Date(2022, 6, 1, 0, 20, 0, 0, time.UTC))
		if err != nil || late.Validate() != nil || late.Times[1] != 40*time.Minute {
			t.Errorf("%s from June: %v", name, err)
		}
		if _, _, err := trace.OpenDCCarbon(path, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)); !fault.IsInput(err) {
			t.Errorf("%s from 2030: %v", name, err)
		}
	}
}

func TestOpenDCTopologyFigures(t *testing.T) {
	for name, want := range map[string][4]int64{"surfsara_NL": {277, 277 * 16, 100000 * cluster.MiB, 69}, "solvinity": {76, 3792, 512 * cluster.GiB, 106}} {
		hosts, _, err := trace.OpenDCTopology(testenv.Shared(t, "data/opendc/topology_"+name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		got := [4]int64{int64(len(hosts)), 0, hosts[0].Size[cluster.Memory], int64(math.Round(hosts[0].Power.Watts(1.0 / 16)))}
		for _, h := range hosts {
			got[1] += h.Size[cluster.CPU] / cluster.Core
		}
		if got != want {
			t.Errorf("%s: %v, want %v", name, got, want)
		}
	}
}

func TestOpenDCTopologyUnitsAndFaults(t *testing.T) {
	const good = `{"clusters":[{"count":2,"hosts":[{"cpu":{"count":2,"coreCount":4,"coreSpeed":"2.5 GHz"},"memory":{"memorySize":"8 GB"},
		"powerModel":{"modelType":"square","idlePower":"100 W","maxPower":"0.3 kW"}}]}]}`
	read := func(text string) ([]cluster.Host, error) {
		path := filepath.Join(t.TempDir(), "t.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		hosts, _, err := trace.OpenDCTopology(path)
		return hosts, err
	}
	hosts, err := read(good)
	if err != nil || len(hosts) != 2 || hosts[1].ID != "Host-1" || hosts[1].MIPS() != 20000 || hosts[1].Size[cluster.Memory] != 8e9 || hosts[1].Power.Watts(0.5) != 150 {
		t.Errorf("%+v, %v", hosts, err)
	}
	for old, bad := range map[string]string{"GHz": "GB", "square": "round", `"count":2`: `"count":2000000000`, "0.3": "0.03", "]}]}": "", `"8 GB"`: "-1"} {
		if _, err := read(strings.Replace(good, old, bad, 1)); !fault.IsInput(err) {
			t.Errorf("%s for %s: %v", bad, old, err)
		}
	}
}

func TestOpenDCMergesAndSurvivesDamage(t *testing.T) {
	type task struct {
		ID       int32     `parquet:"id"`
		Submit   time.Time `parquet:"submission_time"`
		Cores    int32     `parquet:"cpu_count"`
		Capacity float64   `parquet:"cpu_capacity"`
		Memory   int64     `parquet:"mem_capacity"`
	}
	type fragment struct {
		ID       string  `parquet:"id"`
		Duration int64   `parquet:"duration"`
		Usage    float64 `parquet:"cpu_usage"`
	}
	folder := t.TempDir()
	path := filepath.Join(folder, "fragments.parquet")
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(parquet.WriteFile(filepath.Join(folder, "tasks.parquet"), []task{{1, time.Unix(1e9+5, 0), 2, 4000, 1000}, {2, time.Unix(1e9, 0), 1, 1000, 1}}))
	must(parquet.WriteFile(path, []fragment{{"1", 1000, 500}, {"9", 1000, 1}, {"1", 1000, 500}, {"1", 1000, 4000}}))
	series, warnings, err := trace.Usage(folder, "opendc")
	must(err)
	if s := series[0]; len(series) != 1 || len(warnings) != 3 || s.End != 8*time.Second || s.Size[cluster.Memory] != cluster.MiB ||
		!slices.Equal(s.Times, []time.Duration{5 * time.Second, 7 * time.Second}) || !slices.Equal(s.CPU.Values, []float64{0.25, 2}) {
		t.Errorf("%+v, %q", series, warnings)
	}
	whole, err := os.ReadFile(path)
	must(err)
	refused := 0
	for i := range whole {
		damaged := slices.Clone(whole)
		damaged[i] ^= 0x55
		must(os.WriteFile(path, damaged, 0o600))
		if _, _, err := trace.Usage(folder, "opendc"); fault.IsInput(err) {
			refused++
		} else if err != nil {
			t.Errorf("byte %d: %v", i, err)
		}
	}
	if refused < len(whole)/4 {
		t.Errorf("only %d of %d damaged files were refused", refused, len(whole))
	}
}
