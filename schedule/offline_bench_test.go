package schedule_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/trace"
)

func BenchmarkOfflineSets(b *testing.B) {
	for _, row := range []struct {
		load string
		goal schedule.Goal
	}{{"0.7", schedule.Slowdown}, {"1.1", schedule.Deadlines}} {
		b.Run(string(row.goal), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "jobs.csv")
			text, err := exec.CommandContext(b.Context(), testenv.Program(b, "python3"), testenv.Shared(b, "tools/gen_jobs.py"), "1", row.load, "30", "50").Output()
			if err == nil {
				err = os.WriteFile(path, text, 0o600)
			}
			if err != nil {
				b.Fatal(err)
			}
			file, _, err := trace.Jobs(path, trace.JobOptions{})
			if err != nil {
				b.Fatal(err)
			}
			// The pool has 20 units of each resource, and the greatest demand is 10.
			var pool cluster.Resources
			for _, j := range file.Jobs {
				for r, size := range j.Size {
					pool[r] = max(pool[r], 2*size)
				}
			}
			measureOffline(b, &schedule.Problem{Hosts: []cluster.Host{{ID: "pool", Size: pool}}, Jobs: file.Jobs, Goal: row.goal})
		})
	}
}

func BenchmarkOfflineLog(b *testing.B) {
	for _, name := range []string{"lublin_256", "SDSC-SP2-1998-4.2-cln"} {
		b.Run(name, func(b *testing.B) {
			file, _, err := trace.Jobs(testenv.Shared(b, "data/swf/"+name+".swf.gz"), trace.JobOptions{})
			if err != nil {
				b.Fatal(err)
			}
			measureOffline(b, &schedule.Problem{Hosts: []cluster.Host{{ID: "pool", Size: file.Capacity}}, Jobs: file.Jobs, Bounded: true})
		})
	}
}

func measureOffline(b *testing.B, p *schedule.Problem) {
	b.Helper()
	var table schedule.Timetable
	sjf, _ := schedule.New("sjf", 0)
	base, err := schedule.Run(b.Context(), p, sjf)
	for err == nil && b.Loop() {
		table, err = schedule.Offline(b.Context(), p, schedule.OfflineOptions{})
	}
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(p.Loss(&base), "sjf")
	b.ReportMetric(p.Loss(&table.Result), "loss")
	b.Logf("loss %.5f, bound %.5f", p.Loss(&table.Result), table.Bound)
	b.ReportMetric(table.Bound, "bound")
	b.ReportMetric(table.LongestWait/3600, "longest-wait-h")
}
