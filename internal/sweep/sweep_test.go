package sweep_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/cli"
	"github.com/tonnage/tonnage/internal/sweep"
)

const (
	small = `hosts: [{name: h, count: 6, cpu: 8, memory: 64GiB, bandwidth: 10Gbit/s, power: {idle: 100, full: 200}}]
vms: [{name: v, cpu: 2, memory: 2GiB}]
usage: {generate: {vms: 16, duration: 2h, mean: 25%}}
overcommit: {cpu: 4}
`
	grid = `scenario: small.yaml
policies: [none, thr-mmt]
axes:
  hosts.h.power: [{idle: 100, full: 200}, [50, 90, 120]]
seeds: 2
`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func write(t *testing.T, name, text string) { must(t, os.WriteFile(name, []byte(text), 0o600)) }

func enter(t *testing.T, file string) {
	t.Chdir(t.TempDir())
	write(t, "small.yaml", small)
	write(t, "sweep.yaml", file)
}

// expect sweeps into the folder "out", and checks the exit code and a part of what is printed.
func expect(t *testing.T, code int, part string, flags ...string) {
	t.Helper()
	var said strings.Builder
	got := cli.Run(t.Context(), append([]string{"sweep", "sweep.yaml", "--out", "out"}, flags...), &said, &said)
	if got != code || !strings.Contains(said.String(), part) {
		t.Errorf("want exit code %d and %q, got %d and\n%s", code, part, got, &said)
	}
}

func results(folder string) []string {
	names, _ := filepath.Glob(filepath.Join(folder, "runs", "*.json"))
	return names
}

func sameFiles(t *testing.T, a, b string) {
	t.Helper()
	names := []string{"runs.csv", "summary.csv", "differences.csv", "sweep.json"}
	for _, path := range results(a) {
		names = append(names, filepath.Join("runs", filepath.Base(path)))
	}
	for _, name := range names {
		if read(t, a, name) != read(t, b, name) {
			t.Errorf("%s differs between %s and %s", name, a, b)
		}
	}
}

func TestSameBytesAfterAStopOnOtherCoresElsewhere(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	enter(t, grid)
	expect(t, 0, "used the least energy", "--html", "page.html")
	if !strings.Contains(read(t, "page.html"), "<svg") {
		t.Error("the page has no chart")
	}
	whole, _ := filepath.Abs("out")

	runtime.GOMAXPROCS(1)
	enter(t, grid)
	s, err := sweep.Load(t.Context(), "sweep.yaml", "(devel)")
	must(t, err)
	folder, err := s.Open("out")
	must(t, err)
	expect(t, 1, "another sweep is running")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	folder.Progress = func(done float64) {
		if done >= 3.0/8 {
			stop()
		}
	}
	if folder.RunHere(ctx) == nil {
		t.Error("a stopped sweep reported no error")
	}
	folder.Close()
	kept := results("out")[0]
	before, _ := os.Stat(kept)
	expect(t, 0, "3 of 8 runs were already done")
	if after, _ := os.Stat(kept); !os.SameFile(before, after) {
		t.Error("a finished run was repeated")
	}
	sameFiles(t, whole, "out")
}

func TestAFolderGrowsButDoesNotMix(t *testing.T) {
	enter(t, grid)
	expect(t, 0, `"differences"`, "--json")
	write(t, "sweep.yaml", strings.NewReplacer("seeds: 2", "seeds: [7, 2, 1]", "[{idle", "[[1, 2], {idle").Replace(grid))
	expect(t, 0, "8 of 18 runs were already done")
	write(t, "small.yaml", small+"interval: 1m\n")
	expect(t, 2, "from before small.yaml changed")
	write(t, "small.yaml", small)
	s, err := sweep.Load(t.Context(), "sweep.yaml", "v9")
	must(t, err)
	if _, err := s.Open("out"); err == nil || !strings.Contains(err.Error(), "this is v9") {
		t.Errorf("another version got %v", err)
	}
	write(t, "sweep.yaml", "{scenario: small.yaml, policies: [none]}")
	expect(t, 2, "another sweep")
}

func TestAFailedRunLosesNoOtherAndIsRetried(t *testing.T) {
	const tasks = "id,submit,length\na,0,1000\n"
	enter(t, "{scenario: small.yaml, policies: [none], axes: {tasks: [late.csv, {path: a.csv}], usage: [null], vms.v.count: [2]}}")
	write(t, "a.csv", tasks)
	expect(t, 1, "1 of 2 runs failed")
	if table := read(t, "out/runs.csv"); !strings.Contains(table, " late.csv does not exist") || !strings.Contains(table, ",cpu_short,") {
		t.Error(table)
	}
	write(t, "late.csv", tasks)
	expect(t, 0, "1 of 2 runs were already done")
	if manifest := read(t, "out/sweep.json"); !strings.Contains(manifest, fmt.Sprintf(`"late.csv": "%x"`, sha256.Sum256([]byte(tasks)))) {
		t.Error(manifest)
	}
	write(t, "a.csv", tasks+"b,0,5\n")
	expect(t, 2, "a.csv changed")
}

func TestBadInputStopsBeforeAnyRun(t *testing.T) {
	for keys, want := range map[string]string{
		"policies: [none]\naxes: {intervall: [5m]}":                        `did you mean "interval"`,
		"policies: [none]\naxes: {interval: 5m}":                           "sweep.yaml:3:",
		"policies: [none]\naxes: {interval: [5m, 5m]}":                     "5m is repeated",
		"policies: [none]\naxes: {interval: []}":                           "the list is empty",
		"policies: [none]\naxes: {policy: [best]}":                         `under "policies"`,
		"policies: [none]\naxes: {interval: [1, 2]}\nseeds: 100000":        "limit is 100000",
		"policies: [none]\naxes: {usage: days/*}":                          "a pattern",
		"policies: [none]\npool: [usage]":                                  "unknown axis",
		"policies: [none, best]\naxes: {policy.rsk: [1%]}":                 `did you mean "risk"`,
		"policies: [best]\naxes: {policy.risk: [1%]}\npool: [policy.risk]": "no replicates",
		"policies: [none]\nseeds: 1e30":                                    "limit of 100000",
		"policies: [none]\nseeds: [-1]":                                    "whole number",
		"policies: [none]\nversion: 2":                                     "newer",
		"policies: [none, thr-mtt]":                                        "thr-mmt",
	} {
		enter(t, "scenario: small.yaml\n"+keys)
		expect(t, 2, want)
		if _, err := os.Stat("out"); err == nil {
			t.Errorf("%q made a folder", keys)
		}
	}
}
