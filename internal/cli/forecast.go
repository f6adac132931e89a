package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/forecast"
	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/app/backtest"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/page"
)

func newForecast() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forecast TRACE",
		Short: "Test how well each forecast model predicts a usage trace",
		Example: `  tonnage generate usage --vms 10 --duration 14d --memory 60% --out usage.csv
  tonnage forecast usage.csv
  tonnage forecast usage.csv --method ar,seasonal --ahead 3h --band 99% --resource memory`,
		Args: arguments("TRACE"),
	}
	o, flags := app.ForecastOptions{Options: backtest.Options{Resource: "cpu", Band: 0.95}}, cmd.Flags()
	addListFlag(cmd, &o.Models, "method", strings.Join(forecast.Names(), ","), "`models` to test, with commas between")
	flags.Var(durationFlag(&o.Ahead), "ahead", "how far ahead to forecast, rounded up to whole steps; 0 is one step")
	flags.Var(durationFlag(&o.Step), "step", "average the samples on to steps this long; 0 is the trace's usual step")
	flags.Var(shareFlag(&o.Band), "band", "share of samples that the error band should hold")
	flags.Var(choice(&o.Resource, "resource", "cpu", "memory"), "resource", "what to forecast: cpu or memory")
	flags.StringVar(&o.Format, "format", "", "trace `format`: planetlab, google, bitbrains, opendc or csv (default recognise it)")
	addReportFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Trace = args[0]
		return perform(cmd, app.Forecast, o, func(r *backtest.Result) output {
			return output{text: report.ForecastTable(*r).Write, json: asJSON(r), page: func() page.Page { return report.ForecastPage(*r) }}
		})
	}
	return cmd
}
