package consolidate_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

func TestVMsGoToTheSiteThatCostsLeast(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.yaml")
	if err := os.WriteFile(path, []byte(`
hosts:
  - {name: a, count: 4, cpu: 16, memory: 64, power: [100, 250], site: coal}
  - {name: b, count: 4, cpu: 16, memory: 64, power: [100, 250], site: hydro}
sites: [{name: coal, carbon: 800, price: 0.1}, {name: hydro, carbon: 40, price: 0.3}]
vms: [{name: web, cpu: 2, memory: 4}]
usage: {generate: {vms: 20}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Load(t.Context(), path, scenario.Options{Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	for policy, clean := range map[string]bool{"best": false, "best:by=cost": false, "best:by=carbon": true} {
		config, err := s.Config(policy)
		if err != nil {
			t.Fatal(err)
		}
		r, err := sim.Run(t.Context(), config)
		if grams := 1000 * r.CarbonKg / r.EnergyKWh; err != nil || clean && grams > 100 || !clean && grams < 700 {
			t.Errorf("%s: %g g/kWh, %v", policy, grams, err)
		}
	}
}
