package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/schedule"
)

func TestInterruptedComparisonLeavesOutWhatNeverStarted(t *testing.T) {
	var stdout, stderr strings.Builder
	out := t.TempDir()
	code := runInterrupted(t, []string{"compare", "testdata/v1/scenario.yaml", "--policy", "none,lr-mmt", "--out", out}, &stdout, &stderr)
	_, err := os.Stat(filepath.Join(out, "lr-mmt"))
	if code != 1 || err == nil || strings.Contains(stdout.String(), "lr-mmt") || !strings.Contains(stderr.String(), "not started: lr-mmt") {
		t.Errorf("exit code %d, folder: %v\n%s%s", code, err, &stdout, &stderr)
	}
}

func TestTrainingProgressEndsAtTheModelsEpisodes(t *testing.T) {
	var stdout, stderr strings.Builder
	out := filepath.Join(t.TempDir(), "model.json")
	Run(t.Context(), []string{"train", "../../examples/jobs.csv", "--window", "0:200", "--effort", "0.01", "--out", out}, &stdout, &stderr)
	model, err := schedule.ReadModel(out)
	if err != nil || !strings.Contains(stderr.String(), "100%: "+report.Count(model.TrainedOn.Episodes)+" episodes") {
		t.Errorf("%v\n%s%s", err, &stdout, &stderr)
	}
}

func TestNoCommandWritesOverItsInput(t *testing.T) {
	enterVersion1(t)
	for name, text := range map[string]string{
		"tasks.csv":   "id,submit,length\nt,0,1000\n",
		"named.yaml":  "hosts: [{name: h, cpu: 1, memory: 1, power: [1, 2]}]\nvms: [{name: v, cpu: 1, memory: 1}]\ntasks: tasks.csv\n",
		"grid.yaml":   "scenario: named.yaml\npolicies: [none]\n",
		"export.yaml": "rvtools: export.xlsx\n", "export.xlsx": "", "mine.star": "",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	printed(t, "compare", "named.yaml", "--policy", "none", "--out", ".") // its tasks.csv is in none/
	for _, line := range []string{
		"rate scenario.yaml --out ./scenario.yaml",
		"plan snapshot.json --out snapshot.json",
		"snapshot export.xlsx --out export.xlsx",
		"admit requests.csv --hosts hosts.csv --export-lp hosts.csv",
		"train jobs.csv --out new.json --curve jobs.csv",
		"schedule jobs.csv --model model.json --html model.json",
		"schedule jobs.csv --out .",
		"schedule none/jobs.csv --policy sjf --out none",
		"schedule jobs.csv --policy best:model=model.json --html model.json",
		"simulate scenario.yaml --policy mine.star --html mine.star",
		"simulate scenario.yaml --out new --html new/summary.json",
		"simulate scenario.yaml --set tasks=tasks.csv --html tasks.csv",
		"simulate named.yaml --out .",
		"compare named.yaml --tasks none/tasks.csv --policy none --html none/tasks.csv",
		"compare named.yaml --html tasks.csv",
		"rate named.yaml --out tasks.csv",
		"sweep grid.yaml --out new --html tasks.csv",
		"snapshot export.yaml --out export.xlsx",
	} {
		var stdout, stderr strings.Builder
		if code := Run(t.Context(), strings.Fields(line), &stdout, &stderr); code != 2 || !strings.Contains(stderr.String(), " of its own") {
			t.Errorf("%s: exit code %d\n%s", line, code, &stderr)
		}
	}
}

func TestMistakesInUsageNameTheirCause(t *testing.T) {
	enterVersion1(t)
	for line, want := range map[string]string{
		"simulate snapshot.json":             "looks like a snapshot",
		"compare sweep.yaml":                 "looks like a sweep file",
		"plan scenario.yaml":                 "looks like a scenario",
		"watch snapshot.json":                "this command needs a site file",
		"plan snapshot.json --effort 0":      "--effort must be above 0",
		"replay s --energy-price -1":         "must be from 0",
		"train j --out m --effort 2e6":       "at most a million",
		"place r --hosts h --time 0s":        "--time must be above 0",
		"schedule j --slack 0":               "--slack must be above 0",
		"schedule j --max-wait 0h":           "--max-wait must be above 0",
		"apply p --to s --parallel -1":       "--parallel must be above 0",
		"watch s --move-timeout 0":           "--move-timeout must be above 0",
		"admit r --machines 1..2 --policy ,": "--policy is empty",
		"help simlate":                       `did you mean "simulate"?`,
		"simulate s --polcy none":            "did you mean --policy?",
		"simulate s -json":                   "did you mean --json?",
		"simulate s --seed -1":               `--seed: "-1" is not a whole number`,
		"plan s --goal enrgy":                `did you mean "energy"?`,
		"place r":                            "--hosts is missing",
		"sweep s":                            "--out is missing",
		"admit r":                            "--machines or --hosts is missing",
		"schedule j --time 1 --effort 2":     "give --time or --effort, not both",
		"check a b c":                        `unexpected argument "c"`,
	} {
		if got := exits(t, strings.Fields(line), exitInput); !strings.Contains(got, want) {
			t.Errorf("%s: %q is missing from\n%s", line, want, got)
		}
	}
}

func TestAnEmptyPlanArgumentIsNotAMissingOne(t *testing.T) {
	if got := exits(t, []string{"check", "../../examples/cluster.yaml", ""}, exitInput); !strings.Contains(got, "PLAN is empty") {
		t.Error(got)
	}
}

func TestFlagsChangeTheResult(t *testing.T) {
	t.Chdir(t.TempDir())
	printed(t, "init", "--examples")
	printed(t, "generate", "usage", "--vms", "2", "--out", "usage.csv")
	for line, flag := range map[string]string{
		"replay examples/history.yaml --policy thr-mmt": " --energy-price 3",
		"forecast usage.csv":                            " --method ar",
	} {
		if printed(t, strings.Fields(line+flag)...) == printed(t, strings.Fields(line)...) {
			t.Errorf("%s:%s changes nothing", line, flag)
		}
	}
}
