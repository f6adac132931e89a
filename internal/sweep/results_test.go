package sweep

import (
	"math"
	"testing"

	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/sim"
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
	if e := estimate([]float64{0.1, 0.1, 0.1}); e.Mean != 0.1 || e.Margin != nil || estimate([]float64{3}).Margin != nil {
		t.Error("neither equal values nor one value have an interval")
	}
}

func TestDifferencesAlongAnAxis(t *testing.T) {
	r := Results{Figures: []string{"x"}}
	r.Policies, r.Seeds, r.Compare = []string{"a", "b"}, []uint64{1, 2}, "placement"
	r.Axes = []Axis{{"before", []string{"1", "2"}}, {"placement", []string{"1", "3", "7"}}, {"after", []string{"1", "5"}}}
	value := func(point []string, policy string) float64 {
		x := float64(policy[0])
		for _, text := range point {
			x *= float64(text[0] - '0')
		}
		return x
	}
	for _, point := range r.Points() {
		for _, seed := range r.Seeds {
			for _, policy := range r.Policies {
				r.Rows = append(r.Rows, Row{Values: []float64{value(point, policy) + 1000*float64(seed)}})
			}
		}
	}
	r.summarise()
	for _, g := range r.Differences {
		want := value(g.Point, g.Policy) - value([]string{g.Point[0], g.Point[2]}, g.Policy)
		if e := g.Estimates["x"]; e.Mean != want || e.Margin != nil || want == 0 {
			t.Errorf("%v %s: %v ± %v, want %v", g.Point, g.Policy, e.Mean, *e.Margin, want)
		}
	}
	sets := 0
	for rows := range r.Paired() {
		if sets++; rows[2].Values[0]-rows[0].Values[0] != 3*(rows[1].Values[0]-rows[0].Values[0]) {
			t.Errorf("%v are no rivals", rows)
		}
	}
	if len(r.Differences) != 16 || sets != 16 {
		t.Errorf("%d differences and %d sets of rivals", len(r.Differences), sets)
	}
}

// An axis's value is handed on as text, which must read back as itself.
func FuzzDesign(f *testing.F) {
	f.Add(`{scenario: s, policies: [a], seeds: [1], axes: {k: [&x {a: [1, "b, c", "", ~]}, *x, "null", "- x", "isaps:psi=0.2", "a #b", "a: b\n"]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := yamlfile.Parse("sweep", text)
		if err != nil {
			return
		}
		design, _ := readDesign(doc, t.TempDir())
		for _, axis := range design.Axes {
			for _, value := range axis.Values {
				if again, err := yamlfile.Parse("value", value); value != "null" && (err != nil || label(again.Root()) != value) {
					t.Errorf("%s does not read back: %v", value, err)
				}
			}
		}
	})
}

func TestSitesAndTypesHaveFiguresByName(t *testing.T) {
	got := map[string]float64{}
	result := sim.Result{Sites: []sim.SiteFigures{{Name: "north", Cost: 2}, {GridKWh: 3}}, VMTypes: []sim.TypeFigures{{Name: "spot", Bill: 4}}}
	if figuresOf(&result, func(name string, x float64) { got[name] = x }); got["sites_north_cost"] != 2 || got["sites_grid_kwh"] != 3 || got["vm_types_spot_bill"] != 4 {
		t.Errorf("got %v", got)
	}
}
