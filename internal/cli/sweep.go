package cli

import (
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/sweep"
)

func newSweep() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep FILE --out FOLDER",
		Short: "Simulate a scenario over many settings, policies and seeds",
		Long:  "Simulate a scenario over many settings, policies and seeds. A second call does only the runs that are missing.",
		Example: `  tonnage sweep examples/sweep.yaml --out sweep-results
  tonnage sweep examples/sweep.yaml --out sweep-results --on slurm --sbatch=--time=30`,
		Args: arguments("FILE"),
	}
	o, on := app.SweepOptions{Version: version()}, "local"
	cmd.Flags().StringVar(&o.Out, "out", "", "write the results in this `folder`")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cmd.Flags().Var(choice(&on, "place", "local", "slurm"), "on", "`where` to run: local or slurm")
	sbatch := cmd.Flags().StringArray("sbatch", nil, "pass this `option` to sbatch, such as --partition=short (repeatable)")
	addReportFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if o.Path = args[0]; on == "slurm" {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			o.Slurm = &sweep.Slurm{Worker: []string{self, "sweep-worker"}, Options: *sbatch}
		} else if len(*sbatch) > 0 {
			return fault.Inputf("--sbatch needs --on slurm")
		}
		return perform(cmd, app.Sweep, o, tabulate)
	}
	return cmd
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
			return interrupt.Do(cmd.Context(), func() error { return sweep.Work(cmd.Context(), args[0], index, version()) })
		},
	}
}
