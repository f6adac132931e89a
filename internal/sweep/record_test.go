package sweep

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tonnage/tonnage/internal/fault"
)

// A record comes from someone else. Whatever it says, nothing is written outside the new folder.
func FuzzRecord(f *testing.F) {
	frozen, err := os.ReadFile("../cli/testdata/v1/research/sweep.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(frozen))
	f.Add(`{"version": 1, "tonnage": "", "scenario": "../s", "policies": ["none"], "seeds": [1], "inputs": {"../s": ""}, "files": {"../s": "duration: 1h"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		folder := t.TempDir()
		record := filepath.Join(folder, "sweep.json")
		if err := os.WriteFile(record, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		p, err := ReadProvenance(record)
		if p != nil {
			_, err = p.Restore(t.Context(), Restore{Record: record, Out: filepath.Join(folder, "out"), Inputs: folder})
		}
		if err != nil && !fault.IsInput(err) {
			t.Errorf("not an input error: %v", err)
		}
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if name := entry.Name(); name != "sweep.json" && name != "out" {
				t.Errorf("it wrote %s", name)
			}
		}
	})
}
