package cli

import (
	"encoding/csv"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestFiguresReplaceOnlyTheirOwn(t *testing.T) {
	t.Chdir(t.TempDir())
	printed(t, "init")
	args := strings.Fields("compare scenario.yaml --set duration=1h --policy none,best --figures figures")
	printed(t, args...)
	printed(t, append(args, "--figure-width", "7")...)
	for _, name := range []string{"hosts-under-none.svg", "hosts-under-best.svg"} {
		if text, _ := os.ReadFile("figures/" + name); !strings.Contains(string(text), `width="504.00pt"`) {
			t.Errorf("%s is missing, or not 7 inches wide", name)
		}
	}
	if err := os.WriteFile("figures/table.tex", []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	exits(t, args, exitInput)
	exits(t, append(args, "--figure-width", "0"), exitInput)
	if text, _ := os.ReadFile("figures/table.tex"); string(text) != "mine" {
		t.Error("the user's table was replaced")
	}
}

func TestAComparisonSavesEveryFigure(t *testing.T) {
	t.Chdir(t.TempDir())
	printed(t, "init", "--examples")
	for example, want := range map[string]string{"carbon": "shifting_bound", "sites": "sites_", "cloud": "vm_types_", "day-night": "esv"} {
		printed(t, "compare", "examples/"+example+".yaml", "--policy", "lr-mmt,none", "--set", "duration=20h", "--out", example)
		text, _ := os.ReadFile(example + "/runs.csv")
		rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		if err != nil || !strings.Contains(strings.Join(rows[0], ","), ","+want) {
			t.Fatalf("%s lacks %s: %v", example, want, err)
		}
		figure := func(name string) float64 {
			x, _ := strconv.ParseFloat(rows[1][slices.Index(rows[0], name)], 64)
			return x
		}
		if esv := figure("energy_kwh") * figure("slatah") * figure("pdm"); want == "esv" && !(math.Abs(figure("esv")/esv-1) < 1e-6) {
			t.Errorf("ESV is %v, and its factors give %v", figure("esv"), esv)
		}
	}
}
