package sweep

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"maps"
	"math"
	"slices"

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
	// one for each but those of the baseline, whose figures it takes away run by run.
	Summary     []Group `json:"summary"`
	Differences []Group `json:"differences"`
	// Notes tell which policies an axis leaves unchanged.
	Notes []string `json:"notes,omitempty"`
	// Repeat is nil unless the sweep came from a record.
	Repeat     *Repeat    `json:"repeat,omitempty"`
	Provenance Provenance `json:"-"`
}

// Row is one run. A figure that it lacks is NaN.
type Row struct {
	Run
	Error  string
	Values []float64
}

// Pooled stands in a group's point for all the values of a pooled axis.
const Pooled = "pooled"

// Group is one policy at one point, over all seeds and pooled values.
type Group struct {
	// Point holds a value for each axis.
	Point     []string            `json:"point"`
	Policy    string              `json:"policy"`
	Estimates map[string]Estimate `json:"figures"`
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
	r.Provenance = f.provenance(r)
	r.Notes, r.Repeat = s.notes, s.judge(r.Provenance.Digests)
	return r
}

func (r *Results) summarise() {
	policies, stride, contenders := len(r.Policies), r.stride(), len(r.Contenders())
	replicates, pooled := r.replicates()
	counted := func(firsts ...int) [][]int {
		if pooled {
			return r.distinct(replicates, firsts...)
		}
		return replicates
	}
	for p, point := range r.Points() {
		if !r.leads(point) {
			continue
		}
		for k, policy := range r.Policies {
			first := p*policies*len(r.Seeds) + k
			baseline := first - first/stride%contenders*stride
			own := func(run, figure int) float64 { return r.Rows[first+run].Values[figure] }
			gap := func(run, figure int) float64 { return own(run, figure) - r.Rows[baseline+run].Values[figure] }
			if r.Summary = append(r.Summary, Group{point, policy, r.estimates(counted(first), own)}); baseline != first {
				r.Differences = append(r.Differences, Group{point, policy, r.estimates(counted(first, baseline), gap)})
			}
		}
	}
	for _, figure := range r.Figures {
		test(r.Differences, figure)
	}
}

// leads reports whether a point is the first of those that are pooled together, and writes [Pooled] in it.
func (r *Results) leads(point []string) bool {
	for i, axis := range r.Axes {
		if r.Pools(axis) {
			if point[i] != axis.Values[0] {
				return false
			}
			point[i] = Pooled
		}
	}
	return true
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

// estimates takes the mean of each replicate's runs, since seeds on one trace say nothing of
// other traces, and then that of the replicates. Value is NaN for a run that does not count.
func (r *Results) estimates(replicates [][]int, value func(run, figure int) float64) map[string]Estimate {
	all := map[string]Estimate{}
	for figure, name := range r.Figures {
		var sample []float64
		for _, runs := range replicates {
			var own []float64
			for _, run := range runs {
				if x := value(run, figure); !math.IsNaN(x) {
					own = append(own, x)
				}
			}
			if len(own) > 0 {
				sample = append(sample, estimate(own).Mean)
			}
		}
		if len(sample) > 0 {
			all[name] = estimate(sample)
		}
	}
	return all
}

// distinct drops each replicate that repeats another in every figure of every run, as a
// second copy of a trace does. Firsts are the first runs of the groups that are looked at.
func (r *Results) distinct(replicates [][]int, firsts ...int) [][]int {
	seen := map[[sha256.Size]byte]bool{}
	return slices.DeleteFunc(slices.Clone(replicates), func(runs []int) bool {
		var all []byte
		for _, first := range firsts {
			for _, run := range runs {
				for _, x := range r.Rows[first+run].Values {
					all = binary.LittleEndian.AppendUint64(all, math.Float64bits(x))
				}
			}
		}
		key := sha256.Sum256(all)
		defer func() { seen[key] = true }()
		return seen[key]
	})
}
