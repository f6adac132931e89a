package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/forecast"
	"github.com/tonnage/tonnage/internal/app/backtest"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/trace"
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
	options, asJSON := backtest.Options{Resource: "cpu", Band: 0.95}, false
	flags := cmd.Flags()
	addListFlag(cmd, &options.Models, "method", strings.Join(forecast.Names(), ","), "`models` to test, with commas between")
	alsoSpelt(cmd, "method", "model")
	flags.Var(durationFlag(&options.Ahead), "ahead", "how far ahead to forecast, rounded up to whole steps; 0 is one step")
	flags.Var(durationFlag(&options.Step), "step", "average the samples on to steps this long; 0 is the trace's usual step")
	flags.Var(shareFlag(&options.Band), "band", "share of samples that the error band should hold")
	flags.Var(choice(&options.Resource, "resource", "cpu", "memory"), "resource", "what to forecast: cpu or memory")
	format := flags.String("format", "", "trace `format`: planetlab, google, bitbrains, opendc or csv (default recognise it)")
	addJSONFlag(cmd, &asJSON)
	addHTMLFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := options.Check(); err != nil {
			return err
		}
		series, warnings, err := trace.Usage(args[0], *format)
		if err != nil {
			return err
		}
		warn(cmd, warnings...)
		result, err := backtest.Run(series, options)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		err = show(cmd, asJSON, result, report.ForecastTable(result))
		return errors.Join(err, savePage(cmd, func() page.Page { return report.ForecastPage(result) }))
	}
	return cmd
}
