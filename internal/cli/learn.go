package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/forecast"
	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/app/backtest"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/schedule"
)

func newTrain() *cobra.Command {
	cmd := command("train JOBS --out MODEL", "Learn a scheduling policy from your own jobs",
		`  tonnage train examples/jobs.csv --goal deadlines --time 120s --out model.json`)
	cmd.Long = `Learn a scheduling policy from the first 80 % of the jobs, and report it beside the
baselines on the rest. Ctrl-C saves the best model so far. JOBS is as for tonnage schedule.`
	o, flags := app.TrainOptions{TrainOptions: schedule.TrainOptions{Policy: "best", Effort: 1}}, cmd.Flags()
	addJobFlags(cmd, &o.Jobs)
	flags.Var(choice(&o.Policy, "policy", "best", "drltc"), "policy", "the policy to train: best or drltc")
	flags.Var((*windowFlag)(&o.Except), "except", "leave out COUNT jobs, in order of submission, from the 0-based index FIRST")
	flags.Var(durationFlag(&o.Time), "time", "train until this long after the command starts")
	flags.Var(numberFlag(&o.Effort), "effort", "train for this many times the usual episodes, with the same model on any number of cores")
	addFileFlag(cmd, "out", "write the model to this `file`")
	addFileFlag(cmd, "curve", "write the learning curve to this CSV `file`")
	addSeedFlag(cmd, &o.Seed)
	addReportFlags(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	markExclusive(cmd, "time", "effort")
	markExclusive(cmd, "window", "except")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Path, o.Out, o.Curve = args[0], flagText(cmd, "out"), flagText(cmd, "curve")
		var winner string
		err := perform(cmd, app.Train, o, func(t *report.Training) output {
			winner = t.Winner()
			return output{text: asText(t.Table), json: t.JSON, page: t.Page}
		})
		if winner != "" {
			newTerminal(cmd).Warn(winner + " did better than the model on the held-back jobs: train for longer or on more jobs, or use --policy " + winner)
		}
		return err
	}
	return cmd
}

func newForecast() *cobra.Command {
	cmd := command("forecast TRACE", "Test how well each forecast model predicts a usage trace",
		`  tonnage generate usage --vms 10 --duration 14d --memory 60% --out usage.csv
  tonnage forecast usage.csv
  tonnage forecast usage.csv --method ar,seasonal --ahead 3h --band 99% --resource memory`)
	o, flags := app.ForecastOptions{Options: backtest.Options{Resource: "cpu", Band: 0.95}}, cmd.Flags()
	addListFlag(cmd, &o.Models, "method", strings.Join(forecast.Names(), ","), "`models` to test, with commas between")
	flags.Var(durationFlag(&o.Ahead), "ahead", "how far ahead to forecast, rounded up to whole steps; 0 is one step")
	flags.Var(durationFlag(&o.Step), "step", "average the samples on to steps this long; 0 is the trace's usual step")
	flags.Var(shareFlag(&o.Band), "band", "share of samples that the error band should hold")
	flags.Var(choice(&o.Resource, "resource", "cpu", "memory"), "resource", "what to forecast: cpu or memory")
	flags.StringVar(&o.Format, "format", "", "trace `format`: planetlab, google, bitbrains, materna, opendc or csv (default recognise it)")
	addReportFlags(cmd)
	return performs(cmd, app.Forecast, &o, func(r *backtest.Result) output {
		return output{text: report.ForecastTable(*r).Write, json: asJSON(r), page: func() page.Page { return report.ForecastPage(*r) }}
	}, &o.Trace)
}

func newRate() *cobra.Command {
	cmd := command("rate SCENARIO --out FILE", "Rate the settings of bnb on past load, for bnb-cf",
		`  tonnage rate examples/web.yaml --seed 2 --out ratings.json
  tonnage simulate examples/web.yaml --policy bnb-cf:ratings=ratings.json`)
	o, flags := app.RateOptions{Horizon: consolidate.BnBHorizon, Move: consolidate.BnBMove, Charge: consolidate.BnBCharge}, cmd.Flags()
	addFileFlag(cmd, "out", "write the ratings to this `file`")
	addScenarioFlags(cmd, &o.Scenario)
	flags.Var(numberFlag(&o.Charge), "charge", "joules charged for each search node")
	flags.Var(numberFlag(&o.Move), "move", "the cost of a move, as watts drawn for 5 minutes")
	flags.Var(durationFlag(&o.Horizon), "horizon", "the length of a forecast, and of a window")
	addSeedFlag(cmd, &o.Seed)
	addJSONFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return performs(cmd, app.Rate, &o, func(r *consolidate.Ratings) output {
		out := flagText(cmd, "out")
		line := report.Table{Title: fmt.Sprintf("Rated %d windows into %s.", r.Windows(), out)}
		return output{text: line.Write, json: asJSON(map[string]any{"windows": r.Windows(), "out": out}), file: r.Write}
	}, &o.Path)
}
