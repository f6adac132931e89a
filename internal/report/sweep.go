package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/sweep"
)

// Sweep is the results of a sweep.
type Sweep struct{ *sweep.Results }

// A sweptFigure is a figure that people are shown; the files hold them all.
type sweptFigure struct {
	name, label string
	scale       float64
}

var sweptFigures = []sweptFigure{
	{"energy_kwh", "Energy (kWh)", 1},
	{"unserved_share", "Unserved (%)", 100},
	{"migrations", "Moves", 1},
	{"cost", "Cost", 1},
	{"carbon_kg", "Carbon (kg)", 1},
	{"revenue", "Revenue", 1},
	{"deadlines_missed", "Deadlines missed", 1},
	{"mean_slowdown", "Slowdown", 1},
	{"makespan", "Makespan (s)", 1},
}

// shown returns energy, unserved work, and the other figures that are not zero throughout.
func (s Sweep) shown() []sweptFigure {
	return slices.Concat(sweptFigures[:2], slices.DeleteFunc(slices.Clone(sweptFigures[2:]), func(f sweptFigure) bool {
		return !slices.ContainsFunc(s.Summary, func(g sweep.Group) bool { return g.Estimates[f.name].Mean != 0 })
	}))
}

func (f sweptFigure) text(g sweep.Group) string {
	e, ok := g.Estimates[f.name]
	switch {
	case !ok:
		return "failed"
	case e.Margin == nil:
		return Figure(f.scale * e.Mean)
	}
	return Figure(f.scale*e.Mean) + " ± " + Figure(f.scale**e.Margin)
}

func (s Sweep) groupTable(groups []sweep.Group) Table {
	t, figures := Table{Header: append(s.Keys(), "Policy", "Seeds")}, s.shown()
	t.Figures = []int{len(t.Header) - 1}
	for _, f := range figures {
		t.Figures, t.Header = append(t.Figures, len(t.Header)), append(t.Header, f.label)
	}
	for _, g := range groups {
		cells := append(slices.Clone(g.Point), g.Policy, Count(g.Estimates[figures[0].name].N))
		for _, f := range figures {
			cells = append(cells, f.text(g))
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}

// Table shows the means of each point and policy.
func (s Sweep) Table() Table {
	t := s.groupTable(s.Summary)
	t.Title, t.Notes = s.answer(), []string{"Means over the seeds, ± their 95 % intervals."}
	if len(s.Seeds) == 1 {
		t.Notes = []string{"One seed gives no intervals."}
	}
	return t
}

// answer names the contender of least energy, over the sets of runs in which none failed.
func (s Sweep) answer() string {
	names := s.Contenders()
	energy, unserved, complete := make([]float64, len(names)), make([]float64, len(names)), 0.0
	e, u := slices.Index(s.Figures, "energy_kwh"), slices.Index(s.Figures, "unserved_share")
	for rows := range s.Paired() {
		if !slices.ContainsFunc(rows, func(r sweep.Row) bool { return r.Error != "" }) {
			complete++
			for k, r := range rows {
				energy[k], unserved[k] = energy[k]+r.Values[e], unserved[k]+r.Values[u]
			}
		}
	}
	if complete == 0 {
		return fmt.Sprintf("%s of %s runs failed, which leaves nothing to compare.", Count(s.Failed), Count(s.Runs))
	}
	best := slices.Index(energy, slices.Min(energy))
	used := fmt.Sprintf("%s kWh a run", Figure(energy[best]/complete))
	if best > 0 {
		used = fmt.Sprintf("the least energy, %s less than %s,", Percent(1-energy[best]/energy[0]), names[0])
	} else if slices.Contains(energy[1:], energy[0]) {
		used = "the least energy, " + used + " in a tie,"
	} else if len(names) > 1 {
		used = "the least energy, " + used + ","
	}
	return fmt.Sprintf("On average %s used %s and left %s of the CPU work unserved.", names[best], used, Percent(unserved[best]/complete))
}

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
		out.Text(r.Policy, fmt.Sprint(r.Seed)).Number(r.Values...).Text(r.Error).EndRow()
	}
	return out.Flush()
}

// writeGroups gives a row to each figure of each group. Baseline holds a name or none.
func (s Sweep) writeGroups(w io.Writer, groups []sweep.Group, baseline []string) error {
	names := []string{"policy", "baseline"}[:1+len(baseline)]
	out := table.NewWriter(w, slices.Concat(s.axisColumns(), names, []string{"figure", "n", "mean", "low", "high"})...)
	for _, g := range groups {
		for _, name := range s.Figures {
			if e, ok := g.Estimates[name]; ok {
				margin := *cmp.Or(e.Margin, new(math.NaN()))
				out.Text(g.Point...).Text(g.Policy).Text(baseline...).Text(name).Int(e.N).Number(e.Mean, e.Mean-margin, e.Mean+margin).EndRow()
			}
		}
	}
	return out.Flush()
}
