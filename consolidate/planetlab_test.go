package consolidate_test

import (
	"math"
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

// The expected kWh come from a separate, simpler model in which moves are instant.
func TestPlanetLabEnergy(t *testing.T) {
	for day, expected := range map[string][2]float64{
		"20110303": {253, 218},
		"20110306": {202, 176},
		"20110309": {239, 207},
		"20110322": {309, 265},
		"20110403": {346, 301},
		"20110409": {302, 261},
		"20110411": {283, 244},
	} {
		t.Run(day, func(t *testing.T) {
			t.Parallel()
			s := loadDay(t, day)
			for i, policy := range []string{"thr-mmt", "lr-mmt"} {
				if got := simulate(t, s, policy).EnergyKWh; !(math.Abs(got/expected[i]-1) <= 0.1) {
					t.Errorf("%s took %.1f kWh, want within 10%% of %v", policy, got, expected[i])
				}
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
