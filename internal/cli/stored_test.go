package cli

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/state"
	"github.com/tonnage/tonnage/internal/sweep"
	"github.com/tonnage/tonnage/snapshot"
)

// The files in testdata/v1 are frozen: users keep files like them, so every later
// release must open them as they are. A new version gets a folder of its own.
func enterVersion1(t *testing.T) {
	t.Helper()
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("testdata/v1")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(folder)
}

func TestCommandsOpenVersion1(t *testing.T) {
	enterVersion1(t)
	for line, want := range map[string]string{
		"simulate scenario.yaml --policy none --json":                        `"duration": 14400`,
		"simulate scenario.yaml --policy bnb-cf:ratings=ratings.json --json": `"duration": 14400`,
		"check snapshot.json":                  "no findings",
		"check snapshot.json plan.json":        "no findings",
		"schedule jobs.csv --model model.json": "best runs 3 of 3 jobs",
	} {
		var stdout, stderr strings.Builder
		if code := Run(t.Context(), strings.Fields(line), &stdout, &stderr); code != 0 || !strings.Contains(stdout.String(), want) {
			t.Errorf("%s: exit code %d, want %q\n%s%s", line, code, want, &stdout, &stderr)
		}
	}
}

func TestStateOfVersion1Opens(t *testing.T) {
	enterVersion1(t)
	p, err := snapshot.ReadPlan("plan.json", nil)
	if err != nil {
		t.Fatal(err)
	}
	// A run that was stopped finds its journal by the digest of the plan, written anew.
	digest, folder := sha256.New(), state.Folder("state")
	if err := snapshot.WritePlan(digest, p); err != nil {
		t.Fatal(err)
	}
	journal, err := folder.Journal(fmt.Sprintf("%x", digest.Sum(nil)))
	if err != nil || journal.Last[0].Stage != state.Done {
		t.Errorf("journal %+v, %v", journal, err)
	}
	if memory, err := folder.Memory(); err != nil || memory.Moved["a"].IsZero() {
		t.Errorf("memory %+v, %v", memory, err)
	}
	history, _, err := snapshot.Read(folder.Path("history.json"))
	if err != nil || len(history.VMs) != 2 || len(history.VMs[0].History.CPU) != 3 {
		t.Errorf("history %+v, %v", history, err)
	}
}

func TestSweepOfVersion1Opens(t *testing.T) {
	enterVersion1(t)
	s, err := sweep.Load("sweep.yaml", "(devel)") // the release that made the results
	if err != nil {
		t.Fatal(err)
	}
	folder, err := s.Open("results")
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	if left := folder.Unfinished(); s.Size() != 1 || len(left) > 0 {
		t.Errorf("of %d runs, %v are still to do", s.Size(), left)
	}
}
