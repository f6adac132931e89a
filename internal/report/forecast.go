package report

import (
	"fmt"

	"github.com/tonnage/tonnage/internal/app/backtest"
	"github.com/tonnage/tonnage/internal/report/page"
)

// forecastUnit returns the unit that errors are shown in, and the factor that gives it.
func forecastUnit(r backtest.Result) (unit string, scale float64) {
	switch r.Unit {
	case "share":
		return "percent of the VM's size", 100
	case "bytes":
		return "MiB", 1.0 / (1 << 20)
	}
	return r.Unit, 1
}

// ForecastTable shows a back-test, the best model first.
func ForecastTable(r backtest.Result) Table {
	unit, scale := forecastUnit(r)
	t := Table{
		Title: fmt.Sprintf("%s has the least root mean square error for %s, %s ahead.",
			r.Scores[0].Model, r.Resource, Span(r.AheadSeconds)),
		Header:  []string{"Model", "Mean absolute error", "Root mean square error", "Band held", "Band width"},
		Figures: []int{1, 2, 3, 4},
		Notes: []string{
			fmt.Sprintf("Errors and widths are in %s. The band should hold %.6g%% of samples.", unit, 100*r.Band),
			fmt.Sprintf("VMs: %s. Forecasts by each model: %s. Step: %s.", Count(r.VMs), Count(r.Forecasts), Span(r.StepSeconds)),
		},
	}
	for _, s := range r.Scores {
		t.Rows = append(t.Rows, []string{
			s.Model, Figure(scale * s.MeanAbsolute), Figure(scale * s.RootMean), Percent(s.Held), Figure(scale * s.Width),
		})
	}
	if r.Unscored > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("VMs with too few samples to score: %s.", Count(r.Unscored)))
	}
	return t
}

// ForecastPage shows each model's error, and how often its band held.
func ForecastPage(r backtest.Result) page.Page {
	unit, scale := forecastUnit(r)
	errs := page.Bars{Title: "Error by model", X: "Root mean square error (" + unit + ")", Note: "Lower is better."}
	held := page.Bars{Title: "Samples inside the error band", X: "Samples (%)", Mark: page.Mark{Name: "should hold (%)", Value: 100 * r.Band}}
	for _, s := range r.Scores {
		errs.Bars = append(errs.Bars, page.Bar{Name: s.Model, Value: scale * s.RootMean})
		held.Bars = append(held.Bars, page.Bar{Name: s.Model, Value: 100 * s.Held})
	}
	return ForecastTable(r).Page("Models", errs, held)
}
