package cli

import (
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/sweep"
)

func newSweep() *cobra.Command {
	cmd := command("sweep FILE --out FOLDER", "Simulate a scenario over many settings, policies and seeds",
		`  tonnage sweep examples/sweep.yaml --out sweep-results
  tonnage sweep examples/sweep.yaml --out sweep-results --on slurm --sbatch=--time=30`)
	cmd.Long = cmd.Short + `. A second call does only the runs that are missing.
FILE may also be the sweep.json of an earlier sweep, which is then repeated and compared.`
	o, on := app.SweepOptions{Version: version()}, "local"
	cmd.Flags().StringVar(&o.Out, "out", "", "write the results in this `folder`")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cmd.Flags().StringVar(&o.Inputs, "inputs", "", "when repeating a sweep, seek its traces in this `folder`")
	cmd.Flags().Var(choice(&on, "place", "local", "slurm"), "on", "`where` to run: local or slurm")
	sbatch := cmd.Flags().StringArray("sbatch", nil, "pass this `option` to sbatch, such as --partition=short (repeatable)")
	addReportFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if on == "slurm" {
			self, err := os.Executable()
			o.Slurm = &sweep.Slurm{Worker: []string{self, "sweep-worker"}, Options: *sbatch}
			if consent(cmd).All {
				o.Slurm.Worker = append(o.Slurm.Worker, "--"+allowPrograms)
			}
			return err
		} else if len(*sbatch) > 0 {
			return fault.Inputf("--sbatch needs --on slurm")
		}
		return nil
	}
	return performs(cmd, app.Sweep, &o, func(s *report.Sweep) output {
		differs := s.Repeat != nil && s.Repeat.Same != nil && !*s.Repeat.Same && s.Failed == 0
		return output{text: s.Write, json: asJSON(s), page: s.Page, findings: differs}
	}, &o.Path)
}

func newSweepWorker() *cobra.Command {
	cmd := command("sweep-worker BATCH INDEX", "Do one run of a sweep, as a task of a Slurm job array",
		"  tonnage sweep-worker results/slurm/tonnage-abc.json 0")
	cmd.Hidden = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		index, err := strconv.Atoi(args[1])
		if err != nil {
			return fault.Inputf("INDEX: %w", err)
		}
		return interrupt.Do(cmd.Context(), func() error { return sweep.Work(cmd.Context(), args[0], index, version()) })
	}
	return cmd
}
