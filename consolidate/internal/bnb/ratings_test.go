package bnb

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

func favouring(setting Setting, rating float64, demand ...float64) Rated {
	w := Rated{Demand: demand, Ratings: make([]float64, len(grid))}
	w.Ratings[slices.Index(grid, setting)] = rating
	return w
}

func TestRecommend(t *testing.T) {
	small, large, slow := Setting{5 * time.Minute, 1, 2}, Setting{5 * time.Minute, 4, 8}, Setting{15 * time.Minute, 2, 3}
	windows := []Rated{
		favouring(small, 100, 10, 10, 10, 10, 10, 10, 10, 10),
		favouring(large, 100, 12, 50, 50, 50, 50, 50, 50, 50),
		favouring(slow, 100, 90, 90, 90, 90, 90, 90, 90, 90),
	}
	for want, curve := range map[Setting][]float64{
		slow:  {80, 80, 80, 80, 80, 80, 80, 80},
		large: {12, 11, 11, 11, 11, 11, 11, 11}, // k and n go by the first five minutes alone
		small: {10, 50, 50, 50, 50, 50, 50, 50},
	} {
		if got := recommend(windows, curve, DefaultHorizon, 10); got != want {
			t.Errorf("%v: got %v, want %v", curve, got, want)
		}
	}
}

func TestRatingInClosedForm(t *testing.T) {
	s := &cluster.Snapshot{Step: 5 * time.Minute, Overcommit: cluster.Overcommit{CPU: 2}}
	for i, id := range []string{"a", "b"} {
		size := cluster.Resources{cluster.Core}
		s.Hosts = append(s.Hosts, cluster.Host{ID: id, Size: size, Power: cluster.Power{Curve: []float64{30, 80}}})
		s.VMs = append(s.VMs, cluster.VM{ID: id, Host: i, Size: size, History: cluster.History{CPU: []float32{0.25}}})
	}
	c := Controller{Setting: Conventional, Horizon: DefaultHorizon, MoveWatts: 5, Neighbours: 1}
	c.Learn(10)
	for range 9 {
		s.Time += s.Step
		c.Moves(s, func(int, int) float64 { return 250 })
	}
	// One move frees 30 W for two horizons, and each of two searches prices two nodes.
	want := 30.0*2*2400 - 5*300 - 4*10
	if len(c.Windows) != 1 || c.Windows[0].Ratings[0] != want || c.Windows[0].Demand[7] != 25 {
		t.Errorf("got %v, want one window at 25 %% whose first rating is %v", c.Windows, want)
	}
}

func goodFile() string {
	text, _ := json.Marshal(Ratings{Kind: ratingsKind, Version: 1, Windows: []Rated{favouring(Conventional, 7, 1, 2, 3, 4, 5, 6, 7, 8)}})
	return string(text)
}

func TestDamagedRatings(t *testing.T) {
	good := goodFile()
	for text, want := range map[string]string{
		good[:len(good)/2]: "damaged",
		`{"version": 1}`:   "not a ratings file",
		strings.Replace(good, `"version":1`, `"version":2`, 1): "version 2",
		strings.Replace(good, "[1,2,", "[", 1):                 "window 1",
		strings.Replace(good, "[1,2,", "[1,1e300,", 1):         "window 1",
		`{"kind": "bnb-ratings", "version": 1}`:                "no rated windows",
	} {
		_, err := parseRatings(source.File{Name: "r.json", Text: text})
		if !fault.IsInput(err) || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "r.json") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRatings(f *testing.F) {
	f.Add(goodFile())
	f.Fuzz(func(t *testing.T, text string) {
		r, err := parseRatings(source.File{Text: text})
		if err == nil && !slices.Contains(grid, recommend(r.Windows, make([]float64, curvePoints), DefaultHorizon, 3)) {
			t.Error("the setting is not one that was rated")
		}
	})
}
