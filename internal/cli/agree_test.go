package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/schedule"
)

func TestInterruptedComparisonLeavesOutWhatNeverStarted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var stdout, stderr strings.Builder
	out := t.TempDir()
	code := Run(ctx, []string{"compare", "testdata/v1/scenario.yaml", "--policy", "none,lr-mmt", "--out", out}, &stdout, &stderr)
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
	for _, line := range []string{
		"rate scenario.yaml --out ./scenario.yaml",
		"plan snapshot.json --out snapshot.json",
		"snapshot export.xlsx --out export.xlsx",
		"admit requests.csv --hosts hosts.csv --export-lp hosts.csv",
		"train jobs.csv --out new.json --curve jobs.csv",
		"schedule jobs.csv --model model.json --html model.json",
	} {
		var stdout, stderr strings.Builder
		if code := Run(t.Context(), strings.Fields(line), &stdout, &stderr); code != 2 || !strings.Contains(stderr.String(), "a file of its own") {
			t.Errorf("%s: exit code %d\n%s", line, code, &stderr)
		}
	}
}
