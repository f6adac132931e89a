package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/schedule"
)

type trainFlags struct {
	jobInput
	training   schedule.TrainOptions
	out, curve string
	json       bool
}

func newTrain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train JOBS --out MODEL",
		Short: "Learn a scheduling policy from your own jobs",
		Long: `Learn a scheduling policy from the first 80 % of the jobs, and report it beside the
baselines on the rest. Ctrl-C saves the best model so far. JOBS is as for tonnage schedule.`,
		Example: `  tonnage train examples/jobs.csv --goal deadlines --time 120s --out model.json`,
		Args:    arguments("JOBS"),
	}
	f := &trainFlags{training: schedule.TrainOptions{Policy: "best", Effort: 1}}
	f.addFlags(cmd)
	flags := cmd.Flags()
	flags.Var(choice(&f.training.Policy, "policy", "best", "drltc"), "policy", "the policy to train: best or drltc")
	flags.Var(&f.except, "except", "leave out COUNT jobs, in order of submission, from the 0-based index FIRST")
	flags.Var(durationFlag(&f.training.Time), "time", "train until this long after the command starts")
	flags.Var(numberFlag(&f.training.Effort), "effort", "train for this many times the usual episodes, with the same model on any number of cores")
	addFileFlag(cmd, &f.out, "out", "write the model to this `file`")
	addFileFlag(cmd, &f.curve, "curve", "write the learning curve to this CSV `file`")
	addSeedFlag(cmd, &f.training.Seed)
	addJSONFlag(cmd, &f.json)
	addHTMLFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	markExclusive(cmd, "time", "effort")
	markExclusive(cmd, "window", "except")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) }
	return cmd
}

func (f *trainFlags) run(cmd *cobra.Command, path string) error {
	began := time.Now()
	if err := checkBudget(cmd, f.training.Time, f.training.Effort); err != nil {
		return err
	}
	problem, file, err := f.read(cmd, path)
	if err != nil {
		return err
	}
	allowForReading(&f.training.Time, began)
	// The signal stays caught until the model is on disk.
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	result := report.Training{Path: f.out}
	if result.Training, err = f.train(ctx, cmd, problem); err != nil {
		return err
	}
	result.Interrupted, result.Model.TrainedOn.Source = ctx.Err() != nil, filepath.Base(path)
	if err := saveFile(cmd, "out", result.Model.Write); err != nil {
		return err
	}
	stop()
	err = saveFile(cmd, "curve", result.WriteCurve)
	if err := result.Compare(context.WithoutCancel(ctx), file); err != nil {
		return err
	}
	return errors.Join(err, f.print(cmd, &result), savePage(cmd, result.Page))
}

// train shows its progress as a line for each tenth, so that a log of it has the curve too.
func (f *trainFlags) train(ctx context.Context, cmd *cobra.Command, problem *schedule.Problem) (schedule.Training, error) {
	const stages = 10
	shown := 0
	f.training.Progress = func(done float64, latest schedule.CurvePoint) {
		if stage := int(done * stages); stage > shown && stage < stages {
			shown = stage
			fmt.Fprintln(cmd.ErrOrStderr(), report.TrainingProgress(problem, done, latest))
		}
	}
	training, err := schedule.Train(ctx, problem, f.training)
	// The last check comes after the last report of progress.
	if err == nil && ctx.Err() == nil {
		fmt.Fprintln(cmd.ErrOrStderr(), report.TrainingProgress(problem, 1, training.Curve[len(training.Curve)-1]))
	}
	return training, err
}

func (f *trainFlags) print(cmd *cobra.Command, result *report.Training) (err error) {
	if f.json {
		err = result.JSON(cmd.OutOrStdout())
	} else {
		err = result.Table().Write(cmd.OutOrStdout())
	}
	if winner := result.Winner(); winner != "" {
		warn(cmd, winner+" did better than the model on the held-back jobs: train for longer or on more jobs, or use --policy "+winner)
	}
	if result.Interrupted {
		err = errors.Join(err, fmt.Errorf("interrupted; %s holds the best model so far", f.out))
	}
	return err
}
