package app

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

func web(duration string) RateOptions {
	changes := scenario.Options{Seed: 1, Set: map[string]string{"usage.generate.duration": duration}}
	return RateOptions{Scenario{"../../examples/web-swapped.yaml", changes}, consolidate.BnBHorizon, 5, consolidate.BnBCharge}
}

func TestRatingsRepeatAndAreReused(t *testing.T) {
	rateOn := func(cores int) []byte {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		var file bytes.Buffer
		ratings, err := Rate(t.Context(), web("5h"), quiet{})
		if err != nil || ratings.Windows() != 7 || ratings.Write(&file) != nil {
			t.Fatalf("want 7 windows on %d cores: %v", cores, err)
		}
		return file.Bytes()
	}
	text := rateOn(1)
	if !bytes.Equal(text, rateOn(3)) {
		t.Fatal("the ratings on one core differ from those on three")
	}

	// Ratings that all favour the first setting must act as bnb does with it.
	var file map[string]any
	must(t, json.Unmarshal(text, &file))
	for _, w := range file["windows"].([]any) {
		w.(map[string]any)["ratings"].([]any)[0] = 1e12
	}
	text, err := json.Marshal(file)
	must(t, err)
	path := filepath.Join(t.TempDir(), "ratings.json")
	must(t, os.WriteFile(path, text, 0o600))
	s, err := web("5h").load(t.Context(), quiet{})
	must(t, err)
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
	if _, err := Rate(t.Context(), web("30m"), quiet{}); !fault.IsInput(err) {
		t.Errorf("got %v", err)
	}
}
