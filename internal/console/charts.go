package console

import (
	"html/template"
	"slices"

	"github.com/tonnage/tonnage/internal/app/inspect"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/report/page"
)

// chartWidth, in pixels, is legible on a phone and on half a laptop.
const chartWidth = 480

// hoursOrDays returns the unit of an axis that spans some hours, in hours, and its name.
func hoursOrDays(hours float64) (float64, string) {
	if hours > 72 {
		return 24, "Days from now"
	}
	return 1, "Hours from now"
}

// historyChart is empty for fewer than two samples. Its band is 1.645 deviations, in which nine tenths of normal errors lie.
func historyChart(title string, s inspect.Series) template.HTML {
	unit, name := hoursOrDays(s.Step / 3600 * float64(len(s.Past)))
	step := s.Step / 3600 / unit
	past, ahead := page.Series{Name: "measured"}, page.Series{Name: "forecast"}
	for i, sample := range s.Past {
		if sample != nil {
			past.Points = append(past.Points, page.Point{X: step * float64(i+1-len(s.Past)), Y: 100 * float64(*sample)})
		}
	}
	for i, e := range s.Forecast {
		low, high := max(e.Mean-1.645*e.Deviation, 0), e.Mean+1.645*e.Deviation
		ahead.Points = append(ahead.Points, page.Point{X: step * float64(i+1), Y: 100 * e.Mean, Low: 100 * low, High: 100 * high})
	}
	if len(past.Points) < 2 {
		return ""
	}
	series := slices.DeleteFunc([]page.Series{past, ahead}, func(s page.Series) bool { return len(s.Points) == 0 })
	return page.Inline(page.Lines{Title: title, X: name, Y: "% of its size", Series: series, FromZero: true}, chartWidth)
}

// energyChart shows the mean draw in each hour, and what it would have been with no host asleep.
func energyChart(hours []state.Period) template.HTML {
	if len(hours) < 2 {
		return ""
	}
	last := hours[len(hours)-1].Start
	unit, name := hoursOrDays(last.Sub(hours[0].Start).Hours())
	used, without := page.Series{Name: "used"}, page.Series{Name: "with no host asleep"}
	for _, h := range hours {
		x := h.Start.Sub(last).Hours() / unit
		used.Points = append(used.Points, page.Point{X: x, Y: h.Used.KWh / h.Hours})
		without.Points = append(without.Points, page.Point{X: x, Y: (h.Used.KWh + h.Saved.KWh) / h.Hours})
	}
	return page.Inline(page.Lines{Title: "Power", X: name, Y: "kW", Series: []page.Series{used, without}, FromZero: true}, 1.5*chartWidth)
}

// spared is the share of the energy that was saved.
func spared(p state.Period) float64 {
	if p.Saved.KWh == 0 {
		return 0
	}
	return p.Saved.KWh / (p.Used.KWh + p.Saved.KWh)
}
