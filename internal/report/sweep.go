package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/printable"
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
	{"shifting_jobs", "Jobs' charge", 1},
	{"counters_search_nodes", "Search nodes", 1},
}

// sweptViolations are Beloglazov and Buyya's measures, which are shown together or not at all.
var sweptViolations = []sweptFigure{{"slatah", "SLATAH (%)", 100}, {"pdm", "PDM (%)", 100}, {"slav", "SLAV", 1}, {"esv", "ESV", 1}}

// shown returns energy, unserved work, and the other figures that are not zero throughout.
func (s Sweep) shown() []sweptFigure {
	var undone []sweptFigure
	for _, kind := range shortfalls(new(sim.Result)) {
		undone = append(undone, sweptFigure{kind.figure, kind.label(), 1})
	}
	some := func(f sweptFigure) bool {
		return slices.ContainsFunc(s.Summary, func(g sweep.Group) bool { return g.Estimates[f.name].Mean != 0 })
	}
	shown := slices.Concat(sweptFigures[:2], slices.DeleteFunc(append(undone, sweptFigures[2:]...), func(f sweptFigure) bool { return !some(f) }))
	if slices.ContainsFunc(sweptViolations, some) {
		return append(shown, sweptViolations...)
	}
	return shown
}

func (f sweptFigure) text(g sweep.Group) string {
	e, ok := g.Estimates[f.name]
	switch {
	case len(g.Estimates) == 0:
		return "failed"
	case !ok:
		return "-"
	case e.Margin == nil:
		return small(f.scale * e.Mean)
	}
	return small(f.scale*e.Mean) + " ± " + Figure(f.scale**e.Margin)
}

// pooled returns the keys of the axes whose values are the replicates.
func (s Sweep) pooled() (keys []string) {
	for _, axis := range s.Axes {
		if s.Pools(axis) {
			keys = append(keys, axis.Key)
		}
	}
	return keys
}

// groupTable has a row for each group. With tests, each figure is followed by its corrected p value.
func (s Sweep) groupTable(groups []sweep.Group, figures []sweptFigure, tests bool) Table {
	t := Table{Rows: make([][]string, len(groups))}
	addNames := func(header string, cell func(sweep.Group) string) {
		t.Header = append(t.Header, header)
		for row, g := range groups {
			t.Rows[row] = append(t.Rows[row], cell(g))
		}
	}
	for i, axis := range s.Axes {
		if !s.Pools(axis) {
			addNames(axis.Key, func(g sweep.Group) string { return g.Point[i] })
		}
	}
	addNames("Policy", func(g sweep.Group) string { return g.Policy })
	t.Keys = len(t.Header)
	count := "Seeds"
	if len(s.pooled()) > 0 {
		count = "n"
	}
	t.addFigures(count, func(row int) string { return Count(groups[row].Estimates["energy_kwh"].N) })
	for _, f := range figures {
		if f == sweptViolations[0] {
			t.Below = len(t.Header)
		}
		t.addFigures(f.label, func(row int) string { return f.text(groups[row]) })
		if tests {
			t.addFigures("p", func(row int) string { return pText(groups[row].Estimates[f.name].Holm) })
		}
	}
	return t
}

func pText(p *float64) string {
	if p == nil {
		return "-"
	}
	return Figure(*p)
}

// Table shows the means of each point and policy.
func (s Sweep) Table() Table {
	t := s.groupTable(s.Summary, s.shown(), false)
	t.Title, t.Notes = s.answer(), append([]string{s.intervalsNote()}, s.Notes...)
	if s.Repeat != nil {
		t.Title = s.verdict() + "\n" + t.Title
	}
	return t
}

func (s Sweep) intervalsNote() string {
	const note = "Means over the seeds, ± their 95 % intervals."
	switch pooled := s.pooled(); {
	case len(pooled) > 0:
		return "Means over n values of " + inWords(pooled) + ", ± their 95 % intervals. Seeds are averaged first, and values with identical results count once."
	case len(s.Seeds) == 1:
		return "One seed gives no intervals."
	case !s.anyEstimate(func(e sweep.Estimate) bool { return e.Margin != nil }) && s.Failed == 0:
		return "The seeds changed nothing, so there are no intervals."
	case s.anyEstimate(func(e sweep.Estimate) bool { return e.N > 1 && e.Margin == nil }):
		return note + " Where there is none, the seeds changed nothing."
	}
	return note
}

// differences shows each contender less the baseline.
func (s Sweep) differences(figures []sweptFigure) Table {
	t := s.groupTable(s.Differences, figures, true)
	t.Title = "Differences from " + s.Contenders()[0] + ", paired by " + inWords(append(s.pooled(), "seed"))
	t.Notes = []string{"p is that of a two-sided paired t-test, corrected by Holm's method for all the tests in its column. Without a spread there is no test."}
	return t
}

// Write prints the means and, if any could be tested, the differences in the main figures.
func (s Sweep) Write(w io.Writer) error {
	main := slices.DeleteFunc(s.shown(), func(f sweptFigure) bool {
		return slices.Contains(sweptViolations[:2], f) || !slices.ContainsFunc(s.Differences, func(g sweep.Group) bool { return g.Estimates[f.name].P != nil })
	})
	if err := s.Table().Write(w); err != nil || len(main) == 0 {
		return err
	}
	t := s.differences(main)
	if i := slices.Index(t.Header, "SLAV"); i > 0 {
		t.Below = i
	}
	t.Title = "\n" + printable.Line(t.Title) + ":"
	return t.Write(w)
}

// Changes says how the version and the inputs differ from those of a record.
func Changes(r *sweep.Repeat, tonnage string) (changes []string) {
	if r.Tonnage != tonnage {
		changes = append(changes, fmt.Sprintf("the record is of tonnage %s, and this is %s", r.Tonnage, tonnage))
	}
	for _, name := range r.Inputs {
		changes = append(changes, name+" differs from the one in the record")
	}
	return changes
}

// verdict says whether a repeat came out the same.
func (s Sweep) verdict() string {
	const named = 3
	r, inputs := s.Repeat, "The version and the inputs are the same."
	if changes := Changes(r, s.Tonnage); len(changes) > 0 {
		inputs = "Note that " + printable.Line(inWords(changes[:min(len(changes), named)])) + "."
	}
	switch {
	case r.Same == nil:
		return "The record does not hold its results, so compare runs.csv with the earlier one. " + inputs
	case *r.Same:
		return "The results are the same as those in the record. " + inputs
	}
	some := printable.Line(strings.Join(r.Figures[:min(len(r.Figures), named)], ", "))
	return fmt.Sprintf("The results differ from those in the record in %s, such as %s. %s", NumberOf(len(r.Figures), "figure"), some, inputs)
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
	if means[0]["shifting_jobs"] > 0 && len(names) > 1 {
		end += " " + leastCharge(names, means, slices.Clone(all))
	} else if s.Compare == "jobs.policy" && len(names) > 1 {
		end += " " + bestForJobs(names, means, slices.Clone(all))
	}
	if s.Failed > 0 {
		end += " " + failed + "."
	}
	return fmt.Sprintf("On average %s used %s and left %s%s", names[best], used, left[best], end)
}

// leastCharge answers for jobs whose goal is carbon or cost, which shifting saves without saving energy.
func leastCharge(names []string, means []map[string]float64, all []standing) string {
	for k := range all {
		all[k].cost = means[k]["shifting_jobs"]
	}
	best, _ := fairest(all)
	if best == 0 || all[best].cost >= all[0].cost {
		return "None that did as much work charged the jobs less than " + names[0] + "."
	}
	return fmt.Sprintf("%s charged the jobs %s less than %s.", names[best], Percent(1-all[best].cost/all[0].cost), names[0])
}

// bestForJobs answers for policies that are there to serve jobs, whatever energy that takes.
func bestForJobs(names []string, means []map[string]float64, all []standing) string {
	for k := range all {
		all[k].cost = means[k]["mean_slowdown"]
		all[k].undone += means[k]["deadlines_missed"]
	}
	best, _ := fairest(all)
	return fmt.Sprintf("Of those that did the most jobs in time, none had a lower slowdown than %s, %s.", names[best], slowdown(all[best].cost))
}

var sweepFiles = files[Sweep]{
	{"runs.csv", "", Sweep.writeRuns},
	{"summary.csv", "", func(s Sweep, w io.Writer) error { return s.writeGroups(w, s.Summary, nil) }},
	{"differences.csv", "", func(s Sweep, w io.Writer) error { return s.writeGroups(w, s.Differences, s.Contenders()[:1]) }},
	{"sweep.json", "", func(s Sweep, w io.Writer) error { return JSON(w, s.Provenance) }},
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
	tests := 2 * len(baseline)
	out := table.NewWriter(w, slices.Concat(s.axisColumns(), names, []string{"figure", "n", "mean", "low", "high"}, []string{"p", "p_holm"}[:tests])...)
	cell := func(x *float64) float64 { return *cmp.Or(x, new(math.NaN())) }
	for _, g := range groups {
		for _, name := range s.Figures {
			if e, ok := g.Estimates[name]; ok {
				margin := cell(e.Margin)
				out.Text(g.Point...).Text(g.Policy).Text(baseline...).Text(name).Int(e.N).Number(e.Mean, e.Mean-margin, e.Mean+margin)
				out.Number([]float64{cell(e.P), cell(e.Holm)}[:tests]...).EndRow()
			}
		}
	}
	return out.Flush()
}
