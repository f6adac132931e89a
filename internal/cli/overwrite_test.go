package cli

import (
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
