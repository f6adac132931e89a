package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/sweep"
)

// sweepLines bounds the warnings and failures shown; the files hold them all.
const sweepLines = 5

type sweepFlags struct {
	out, on string
	sbatch  []string
	json    bool
}

func newSweep() *cobra.Command {
	f := sweepFlags{on: "local"}
	cmd := &cobra.Command{
		Use:   "sweep FILE --out FOLDER",
		Short: "Simulate a scenario over many settings, policies and seeds",
		Long:  "Simulate a scenario over many settings, policies and seeds. A second call does only the runs that are missing.",
		Example: `  tonnage sweep examples/sweep.yaml --out sweep-results
  tonnage sweep examples/sweep.yaml --out sweep-results --on slurm --sbatch=--time=30`,
		Args: arguments("FILE"),
	}
	cmd.Flags().StringVar(&f.out, "out", "", "write the results in this `folder`")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cmd.Flags().Var(choice(&f.on, "place", "local", "slurm"), "on", "`where` to run: local or slurm")
	cmd.Flags().StringArrayVar(&f.sbatch, "sbatch", nil, "pass this `option` to sbatch, such as --partition=short (repeatable)")
	addJSONFlag(cmd, &f.json)
	addHTMLFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if f.on == "local" && len(f.sbatch) > 0 {
			return fault.Inputf("--sbatch needs --on slurm")
		}
		results, err := f.run(cmd, args[0])
		if err != nil {
			return err
		}
		warn(cmd, results.Warnings[:min(len(results.Warnings), sweepLines)]...)
		if more := len(results.Warnings) - sweepLines; more > 0 {
			warn(cmd, fmt.Sprintf("sweep.json has %d more", more))
		}
		return errors.Join(show(cmd, f.json, results, results.Table()), savePage(cmd, results.Page), sweepFailures(results))
	}
	return cmd
}

func (f *sweepFlags) run(cmd *cobra.Command, path string) (results report.Sweep, err error) {
	s, err := sweep.Load(path, version())
	if err != nil {
		return results, withMixUp(err, path, sweepFile.name)
	}
	if err := protect(cmd, report.SweepFiles, s.Files); err != nil {
		return results, err
	}
	folder, err := s.Open(f.out)
	if err != nil {
		return results, err
	}
	defer folder.Close()
	if done := s.Size() - len(folder.Unfinished()); done > 0 {
		note(cmd, "%d of %d runs were already done", done, s.Size())
	}
	if err := f.finish(cmd, folder); err != nil {
		return results, err
	}
	results.Results = folder.Results()
	return results, results.Save(f.out)
}

func (f *sweepFlags) finish(cmd *cobra.Command, folder *sweep.Folder) (err error) {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	meter := newProgress(cmd.ErrOrStderr(), "sweeping", 1)
	defer meter.clear()
	folder.Progress = meter.reporter(0)
	if f.on == "local" {
		err = folder.RunHere(ctx)
	} else {
		var self string
		if self, err = os.Executable(); err != nil {
			return err
		}
		err = folder.RunOnSlurm(ctx, sweep.Slurm{Worker: []string{self, "sweep-worker"}, Options: f.sbatch, Log: func(message string) {
			meter.clear()
			fmt.Fprintln(cmd.ErrOrStderr(), message)
		}})
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("interrupted with %d runs left, which the same command will do: %w", len(folder.Unfinished()), err)
	}
	return err
}

func sweepFailures(results report.Sweep) error {
	if results.Failed == 0 {
		return nil
	}
	var failures []error
	for _, row := range results.Rows {
		if row.Error != "" && len(failures) < sweepLines {
			failures = append(failures, fmt.Errorf("%s: %s", row.Run, row.Error))
		}
	}
	return errors.Join(append(failures,
		fmt.Errorf("%d of %d runs failed; runs.csv has each cause, and the same command tries them again", results.Failed, results.Runs))...)
}

func newSweepWorker() *cobra.Command {
	return &cobra.Command{
		Use:     "sweep-worker BATCH INDEX",
		Short:   "Do one run of a sweep, as a task of a Slurm job array",
		Example: "  tonnage sweep-worker results/slurm/tonnage-abc.json 0",
		Hidden:  true,
		Args:    arguments("BATCH", "INDEX"),
		RunE: func(cmd *cobra.Command, args []string) error {
			index, err := strconv.Atoi(args[1])
			if err != nil {
				return fault.Inputf("INDEX: %w", err)
			}
			return sweep.Work(cmd.Context(), args[0], index, version())
		},
	}
}
