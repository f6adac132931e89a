package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/schedule"
)

func newTrain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train JOBS --out MODEL",
		Short: "Learn a scheduling policy from your own jobs",
		Long: `Learn a scheduling policy from the first 80 % of the jobs, and report it beside the
baselines on the rest. Ctrl-C saves the best model so far. JOBS is as for tonnage schedule.`,
		Example: `  tonnage train examples/jobs.csv --goal deadlines --time 120s --out model.json`,
		Args:    arguments("JOBS"),
	}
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
		if err := cmp.Or(checkBudget(cmd, o.Time, o.Effort), checkJobFlags(cmd, o.Jobs)); err != nil {
			return err
		}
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
