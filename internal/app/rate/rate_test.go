package rate

import (
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/bnb"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

var usual = Options{Horizon: bnb.DefaultHorizon, Move: 5, Charge: bnb.DefaultCharge}

func web(t *testing.T, duration string) *scenario.Scenario {
	s, err := scenario.Load(t.Context(), "../../../examples/web-swapped.yaml", scenario.Options{Seed: 1, Set: map[string]string{"usage.generate.duration": duration}})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestRatingsRepeatAndAreReused(t *testing.T) {
	s := web(t, "5h")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one, _, _ := Build(t.Context(), s, usual)
	runtime.GOMAXPROCS(3)
	three, _, err := Build(t.Context(), s, usual)
	if err != nil || len(one.Windows) != 7 || !reflect.DeepEqual(one, three) {
		t.Fatalf("%d windows on one core, which must be 7 and the same on three: %v", len(one.Windows), err)
	}

	// Ratings that all favour the first setting must act as bnb does with it.
	for _, w := range one.Windows {
		w.Ratings[0] = 1e12
	}
	path := filepath.Join(t.TempDir(), "ratings.json")
	if err := one.Save(path); err != nil {
		t.Fatal(err)
	}
	energy := func(policy string) float64 {
		config, err := s.Config(policy)
		if err != nil {
			t.Fatal(err)
		}
		result, err := sim.Run(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		return result.EnergyKWh
	}
	if got, want := energy("bnb-cf:move=5:ratings="+path), energy("bnb:move=5:k=1:n=1"); got != want || got == energy("bnb:move=5") {
		t.Errorf("got %v kWh, want %v and not that of the conventional setting", got, want)
	}
	if _, err := s.Config("bnb-cf:ratings=" + path); !fault.IsInput(err) || !strings.Contains(err.Error(), "move=5") {
		t.Errorf("ratings for another move cost gave %v", err)
	}
}

func TestTooShortToRate(t *testing.T) {
	if _, _, err := Build(t.Context(), web(t, "30m"), usual); !fault.IsInput(err) {
		t.Errorf("got %v", err)
	}
}
