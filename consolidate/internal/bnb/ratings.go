package bnb

import (
	"cmp"
	"encoding/json"
	"io"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

const (
	ratingsKind    = "bnb-ratings"
	ratingsVersion = 1
	// curvePoints is one for each 5 minutes of the default horizon.
	curvePoints = 8
	// maxValue is far above any real rating or demand, and keeps their sums finite.
	maxValue = 1e100
)

// Setting says how often to search, and over how many VMs (K) and hosts (N).
type Setting struct {
	Lambda time.Duration
	K, N   int
}

// Conventional is the paper's fixed setting.
var Conventional = Setting{Lambda: 20 * time.Minute, K: 3, N: 6}

// perLambda is the settings for each lambda: k from 1 to 4, by n from 1 to 8.
const perLambda = 4 * 8

// grid holds the settings that are rated, in order of effort, so that a tie goes
// to the lesser. Its order is part of the file format.
var grid = func() (all []Setting) {
	for minutes := 20; minutes > 0; minutes -= 5 {
		for i := range perLambda {
			all = append(all, Setting{time.Duration(minutes) * time.Minute, 1 + i/8, 1 + i%8})
		}
	}
	return all
}()

// Ratings is what past windows say of each setting.
type Ratings struct {
	Kind    string `json:"kind"`
	Version int    `json:"version"`
	// Horizon is in seconds, Move in watts and Charge in joules a node.
	Horizon float64 `json:"horizon"`
	Move    float64 `json:"move"`
	Charge  float64 `json:"charge"`
	Windows []Rated `json:"windows"`
}

// Rated is one window: its curve of demand, and the joules that each setting
// saved on it, less the charge.
type Rated struct {
	Demand  []float64 `json:"demand"`
	Ratings []float64 `json:"ratings"`
}

// Write writes the ratings as JSON.
func (r Ratings) Write(w io.Writer) error {
	r.Kind, r.Version = ratingsKind, ratingsVersion
	return json.NewEncoder(w).Encode(r)
}

// Load reads what [Ratings.Write] wrote.
func Load(path string) (Ratings, error) {
	file, err := source.Read(path)
	if err != nil {
		return Ratings{}, err
	}
	return parseRatings(file)
}

func parseRatings(file source.File) (r Ratings, err error) {
	const remedy = "make one with tonnage rate"
	err = json.Unmarshal([]byte(file.Text), &r)
	switch {
	case r.Kind == ratingsKind && r.Version != ratingsVersion:
		return r, fault.Inputf("%s is version %d, and this tonnage reads version %d: %s", file.Name, r.Version, ratingsVersion, remedy)
	case err != nil:
		return r, fault.Inputf("%s is damaged or is not a ratings file (%w): %s", file.Name, err, remedy)
	case r.Kind != ratingsKind:
		return r, fault.Inputf("%s is not a ratings file: %s", file.Name, remedy)
	case len(r.Windows) == 0:
		return r, fault.Inputf("%s has no rated windows: %s", file.Name, remedy)
	}
	absurd := func(x float64) bool { return math.Abs(x) > maxValue }
	for i, w := range r.Windows {
		if len(w.Demand) != curvePoints || len(w.Ratings) != len(grid) ||
			slices.ContainsFunc(w.Demand, absurd) || slices.ContainsFunc(w.Ratings, absurd) {
			return r, fault.Inputf("%s is damaged: window %d needs %d points of demand and %d ratings, none beyond %g",
				file.Name, i+1, curvePoints, len(grid), maxValue)
		}
	}
	return r, nil
}

// recommend picks lambda by the windows most like the whole forecast curve, each
// counting its best rating at that lambda. It then picks k and n by those most
// like the curve's first lambda minutes.
func recommend(windows []Rated, curve []float64, horizon time.Duration, neighbours int) Setting {
	byLambda := make([]float64, len(grid)/perLambda)
	for _, near := range nearest(windows, curve, neighbours) {
		for i := range byLambda {
			byLambda[i] += near.similarity * slices.Max(near.ratings[i*perLambda:][:perLambda])
		}
	}
	first := indexOfMax(byLambda) * perLambda
	points := min(curvePoints, int((grid[first].Lambda*curvePoints+horizon-1)/horizon))
	bySize := make([]float64, perLambda)
	for _, near := range nearest(windows, curve[:points], neighbours) {
		addTo(bySize, near.ratings[first:], near.similarity)
	}
	return grid[first+indexOfMax(bySize)]
}

func indexOfMax(scores []float64) int { return max(0, slices.Index(scores, slices.Max(scores))) }

type neighbour struct {
	ratings    []float64
	similarity float64
}

func nearest(windows []Rated, curve []float64, count int) []neighbour {
	all := make([]neighbour, len(windows))
	for i, w := range windows {
		squares := 0.0
		for point, demand := range curve {
			squares += (demand - w.Demand[point]) * (demand - w.Demand[point])
		}
		all[i] = neighbour{w.Ratings, 1 / (1 + math.Sqrt(squares/float64(len(curve))))}
	}
	slices.SortStableFunc(all, func(a, b neighbour) int { return cmp.Compare(b.similarity, a.similarity) })
	return all[:min(count, len(all))]
}
