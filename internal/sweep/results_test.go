package sweep

import (
	"math"
	"testing"

	"github.com/tonnage/tonnage/internal/yamlfile"
)

// The tables give t = 3.18245 for 3 degrees of freedom and 4.30265 for 2.
func TestStatisticsWorkedByHand(t *testing.T) {
	r := Results{Figures: []string{"x"}}
	r.Policies, r.Seeds = []string{"a", "b"}, []uint64{1, 2, 3, 4}
	for _, x := range []float64{10, 9, 20, 18, 30, math.NaN(), 40, 37} {
		r.Rows = append(r.Rows, Row{Values: []float64{x}})
	}
	r.summarise()
	for _, c := range []struct {
		got          Group
		n            int
		mean, margin float64
	}{
		{r.Summary[0], 4, 25, 20.5426},    // variance 500/3
		{r.Differences[0], 3, -2, 2.4841}, // the pairs differ by -1, -2 and -3
	} {
		if e := c.got.Estimates["x"]; e.N != c.n || e.Mean != c.mean || math.Abs(*e.Margin-c.margin) > 1e-4 {
			t.Errorf("got %d, %v ± %v, want %+v", e.N, e.Mean, *e.Margin, c)
		}
	}
	if e := estimate([]float64{0.1, 0.1, 0.1}); e.Mean != 0.1 || *e.Margin != 0 || estimate([]float64{3}).Margin != nil {
		t.Error("equal values have no spread, and one value has no interval")
	}
}

// An axis's value is handed on as text, which must read back as itself.
func FuzzDesign(f *testing.F) {
	f.Add(`{scenario: s, policies: [a], seeds: [1], axes: {k: [&x {a: [1, "b, c", "", ~]}, *x, "null", "- x", "a #b", "a: b\n"]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := yamlfile.Parse("sweep", text)
		if err != nil {
			return
		}
		design, _ := readDesign(doc)
		for _, axis := range design.Axes {
			for _, value := range axis.Values {
				if again, err := yamlfile.Parse("value", value); value != "null" && (err != nil || again.Root().String() != value) {
					t.Errorf("%s does not read back: %v", value, err)
				}
			}
		}
	})
}
