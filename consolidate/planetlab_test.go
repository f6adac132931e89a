package consolidate_test

import (
	"fmt"
	"testing"

	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

func loadDay(t testing.TB, day string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Load(t.Context(), testenv.Shared(t, "scenarios/planetlab.yaml"),
		scenario.Options{Usage: testenv.Shared(t, "data/planetlab/"+day+".tar.gz")})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func simulate(t testing.TB, s *scenario.Scenario, policy string) sim.Result {
	t.Helper()
	config, err := s.Config(policy)
	if err != nil {
		t.Fatal(err)
	}
	result, err := sim.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// figures gives a run as kWh, % of demand unserved, and migrations.
func figures(r sim.Result) string {
	return fmt.Sprintf("%.3f / %.4f / %d", r.EnergyKWh, 100*r.UnservedShare, r.Migrations)
}

func TestPlanetLabEnergy(t *testing.T) {
	for _, c := range []struct {
		day, policy string
		want        string  // the simulator's own result, which is deterministic
		instantKWh  float64 // from a separate, simpler model in which migrations take no time
	}{
		{"20110303", "thr-mmt", "270.801 / 0.7042 / 37770", 253},
		{"20110303", "lr-mmt", "229.506 / 1.2789 / 36431", 218},
		{"20110306", "thr-mmt", "219.674 / 0.6103 / 31813", 202},
		{"20110306", "lr-mmt", "184.105 / 1.2366 / 28936", 176},
		{"20110309", "thr-mmt", "259.581 / 0.7848 / 38679", 239},
		{"20110309", "lr-mmt", "221.053 / 1.5416 / 37485", 207},
		{"20110322", "thr-mmt", "339.134 / 0.6119 / 49050", 309},
		{"20110322", "lr-mmt", "288.609 / 1.2208 / 47684", 265},
		{"20110403", "thr-mmt", "371.864 / 0.5934 / 50946", 346},
		{"20110403", "lr-mmt", "323.560 / 1.2320 / 50857", 301},
		{"20110409", "thr-mmt", "329.474 / 0.7258 / 46996", 302},
		{"20110409", "lr-mmt", "279.514 / 1.4596 / 45963", 261},
		{"20110411", "thr-mmt", "299.363 / 0.6702 / 41857", 283},
		{"20110411", "lr-mmt", "261.529 / 1.3322 / 42111", 244},
	} {
		t.Run(c.day+"/"+c.policy, func(t *testing.T) {
			t.Parallel()
			r := simulate(t, loadDay(t, c.day), c.policy)
			if got := figures(r); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			// The two models differ, so this checks the scale alone.
			if extra := r.EnergyKWh/c.instantKWh - 1; !(extra > 0.04 && extra < 0.1) {
				t.Errorf("%.1f kWh, want 4 to 10%% above the simpler model's %v", r.EnergyKWh, c.instantKWh)
			}
		})
	}
}

func BenchmarkPlanetLab(b *testing.B) {
	s := loadDay(b, "20110303")
	for _, policy := range []string{"best", "thr-mmt", "iqr-mmt", "mad-mmt", "lr-mmt", "lrr-mmt"} {
		b.Run(policy, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(simulate(b, s, policy).EnergyKWh, "kWh")
			}
		})
	}
}
