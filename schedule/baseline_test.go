package schedule

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

func readJobFile(t testing.TB, path string) (*Problem, *trace.JobFile) {
	t.Helper()
	file, _, err := trace.Jobs(path, trace.JobOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if !file.Log {
		file.Capacity = cluster.Resources{20 * cluster.Core, 20 * cluster.GiB, 20 * cluster.GiB}
	}
	return &Problem{Hosts: []cluster.Host{{ID: "pool", Size: file.Capacity}}, Jobs: file.Jobs, Bounded: file.Log}, &file
}

func TestBaselinesMatchTheReference(t *testing.T) {
	// Each holds the slowdown, the percentage late, and the percentage dropped.
	for load, policies := range map[string]map[string][3]float64{
		"0.7": {
			"first-fit": {2.7002, 24.40, 18.20}, "sjf": {1.7535, 11.93, 10.07}, "ljf": {4.4905, 27.40, 22.33},
			"edf": {1.8999, 12.93, 9.33}, "packer": {2.7366, 19.73, 15.80}, "tetris": {1.7691, 12.13, 10.07},
		},
		"1.1": {
			"first-fit": {4.6082, 43.87, 33.93}, "sjf": {2.3140, 23.07, 17.13}, "ljf": {8.1371, 47.87, 42.87},
			"edf": {2.5458, 26.40, 14.67}, "packer": {5.0273, 38.67, 31.93}, "tetris": {2.2636, 21.60, 18.87},
		},
	} {
		text, err := exec.CommandContext(t.Context(), testenv.Program(t, "python3"), testenv.Shared(t, "tools/gen_jobs.py"), "1", load, "30", "50").Output()
		path := filepath.Join(t.TempDir(), "jobs.csv")
		if err != nil || os.WriteFile(path, text, 0o600) != nil {
			t.Fatal("cannot generate the jobs:", err)
		}
		p, _ := readJobFile(t, path)
		dropping := *p
		dropping.Goal = Deadlines
		for name, want := range policies {
			all, dropped := runSpec(t, p, name), runSpec(t, &dropping, name)
			got := [3]float64{math.Round(all.MeanSlowdown*1e4) / 1e4, math.Round(all.MissedShare*1e4) / 100, math.Round(dropped.MissedShare*1e4) / 100}
			if got != want {
				t.Errorf("%s at load %s: got %v, want %v", name, load, got, want)
			}
		}
	}
}

func TestQueuePoliciesOnTheLublinWindows(t *testing.T) {
	p, file := readJobFile(t, testenv.Shared(t, "data/swf/lublin_256.swf.gz"))
	mean := func(spec string) (slowdown, hours float64) {
		for _, first := range []int{1981, 2756, 4299, 8850, 3316, 2714, 5228, 7762, 4022, 7085} {
			p.Jobs, _, _ = file.Window(first, 1024)
			r := runSpec(t, p, spec)
			slowdown, hours = slowdown+r.MeanBoundedSlowdown/10, hours+r.LongestWait/3600/10
		}
		return slowdown, hours
	}
	if slowdown, hours := mean("easy"); math.Round(slowdown) != 271 || math.Round(hours) != 70 {
		t.Errorf("easy: %v and %v h, want 271 and 70 h", slowdown, hours)
	}
	// RLScheduler publishes this for FCFS without backfilling.
	if slowdown, _ := mean("fifo"); math.Abs(slowdown-7273.77) > 0.005 {
		t.Errorf("fifo: %v, want 7273.77", slowdown)
	}
	// Its figures with backfilling, that of WFP3 with the sign of the wait put right.
	for spec, published := range map[string]float64{"f1": 75.07, "wfp3": 126.43} {
		if slowdown, _ := mean(spec); slowdown > published {
			t.Errorf("%s: %v is worse than the published %v", spec, slowdown, published)
		}
	}
}

func TestRankedPoliciesBackfillOnlyWhatDelaysNothing(t *testing.T) {
	job := func(id string, submit, run time.Duration, cores int64) workload.Job {
		return workload.Job{ID: id, Submit: submit * time.Second, Runtime: run * time.Second, Size: cluster.Resources{cores * cluster.Core}}
	}
	p := &Problem{
		Hosts: []cluster.Host{{ID: "pool", Size: cluster.Resources{4 * cluster.Core}}},
		Jobs:  []workload.Job{job("running", 0, 100, 2), job("first", 1, 10, 4), job("long", 50, 200, 1), job("short", 50, 20, 1)},
	}
	for name := range strings.FieldsSeq("f1 wfp3") {
		for spec, want := range map[string][3]float64{name: {100, 110, 50}, name + ":backfill=no": {100, 110, 110}} {
			ends := runSpec(t, p, spec).Ends
			if got := [3]float64{ends[1].Start.Seconds(), ends[2].Start.Seconds(), ends[3].Start.Seconds()}; got != want {
				t.Errorf("%s starts them at %v, want %v", spec, got, want)
			}
		}
	}
}

func BenchmarkHPC2NUnderEasy(b *testing.B) {
	path := testenv.Shared(b, "data/swf/HPC2N-2002-2.2-cln.swf.gz")
	for b.Loop() {
		p, _ := readJobFile(b, path)
		if r := runSpec(b, p, "easy"); r.Scheduled+r.Postponed != 202871 {
			b.Fatalf("%d jobs ran", r.Scheduled+r.Postponed)
		}
	}
}
