package sweep_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/cli"
	"github.com/tonnage/tonnage/internal/sweep"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

func says(t *testing.T, line string, code int, parts ...string) {
	t.Helper()
	var said strings.Builder
	got := cli.Run(t.Context(), strings.Fields(line), &said, &said)
	for _, part := range parts {
		if got != code || !strings.Contains(said.String(), part) {
			t.Errorf("%s: want exit code %d and %q, got %d and\n%s", line, code, part, got, &said)
		}
	}
}

// enterStudy makes a study in "study", with three days beside it and a policy of its own.
func enterStudy(t *testing.T) {
	policy := "idle = setting(\"threshold\", 0.5)\n" + read(t, "../../examples/policies/consolidate.star")
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("study", 0o700))
	for day := range 3 {
		must(t, os.MkdirAll(fmt.Sprint("days/", day), 0o700))
		for vm := range 12 {
			write(t, fmt.Sprintf("days/%d/vm%d", day, vm), strings.Repeat(fmt.Sprintf("%d\n%d\n", 20+day*9+vm, 60-vm), 6))
		}
	}
	write(t, "study/mine.star", policy)
	write(t, "study/small.yaml", small)
	write(t, "study/sweep.yaml", "scenario: small.yaml\npolicies: [none, thr-mmt, mine.star]\naxes: {usage: ../days, policy.threshold: [0.3, 0.9]}\npool: [usage]\nseeds: 2")
}

func TestPoolsDaysAndVariesASetting(t *testing.T) {
	enterStudy(t)
	says(t, "sweep study/sweep.yaml --out out", 0, "policy.threshold does not change none.", "paired by usage and seed", "Holm", "SLAV")
	var got sweep.Results
	must(t, json.Unmarshal([]byte(stdoutOf(t, "sweep study/sweep.yaml --out out --json")), &got))
	energy := func(group int) sweep.Estimate { return got.Summary[group].Estimates["energy_kwh"] }
	if len(got.Summary) != 6 || energy(0).N != 3 || energy(0).Mean != energy(3).Mean || energy(1).Mean <= energy(4).Mean {
		t.Errorf("got %+v", got.Summary)
	}
	if !strings.Contains(read(t, "out/differences.csv"), "low,high,p,p_holm\npooled,0.3,thr-mmt,none,") {
		t.Error(read(t, "out/differences.csv")[:200])
	}
	specs := ""
	for _, path := range results("out") {
		specs += read(t, path)
	}
	if strings.Count(specs, `"spec":"mine.star:threshold=0.9"`) != 6 {
		t.Error("the user's policy did not get the setting")
	}
}

func TestAPythonPolicyTakesOnlyItsOwnSettings(t *testing.T) {
	testenv.Python(t)
	enter(t, "{scenario: small.yaml, policies: [best, mine.py], axes: {policy.low: [7], policy.risk: [1%]}}")
	write(t, "mine.py", "from tonnage.policy import setting\nLOW = setting('low', 1)\ndef consolidate(hosts, vms):\n    assert LOW == 7\n")
	says(t, "sweep sweep.yaml --out out --allow-programs", 0, "policy.low does not change best.", "policy.risk does not change mine.py.")
}

func stdoutOf(t *testing.T, line string) string {
	var out, notes strings.Builder
	if cli.Run(t.Context(), strings.Fields(line), &out, &notes) != 0 {
		t.Fatal(notes.String())
	}
	return out.String()
}

func TestARecordRepeatsItsSweep(t *testing.T) {
	enterStudy(t)
	says(t, "sweep study/sweep.yaml --out out", 0, "On average")
	must(t, os.RemoveAll("study"))
	must(t, os.Rename("out", "moved"))
	for range 2 {
		says(t, "sweep moved/sweep.json --out again", 0, "The results are the same as those in the record. The version and the inputs are the same.")
	}
	if read(t, "moved/runs.csv") != read(t, "again/runs.csv") {
		t.Error("the runs differ")
	}
	says(t, "sweep moved/sweep.json --out moved", 2, "a folder of its own")
	must(t, os.Rename("days", "elsewhere"))
	says(t, "sweep again/sweep.json --out third", 2, "../days/0, which was not found")
	write(t, "elsewhere/1/vm3", strings.Repeat("99\n", 12))
	write(t, "again/sweep.json", strings.Replace(read(t, "again/sweep.json"), "(devel)", "v0.0.1", 1))
	says(t, "sweep again/sweep.json --out third --inputs elsewhere", 3, "The results differ", "../days/1 differs", "of tonnage v0.0.1")
}

func TestARecordWithAbsolutePathsUsesItsOwnFiles(t *testing.T) {
	enterStudy(t)
	here, _ := filepath.Abs(".")
	write(t, "sweep.yaml", fmt.Sprintf("scenario: %[1]s/study/small.yaml\npolicies: ['%[1]s/study/mine.star']\naxes: {usage: %[1]s/days/*}", here))
	says(t, "sweep sweep.yaml --out out", 0, "On average")
	must(t, os.RemoveAll("study"))
	says(t, "sweep out/sweep.json --out again", 0, "The results are the same as those in the record. The version and the inputs are the same.")
}

func TestARecordStaysInItsFolderAndRunsNoProgram(t *testing.T) {
	t.Chdir(t.TempDir())
	record := func(policy, name, text string) {
		p := sweep.Provenance{Files: map[string]sweep.Content{"s.yaml": {Text: small}, name: {Text: text}}}
		p.Version, p.Scenario, p.Policies, p.Seeds, p.Inputs = 1, "s.yaml", []string{policy}, []uint64{1}, map[string]string{"s.yaml": ""}
		data, err := json.Marshal(p)
		must(t, err)
		write(t, "sweep.json", string(data))
	}
	outside, _ := filepath.Abs("outside")
	for _, name := range []string{"../../outside", "a/../../../outside", "../outside"} {
		record("none", name, "x")
		says(t, "sweep sweep.json --out out", 2, "cannot be set out")
	}
	record("mine.py", "mine.py", fmt.Sprintf("open(%q, 'w')", outside))
	says(t, "sweep sweep.json --out out", 2, "--allow-programs")
	for _, path := range []string{outside, "out/outside"} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s was written", path)
		}
	}
}
