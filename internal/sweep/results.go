package sweep

import (
	"iter"
	"maps"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/tonnage/tonnage/sim"
)

// Manifest says what a sweep's results were made from.
type Manifest struct {
	Version int    `json:"version"`
	Tonnage string `json:"tonnage"`
	Design
	// Inputs gives each file's SHA-256, by its path from the sweep file.
	Inputs   map[string]string `json:"inputs"`
	Runs     int               `json:"runs"`
	Failed   int               `json:"failed"`
	Warnings []string          `json:"warnings,omitempty"`
}

// Results is all that a sweep found.
type Results struct {
	Manifest
	// Figures names the values of each row.
	Figures []string `json:"-"`
	Rows    []Row    `json:"-"`
	// Summary has a group for each point and policy, in that order. Differences has
	// one for each but those of the baseline, whose figures it takes away seed by seed.
	Summary     []Group `json:"summary"`
	Differences []Group `json:"differences"`
}

// Row is one run. A figure that it lacks is NaN.
type Row struct {
	Run
	Error  string
	Values []float64
}

// Group is one policy at one point, over all seeds.
type Group struct {
	// Point holds a value for each axis.
	Point     []string            `json:"point"`
	Policy    string              `json:"policy"`
	Estimates map[string]Estimate `json:"figures"`
}

// Estimate is the mean of N values.
type Estimate struct {
	N    int     `json:"n"`
	Mean float64 `json:"mean"`
	// Margin is half the width of the 95 % Student interval, and nil if the values are all the same.
	Margin *float64 `json:"margin"`
}

// Results sums up a folder in which every run has ended.
func (f *Folder) Results() *Results {
	s, results := f.sweep, make([]*sim.Result, len(f.records))
	for i, record := range f.records {
		results[i] = record.Result
	}
	r := &Results{
		Manifest: Manifest{Version: version, Tonnage: s.tonnage, Design: s.design, Inputs: s.inputs.digests, Runs: len(s.runs)},
		Figures:  FigureNames(results), Differences: []Group{},
	}
	warnings := map[string]bool{}
	for _, record := range f.records {
		row := Row{record.Run, record.Error, FigureValues(record.Result, r.Figures)}
		if r.Rows = append(r.Rows, row); record.Result == nil {
			r.Failed++
			continue
		}
		for _, warning := range record.Result.Warnings {
			warnings[warning] = true
		}
	}
	r.Warnings = slices.Sorted(maps.Keys(warnings))
	r.summarise()
	return r
}

func (r *Results) summarise() {
	policies, stride, contenders := len(r.Policies), r.stride(), len(r.Contenders())
	for p, point := range r.Points() {
		for k, policy := range r.Policies {
			first := p*policies*len(r.Seeds) + k
			contender := first / stride % contenders
			own := func(seed, figure int) float64 { return r.Rows[first+seed*policies].Values[figure] }
			gap := func(seed, figure int) float64 {
				return own(seed, figure) - r.Rows[first+seed*policies-contender*stride].Values[figure]
			}
			if r.Summary = append(r.Summary, Group{point, policy, r.estimates(own)}); contender > 0 {
				r.Differences = append(r.Differences, Group{point, policy, r.estimates(gap)})
			}
		}
	}
}

// Paired yields each set of runs that differ only in their contender, in the order of [Design.Contenders].
func (r *Results) Paired() iter.Seq[[]Row] {
	return func(yield func([]Row) bool) {
		stride, rows := r.stride(), make([]Row, len(r.Contenders()))
		for i := range r.Rows {
			if i/stride%len(rows) > 0 {
				continue
			}
			for k := range rows {
				rows[k] = r.Rows[i+k*stride]
			}
			if !yield(rows) {
				return
			}
		}
	}
}

func (r *Results) estimates(value func(seed, figure int) float64) map[string]Estimate {
	all := map[string]Estimate{}
	for figure, name := range r.Figures {
		var sample []float64
		for seed := range r.Seeds {
			if x := value(seed, figure); !math.IsNaN(x) {
				sample = append(sample, x)
			}
		}
		if len(sample) > 0 {
			all[name] = estimate(sample)
		}
	}
	return all
}

// estimate uses Welford's recurrence, under which equal values have exactly their
// own mean and no spread.
func estimate(sample []float64) Estimate {
	e, squares := Estimate{N: len(sample)}, 0.0
	for i, x := range sample {
		step := x - e.Mean
		e.Mean += step / float64(i+1)
		squares += float64(step * (x - e.Mean)) // the conversion bars a fused multiply-add
	}
	if n := float64(e.N); squares > 0 {
		e.Margin = new(student95(n-1) * math.Sqrt(squares/(n-1)/n))
	}
	return e
}

var quantiles sync.Map // from degrees of freedom; each takes a search to find

func student95(freedom float64) float64 {
	t, ok := quantiles.Load(freedom)
	if !ok {
		t = distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975)
		quantiles.Store(freedom, t)
	}
	return t.(float64)
}
