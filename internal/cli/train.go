package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/source"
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
	f := &trainFlags{training: schedule.TrainOptions{Effort: 1}}
	f.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.training.Policy, "policy", "best", "the `policy` to train: best or drltc")
	flags.Var(&f.except, "except", "leave out COUNT jobs, in order of submission, from the 0-based index FIRST")
	flags.Var(durationFlag(&f.training.Time), "time", "train until this long after the command starts")
	flags.Var(numberFlag(&f.training.Effort), "effort", "train for this many times the usual episodes, with the same model on any number of cores")
	flags.StringVar(&f.out, "out", "", "write the model to this `file`")
	flags.StringVar(&f.curve, "curve", "", "write the learning curve to this CSV `file`")
	addSeedFlag(cmd, &f.training.Seed)
	addJSONFlag(cmd, &f.json)
	addHTMLFlag(cmd)
	cmd.MarkFlagsOneRequired("out")
	cmd.MarkFlagsMutuallyExclusive("time", "effort")
	cmd.MarkFlagsMutuallyExclusive("window", "except")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) }
	return cmd
}

func (f *trainFlags) run(cmd *cobra.Command, path string) error {
	began := time.Now()
	if err := f.check(cmd, path); err != nil {
		return err
	}
	problem, file, err := f.read(cmd, path)
	if err != nil {
		return err
	}
	if f.training.Time > 0 {
		f.training.Time = max(f.training.Time-2*time.Since(began), time.Millisecond)
	}
	// The signal stays caught until the model is on disk.
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	result := report.Training{Path: f.out}
	if result.Training, err = f.train(ctx, cmd, problem); err != nil {
		return err
	}
	result.Interrupted, result.Model.TrainedOn.Source = ctx.Err() != nil, filepath.Base(path)
	if err := source.WriteFile(f.out, result.Model.Write); err != nil {
		return err
	}
	stop()
	if f.curve != "" {
		err = source.WriteFile(f.curve, result.WriteCurve)
	}
	if err := result.Compare(context.WithoutCancel(ctx), file); err != nil {
		return err
	}
	return errors.Join(err, f.print(cmd, &result), savePage(cmd, result.Page))
}

// check finds a wrong limit or path before any time is spent.
func (f *trainFlags) check(cmd *cobra.Command, jobs string) error {
	switch {
	case f.training.Effort <= 0 || f.training.Time == 0 && cmd.Flags().Changed("time"):
		return fault.Inputf("--time and --effort must be above 0")
	case f.out == "" || filepath.Clean(f.out) == filepath.Clean(f.curve):
		return fault.Inputf("--out needs a file name of its own")
	}
	if err := checkWritable(f.out, jobs); err != nil {
		return fault.Inputf("--out: %w", err)
	}
	if f.curve != "" {
		if err := checkWritable(f.curve, jobs); err != nil {
			return fault.Inputf("--curve: %w", err)
		}
	}
	return nil
}

// checkWritable tries the file's folder, and leaves the file itself as it is.
func checkWritable(path, input string) error {
	if info, err := os.Stat(path); err == nil {
		switch inputInfo, err := os.Stat(input); {
		case info.IsDir():
			return fmt.Errorf("%s is a folder: name a file", path)
		case err == nil && os.SameFile(info, inputInfo):
			return fmt.Errorf("%s is the file of jobs", path)
		case !info.Mode().IsRegular():
			return nil
		}
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".tonnage-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// train shows its progress as a line for each tenth, so that a log of it has the curve too.
func (f *trainFlags) train(ctx context.Context, cmd *cobra.Command, problem *schedule.Problem) (schedule.Training, error) {
	const stages = 10
	shown := 0
	f.training.Progress = func(done float64, latest schedule.CurvePoint) {
		if stage := int(done * stages); stage > shown {
			shown = stage
			fmt.Fprintln(cmd.ErrOrStderr(), report.TrainingProgress(problem, done, latest))
		}
	}
	return schedule.Train(ctx, problem, f.training)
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
