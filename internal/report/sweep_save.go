package report

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/sweep"
)

var sweepFiles = files[Sweep]{
	{"runs.csv", Sweep.writeRuns},
	{"summary.csv", func(s Sweep, w io.Writer) error { return s.writeGroups(w, s.Summary, nil) }},
	{"differences.csv", func(s Sweep, w io.Writer) error { return s.writeGroups(w, s.Differences, s.Contenders()[:1]) }},
	{"sweep.json", func(s Sweep, w io.Writer) error { return JSON(w, s.Manifest) }},
}

// Save writes the three tables, and then sweep.json.
func (s Sweep) Save(folder string) error { return sweepFiles.save(folder, s) }

// axisColumns sets apart a key that is also the name of a column, as "duration" is.
func (s Sweep) axisColumns() []string {
	keys := s.Keys()
	for i, key := range keys {
		if slices.Contains(s.Figures, key) {
			keys[i] = "set." + key
		}
	}
	return keys
}

func (s Sweep) writeRuns(w io.Writer) error {
	out := table.NewWriter(w, slices.Concat(s.axisColumns(), []string{"policy", "seed"}, s.Figures, []string{"error"})...)
	for _, r := range s.Rows {
		for _, axis := range s.Axes {
			out.Text(r.Set[axis.Key])
		}
		row{out}.text(r.Policy, fmt.Sprint(r.Seed))
		for _, x := range r.Values {
			if math.IsNaN(x) {
				out.Text("")
			} else {
				out.Number(x)
			}
		}
		out.Text(r.Error)
		out.EndRow()
	}
	return out.Flush()
}

// writeGroups gives a row to each figure of each group. Baseline holds a name or none.
func (s Sweep) writeGroups(w io.Writer, groups []sweep.Group, baseline []string) error {
	names := []string{"policy", "baseline"}[:1+len(baseline)]
	out := table.NewWriter(w, slices.Concat(s.axisColumns(), names, []string{"figure", "n", "mean", "low", "high"})...)
	for _, g := range groups {
		for _, name := range s.Figures {
			e, ok := g.Estimates[name]
			if !ok {
				continue
			}
			r := row{out}.text(g.Point...).text(g.Policy).text(baseline...).text(name).counts(e.N).numbers(e.Mean)
			if e.Margin == nil {
				r.text("", "")
			} else {
				r.numbers(e.Mean-*e.Margin, e.Mean+*e.Margin)
			}
			out.EndRow()
		}
	}
	return out.Flush()
}
