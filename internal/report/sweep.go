package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/sweep"
	"github.com/tonnage/tonnage/sim"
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
	var undone []sweptFigure
	for _, kind := range shortfalls(new(sim.Result)) {
		undone = append(undone, sweptFigure{kind.figure, kind.label(), 1})
	}
	return slices.Concat(sweptFigures[:2], slices.DeleteFunc(append(undone, sweptFigures[2:]...), func(f sweptFigure) bool {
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
	} else if !s.anyEstimate(func(e sweep.Estimate) bool { return e.Margin != nil }) && s.Failed == 0 {
		t.Notes = []string{"The seeds changed nothing, so there are no intervals."}
	} else if s.anyEstimate(func(e sweep.Estimate) bool { return e.N > 1 && e.Margin == nil }) {
		t.Notes[0] += " Where there is none, the seeds changed nothing."
	}
	return t
}

func (s Sweep) anyEstimate(is func(sweep.Estimate) bool) bool {
	figures := s.shown()
	return slices.ContainsFunc(s.Summary, func(g sweep.Group) bool {
		return slices.ContainsFunc(figures, func(f sweptFigure) bool { return is(g.Estimates[f.name]) })
	})
}

// means returns each contender's mean figures by name, over the sets of runs in which none failed.
func (s Sweep) means() []map[string]float64 {
	means, complete := make([]map[string]float64, len(s.Contenders())), 0.0
	for k := range means {
		means[k] = map[string]float64{}
	}
	for rows := range s.Paired() {
		if slices.ContainsFunc(rows, func(r sweep.Row) bool { return r.Error != "" }) {
			continue
		}
		complete++
		for k, r := range rows {
			for i, name := range s.Figures {
				means[k][name] += r.Values[i]
			}
		}
	}
	if complete == 0 {
		return nil
	}
	for _, figures := range means {
		for name := range figures {
			figures[name] /= complete
		}
	}
	return means
}

// answer names the contender of least energy, of those that do the most work.
func (s Sweep) answer() string {
	names, means := s.Contenders(), s.means()
	failed := fmt.Sprintf("%s of %s runs failed", Count(s.Failed), Count(s.Runs))
	if means == nil {
		return failed + ", which leaves nothing to compare."
	}
	all, left := make([]standing, len(names)), make([]string, len(names))
	for k, mean := range means {
		all[k] = standing{cost: mean["energy_kwh"], unserved: mean["unserved_share"]}
		var parts []string
		for _, kind := range shortfalls(new(sim.Result)) {
			if count := mean[kind.figure]; count > 0 {
				all[k].undone += count
				parts = append(parts, amount(count)+" "+kind.things+" "+kind.outcome)
			}
		}
		if all[k].unserved > 0 || len(parts) == 0 {
			parts = slices.Insert(parts, 0, Percent(all[k].unserved)+" of the CPU work unserved")
		}
		left[k] = inWords(parts)
	}
	best, cheapest := fairest(all)
	used, end := Figure(all[best].cost)+" kWh a run", "."
	switch {
	case best != cheapest:
		used, end = used+", the least of those that did the most work,", fmt.Sprintf(". %s took less, but left %s.", names[cheapest], left[cheapest])
	case tied(all, best):
		used = "the least energy, " + used + " in a tie,"
	case best > 0:
		used = fmt.Sprintf("the least energy, %s less than %s,", Percent(1-all[best].cost/all[0].cost), names[0])
	case len(names) > 1:
		used = "the least energy, " + used + ","
	}
	if s.Failed > 0 {
		end += " " + failed + "."
	}
	return fmt.Sprintf("On average %s used %s and left %s%s", names[best], used, left[best], end)
}

var sweepFiles = files[Sweep]{
	{"runs.csv", "", Sweep.writeRuns},
	{"summary.csv", "", func(s Sweep, w io.Writer) error { return s.writeGroups(w, s.Summary, nil) }},
	{"differences.csv", "", func(s Sweep, w io.Writer) error { return s.writeGroups(w, s.Differences, s.Contenders()[:1]) }},
	{"sweep.json", "", func(s Sweep, w io.Writer) error { return JSON(w, s.Manifest) }},
}

// Save writes the three tables, and then sweep.json.
func (s Sweep) Save(folder string) error { return sweepFiles.of(s, ".").Save(folder, false) }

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
