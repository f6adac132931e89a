package cli

import (
	"io"
	"os"
	"strings"
	"testing"
)

func TestOutputNeverReplacesAFileInAnInputFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.MkdirAll("traces/day", 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"traces/day/vms.csv": "time,vm,cpu\n0,a,10%\n300,a,20%\n",
		"s.yaml":             "hosts: [{name: h, count: 2, cpu: 1, memory: 1, power: [1, 2]}]\nvms: [{name: v, cpu: 1, memory: 1}]\nusage: traces\n",
		"grid.yaml":          "scenario: s.yaml\npolicies: [none]\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 { // A folder that is named like the count of hosts is no input.
		printed(t, "simulate", "s.yaml", "--usage", "", "--out", "2", "--html", "2/run.html")
	}
	for _, line := range []string{
		"simulate s.yaml --out traces/day",
		"simulate s.yaml --usage traces/day --html traces/day/vms.csv",
		"sweep grid.yaml --out new --html traces/day/vms.csv",
	} {
		if got := exits(t, strings.Fields(line), exitInput); !strings.Contains(got, " of its own") {
			t.Errorf("%s: got %s", line, got)
		}
	}
}

func TestOutputNeverReplacesStandardInput(t *testing.T) {
	enterVersion1(t)
	printed(t, "schedule", "jobs.csv", "--policy", "sjf", "--out", "q")
	in, err := os.Open("q/jobs.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer func(was *os.File) { os.Stdin = was; in.Close() }(os.Stdin)
	os.Stdin = in
	if got := exits(t, strings.Fields("schedule - --out q"), exitInput); !strings.Contains(got, "already uses") {
		t.Errorf("got %s", got)
	}
}

func TestResultsOfVersion1CanBeReplaced(t *testing.T) {
	enterVersion1(t)
	for _, kind := range []string{"simulate", "admit", "place", "schedule"} {
		printed(t, "schedule", "jobs.csv", "--policy", "sjf", "--out", "out/"+kind)
		if left, _ := os.ReadDir("out/" + kind); len(left) != 2 {
			t.Errorf("after %s, the folder holds %v", kind, left)
		}
	}
	printed(t, "plan", "snapshot.json", "--out", "plan.json")
	printed(t, "snapshot", "sim:scenario.yaml", "--out", "snapshot.json")
	exits(t, strings.Fields("snapshot sim:scenario.yaml --out plan.json"), exitInput)
}

func TestPartialResultNeverReplacesAFinishedOne(t *testing.T) {
	enterVersion1(t)
	printed(t, "generate", "jobs", "--count", "300", "--out", "many.csv")
	simulate := strings.Fields("simulate scenario.yaml --out o --html o.html")
	printed(t, simulate...)
	read := func() (all string) {
		for _, name := range []string{"o/summary.json", "o/hosts.csv", "o.html", "model.json"} {
			text, _ := os.ReadFile(name)
			all += string(text)
		}
		return all
	}
	before := read()
	var stderr strings.Builder
	for _, args := range [][]string{simulate, strings.Fields("train many.csv --time 1h --out model.json")} {
		if code := runInterrupted(t, args, io.Discard, &stderr); code != exitFailure || read() != before {
			t.Errorf("%s: exit code %d, or a result changed: %s", args[0], code, &stderr)
		}
	}
	if _, err := os.Stat("model.partial.json"); err != nil || !strings.Contains(stderr.String(), "keeps its finished result") {
		t.Errorf("%v: %s", err, &stderr)
	}
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"j.csv":  "id,submit,runtime,cpu,\x1b[1m\nj\x1b[31m\u009b,0,5,99,\n",
		"s.json": `{"warnings":["\u001b[2J"],"hosts":[{"id":"a","cpu":8,"memory":8},{"id":"b","cpu":8,"memory":8}],"vms":[{"id":"x\u001b]0;t\u0007\r","host":"a","cpu":1,"memory":1}]}`,
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, line := range []string{"schedule j.csv", "schedule j.csv --json", "plan s.json --drain a", "plan no\x1bfile"} {
		var out strings.Builder
		Run(t.Context(), strings.Fields(line), &out, &out)
		if strings.ContainsAny(out.String(), "\x1b\a\r\u009b") || !strings.Contains(out.String(), `\u001b`) {
			t.Errorf("%q: got %q", line, &out)
		}
	}
}
