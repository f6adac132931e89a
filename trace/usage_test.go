package trace

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/workload"
)

func sharedUsage(t *testing.T, name string) ([]workload.Series, string) {
	t.Helper()
	series, warnings, err := Usage(testenv.Shared(t, name), "")
	if err != nil {
		t.Fatal(err)
	}
	return series, strings.Join(warnings, "\n")
}

func totals(series []workload.Series) (samples int, cpu, memory float64) {
	for _, s := range series {
		samples += len(s.Times)
		for _, v := range s.CPU.Values {
			cpu += 100 * v
		}
		for _, v := range s.Memory.Values {
			memory += 100 * v
		}
	}
	return samples, cpu, memory
}

func TestPlanetLabCheckFigures(t *testing.T) {
	for day, want := range map[string][2]int{
		"20110303": {1052, 3730979}, "20110306": {898, 2958567}, "20110309": {1061, 3270541}, "20110322": {1516, 4044554},
		"20110403": {1463, 5222074}, "20110409": {1358, 4348839}, "20110411": {1233, 4104606},
	} {
		series, _ := sharedUsage(t, "data/planetlab/"+day+".tar.gz")
		samples, cpu, _ := totals(series)
		if got := [2]int{len(series), int(math.Round(cpu))}; got != want || samples != 288*want[0] || series[0].End != 24*time.Hour {
			t.Errorf("%s: VMs and sum are %v in %d samples, want %v", day, got, samples, want)
		}
	}
}

func TestGoogleCheckFigures(t *testing.T) {
	series, warnings := sharedUsage(t, "data/usage/GCD_VMs.tar.gz")
	samples, cpu, memory := totals(series)
	cpu, memory = cpu/float64(samples), memory/float64(samples)
	if len(series) != 1600 || math.Abs(cpu-21.849631) > 1e-6 || math.Abs(memory-19.558832) > 1e-6 || !strings.Contains(warnings, "memory above 100%") {
		t.Errorf("%d VMs with means %f and %f; warnings: %s", len(series), cpu, memory, warnings)
	}
}

func TestBitbrainsCheckFigures(t *testing.T) {
	series, warnings := sharedUsage(t, "data/bitbrains/fastStorage-179vms.tar.gz")
	if samples, _, _ := totals(series); len(series) != 179 || samples != 1564902-41263 {
		t.Errorf("%d VMs and %d samples", len(series), samples)
	}
	for _, want := range []string{"2013-08-12T13:40:46Z", "41263 rows repeat", "687 gaps", "164943 rows have 0 cores", "45239 rows have CPU above"} {
		if !strings.Contains(warnings, want) {
			t.Errorf("no warning of %q in:\n%s", want, warnings)
		}
	}
	first := series[0]
	samples, cpu, _ := totals(series[:1])
	if first.Name != "1" || first.Size != (cluster.Resources{4 * cluster.Core, 64 * cluster.GiB}) || math.Abs(cpu/float64(samples)-4.022632) > 1e-6 {
		t.Errorf("%s has size %v and a mean of %f%% over %d samples", first.Name, first.Size, cpu/float64(samples), samples)
	}
}

func usageOf(t *testing.T, files ...string) ([]workload.Series, error) {
	t.Helper()
	dir := t.TempDir()
	for i, text := range files {
		if err := os.WriteFile(filepath.Join(dir, string(rune('a'+i))), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	series, _, err := Usage(dir, "")
	return series, err
}

func TestLongTableInAnyForm(t *testing.T) {
	want := []workload.Series{
		{
			Name: "db", Times: []time.Duration{time.Minute}, End: 2 * time.Minute,
			CPU: workload.Samples{Values: []float64{0.5}},
		},
		{
			Name: "web", Times: []time.Duration{0, time.Minute}, End: 2 * time.Minute,
			CPU:    workload.Samples{Values: []float64{1.5, 2}, Absolute: true},
			Memory: workload.Samples{Values: []float64{1 << 30, 1 << 29}, Absolute: true},
		},
	}
	for _, files := range [][]string{
		{"time,vm,cpu,memory\n0,web,1.5,1\n60,web,2,512MiB\n60,db,50%,\n"},
		{"Load\r\n\r\nVM;Time;CPU;Memory\r\nweb;1m;2;0,5\r\ndb;1m;50%;\r\nweb;0;1,5;1\r\nweb;0;1,5;1\r\n"},
		{"time,vm,cpu,memory\n2026-03-01 10:00,web,1.5,1\n2026-03-01 10:01,web,2,0.5\n", "timestamp,vm,cpu (%)\n2026-03-01 10:01,db,50\n"},
		{"time,vm,cpu,memory\n1700000000,web,1.5,1\n1700000060,web,2,0.5\n1700000060,db,50%\n"},
	} {
		if got, err := usageOf(t, files...); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v", files, got, err)
		}
	}
}

func TestBadUsageNamesItsPlace(t *testing.T) {
	for want, files := range map[string][]string{
		"a:2: the line is empty":       {"10\n\n20\n"},
		`b:1: "Read me" is not`:        {"10\n", "Read me\n"},
		`a:2: "-3" is not`:             {"10\n-3\n"},
		`a:2: "7" is not percentages`:  {"10 20\n7\n"},
		"b is empty":                   {"10\n", "\n"},
		"holds no files":               {},
		"holds no samples":             {"time,vm,cpu\n"},
		`a:3: "v" has other values`:    {"time,vm,cpu\n0,v,1\n0,v,2\n"},
		"write them all one way":       {"time,vm,cpu\n0,v,1\n5,v,20%\n"},
		`a:2: column "cpu": the cell`:  {"time,vm,cpu\n0,v,\n"},
		`a:2: column "cpu": "NaN" is `: {"time,vm,cpu\n0,v,NaN\n"},
	} {
		if _, err := usageOf(t, files...); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", files, err, want)
		}
	}
}

func FuzzUsage(f *testing.F) {
	var header []string
	for _, column := range bitbrainsColumns {
		header = append(header, column.Name)
	}
	f.Add("10\n20\n")
	f.Add(grafanaWide)
	f.Add(maternaHead + maternaRows)
	f.Add("10 20.5\n")
	f.Add("time,vm,cpu,memory\n0,a,1,2\n5m,a,2,1\n")
	f.Add(strings.Join(header, ";\t") + "\n1376314846;\t2;\t5000.5;\t10.0;\t1.0E6;\t500\n1376315146;\t2;\t5000.5;\t0;\t1.0E6;\t0\n")
	f.Fuzz(func(t *testing.T, text string) {
		reader, err := newUsageFormat(recognise(text))
		if err != nil {
			t.Fatal(err)
		}
		var usage Dated[workload.Series]
		if err = reader.add(source.File{Name: "f", Text: text}); err == nil {
			usage, _, err = reader.finish()
		}
		if err != nil && !fault.IsInput(err) {
			t.Fatalf("not an input error: %v", err)
		}
		for _, s := range usage.Items {
			if !slices.IsSorted(s.Times) || len(s.CPU.Values) != len(s.Times) || !(slices.Min(s.CPU.Values) >= 0) {
				t.Fatalf("malformed series %+v", s)
			}
		}
	})
}
