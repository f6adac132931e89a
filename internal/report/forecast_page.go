package report

import (
	"github.com/tonnage/tonnage/internal/app/backtest"
	"github.com/tonnage/tonnage/internal/report/page"
)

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
