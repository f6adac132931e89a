package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/internal/sweep"
)

// maxSweepCharts bounds a page; its tables show the points that are left without a chart.
const maxSweepCharts = 48

// Page charts the means along one axis, for each setting of the others.
func (s Sweep) Page() page.Page {
	means, differences := s.Table(), s.differences(s.shown())
	p := page.Page{Answer: s.answer(), Notes: []string{fmt.Sprintf("%s runs of %s, by tonnage %s.", Count(s.Runs), s.Scenario, s.Tonnage)}}
	if s.Repeat != nil {
		p.Notes = append(p.Notes, s.verdict())
	}
	if s.Failed > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("%s failed and are left out; runs.csv has each cause.", Count(s.Failed)))
	}
	means.Title = "Means"
	p.Tables = []page.Table{page.Table(means), page.Table(differences)}
	axis := s.longestAxis()
	panels, figures := s.panels(axis), s.shown()
	if most := max(maxSweepCharts/len(figures), 1); len(panels) > most {
		p.Notes = append(p.Notes, fmt.Sprintf("The charts show the first %d of %d settings of the other axes.", most, len(panels)))
		panels = panels[:most]
	}
	for _, f := range figures {
		for _, panel := range panels {
			p.Charts = append(p.Charts, s.chart(f, axis, panel, means.Notes[0]))
		}
	}
	return p
}

// longestAxis returns the index of the axis with the most values, of those that vary and are not pooled, or -1 if there is none.
func (s Sweep) longestAxis() int {
	longest := -1
	for i, axis := range s.Axes {
		if !s.Pools(axis) && len(axis.Values) > 1 && (longest < 0 || len(axis.Values) > len(s.Axes[longest].Values)) {
			longest = i
		}
	}
	return longest
}

// A sweepPanel is the groups that differ only in their policy and along one axis.
type sweepPanel struct {
	setting string
	groups  []sweep.Group
}

func (s Sweep) panels(axis int) (panels []sweepPanel) {
	index := map[string]int{}
	for _, g := range s.Summary {
		setting := ""
		for i, value := range g.Point {
			if i != axis && len(s.Axes[i].Values) > 1 && !s.Pools(s.Axes[i]) {
				setting += ", " + s.Axes[i].Key + " = " + value
			}
		}
		if _, ok := index[setting]; !ok {
			index[setting], panels = len(panels), append(panels, sweepPanel{setting: setting})
		}
		panel := &panels[index[setting]]
		panel.groups = append(panel.groups, g)
	}
	return panels
}

// positions returns the numbers of values such as 5m and 15m, if they all have one unit.
func positions(values []string) (at map[string]float64, unit string, ok bool) {
	at = map[string]float64{}
	for i, value := range values {
		own := strings.TrimLeft(value, "-.0123456789")
		x, err := strconv.ParseFloat(strings.TrimSuffix(value, own), 64)
		if err != nil || i > 0 && own != unit {
			return nil, "", false
		}
		at[value], unit = x, own
	}
	return at, strings.TrimSpace(unit), len(values) > 1
}

// chart draws lines along an axis of numbers, and otherwise bars.
func (s Sweep) chart(f sweptFigure, axis int, panel sweepPanel, note string) page.Chart {
	var along sweep.Axis
	title := f.label
	if axis >= 0 {
		along = s.Axes[axis]
		title += " by " + along.Key
	}
	at, unit, numeric := positions(along.Values)
	bars := page.Bars{Title: title + panel.setting, X: f.label, Note: note}
	lines := page.Lines{Title: bars.Title, X: along.Key, Y: f.label, Note: note, FromZero: true, Series: make([]page.Series, len(s.Policies))}
	policies, values := page.Shorten(s.Policies), page.Shorten(along.Values)
	for i, g := range panel.groups {
		series := &lines.Series[i%len(s.Policies)]
		series.Name = g.Policy
		e, ok := g.Estimates[f.name]
		if !ok {
			continue
		}
		mean, margin := f.scale*e.Mean, f.scale**cmp.Or(e.Margin, new(0.0))
		bar := page.Bar{Name: policies[i%len(policies)], Value: mean, Low: mean - margin, High: mean + margin}
		if axis >= 0 {
			if value := values[slices.Index(along.Values, g.Point[axis])]; len(policies) > 1 {
				bar.Name += ", " + value
			} else {
				bar.Name = value
			}
			series.Points = append(series.Points, page.Point{X: at[g.Point[axis]], Y: mean, Low: bar.Low, High: bar.High})
		}
		bars.Bars = append(bars.Bars, bar)
	}
	if !numeric {
		return bars
	}
	if unit != "" {
		lines.X += " (" + unit + ")"
	}
	for _, series := range lines.Series {
		slices.SortFunc(series.Points, func(a, b page.Point) int { return cmp.Compare(a.X, b.X) })
	}
	return lines
}
