package study_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/cli"
	"github.com/tonnage/tonnage/internal/study"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func lines(n int, line func(i int) string) (text string) {
	var all strings.Builder
	for i := range n {
		all.WriteString(line(i) + "\n")
	}
	return all.String()
}

func run(t *testing.T, line string, code int) string {
	t.Helper()
	var said strings.Builder
	if got := cli.Run(t.Context(), strings.Fields(line)[1:], &said, &said); got != code {
		t.Fatalf("%s: exit code %d\n%s", line, got, &said)
	}
	return said.String()
}

// writeTraces makes a small trace in the form of each published one.
func writeTraces(t *testing.T) map[string]string {
	for i := range 24 {
		write(t, fmt.Sprintf("days/%d/vm%d", i%2, i), lines(14, func(at int) string { return fmt.Sprint((at*at + 7*i) % 90) }))
	}
	write(t, "days/README", "Two days.")
	write(t, "log.swf", lines(400, func(i int) string {
		return fmt.Sprintf("%d %d 0 %d %d -1 -1 -1 -1 -1 1 1 1 1 1 1 -1 -1", i+1, 900*i, 700+13*i, 1+i%32)
	}))
	write(t, "gpu/openb_node_list_gpu_node.csv", "sn,cpu_milli,memory_mib,gpu,model\na,64000,262144,4,T4\nb,64000,262144,2,P100\n")
	write(t, "gpu/openb_pod_list_default.csv", "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\np,2000,1024,1,300,\nq,4000,2048,1,1000,T4\n")
	write(t, "carbon.csv", "time,value\n"+lines(4*370, func(i int) string {
		return fmt.Sprint(time.Date(2019, 12, 30, 6*i, 0, 0, 0, time.UTC).Format(time.DateTime), ",", 400-50*(i%4))
	}))
	return map[string]string{"planetlab": "days", "isaps": "log.swf", "fgd": "gpu", "wait-awhile": "carbon.csv"}
}

// shorter makes a study's files and commands quick to run.
var shorter = strings.NewReplacer("vms: 400, duration: 1d", "vms: 20, duration: 2h", "duration=3d", "duration=4h", "seeds: 10", "seeds: 1",
	"jobs-2h.csv, jobs-4h.csv, jobs-6h.csv, ", "", "count: 400", "count: 10", "start: 2020-01-01", "start: 2020-01-01\nduration: 9d",
	"--out model.json", "--out model.json --effort 0.001 --window 0:200", "test.csv --model", "test.csv --window 0:100 --model", "tonnage place", "tonnage place --effort 0.01")

func TestEveryStudyRuns(t *testing.T) {
	for _, s := range study.All() {
		t.Run(s.Name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			line := "tonnage init paper --study " + s.Name
			if s.Trace != "" {
				run(t, line, 2)
				line += " --trace " + writeTraces(t)[s.Name]
			}
			said := run(t, line, 0)
			if !strings.Contains(said, s.Commands[0]) || !strings.Contains(s.Paper, `"`) || !strings.Contains(said, s.Paper) || !strings.Contains(said, s.Departures[0]) {
				t.Error(said)
			}
			t.Chdir("paper")
			names, _ := filepath.Glob("*.yaml")
			for _, name := range names {
				text, _ := os.ReadFile(name)
				write(t, name, shorter.Replace(string(text)))
			}
			for _, command := range s.Commands {
				run(t, shorter.Replace(command), 0)
			}
			figures, _ := filepath.Glob("figures/*.pdf")
			if _, err := os.Stat("figures/table.tex"); err != nil || len(figures) == 0 {
				t.Errorf("%d figures, %v", len(figures), err)
			}
		})
	}
}

func TestPlanetLabTakesOneDayOrAll(t *testing.T) {
	t.Chdir(t.TempDir())
	writeTraces(t)
	for trace, days := range map[string]int{"days": 2, "days/1": 1} {
		folder := fmt.Sprint("of-", days)
		run(t, "tonnage init "+folder+" --study planetlab --trace "+trace, 0)
		if text, _ := os.ReadFile(folder + "/sweep.yaml"); strings.Count(string(text), `- "../days/`) != days {
			t.Errorf("%s gave\n%s", trace, text)
		}
	}
	for _, flags := range []string{"planetlab --trace gpu", "planetlab --trace absent", "fgd --trace days", "isaps --trace carbon.csv", "bnb --trace days", "planetlap"} {
		if run(t, "tonnage init wrong --study "+flags, 2); os.Remove("wrong") == nil {
			t.Errorf("%s made a folder", flags)
		}
	}
}
