package sweep

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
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

func TestARecordKeepsEachValueOfAnAxisWhole(t *testing.T) {
	values := []string{"mine.py:sizes=1,2", "day[1]", "0.5", "[1, 2]", "null"}
	p := new(Provenance)
	p.Scenario, p.Policies, p.Seeds, p.Axes = "s", []string{"none"}, []uint64{1}, []Axis{{Key: "placement", Values: values}}
	doc, err := yamlfile.Parse("record", p.sweepFile())
	if err != nil {
		t.Fatal(err)
	}
	if design, err := readDesign(doc, "."); err != nil || !slices.Equal(design.Axes[0].Values, values) {
		t.Errorf("got %q, %v", design.Axes, err)
	}
}
