package cli

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/sweep"
)

func newSimulate() *cobra.Command {
	cmd := command("simulate SCENARIO", "Simulate a data centre under one policy",
		`  tonnage simulate examples/day-night.yaml --policy thr-mmt:threshold=0.9
  tonnage simulate examples/tasks.yaml --set vms.worker.sharing=time --out results`)
	o := addSimulateFlags(cmd)
	policy := cmd.Flags().String("policy", "", "consolidation `policy` (default the scenario's, or best)")
	cmd.PreRun = func(*cobra.Command, []string) {
		o.Policies, o.Records = strings.Split(strings.TrimSpace(*policy), ","), needsRecords(cmd)
	}
	return performs(cmd, app.Simulate, o, tabulateRuns[*report.Run](&o.Seed), &o.Path)
}

func newCompare() *cobra.Command {
	cmd := command("compare SCENARIO", "Simulate a data centre under several policies, side by side",
		`  tonnage compare examples/day-night.yaml
  tonnage compare examples/day-night.yaml --policy none,thr-mmt:threshold=0.7,lr-mmt --out results
  tonnage compare examples/carbon.yaml --vary jobs --policy fcfs,best`)
	cmd.Long = cmd.Short + ". Savings are against the first."
	o := addSimulateFlags(cmd)
	cmd.Flags().StringSliceVar(&o.Policies, "policy", nil,
		"`policies`, with commas between (default for consolidation none, thr-mmt, mad-mmt, lr-mmt, and the scenario's or best)")
	cmd.Flags().Var(choice(&o.Vary, "kind", "consolidation", "placement", "jobs", "admission"), "vary",
		"the `kind` of those policies: consolidation (the default), placement, jobs or admission")
	cmd.PreRun = func(*cobra.Command, []string) { o.Policies, o.Records = trimList(o.Policies), needsRecords(cmd) }
	return performs(cmd, app.Compare, o, tabulateRuns[*report.Comparison](&o.Seed), &o.Path)
}

func addSimulateFlags(cmd *cobra.Command) *app.SimulateOptions {
	o := new(app.SimulateOptions)
	cmd.Flags().StringVar(&o.Tasks, "tasks", "", "read the tasks from this CSV or SWF `file`, in place of the scenario's")
	addScenarioFlags(cmd, &o.Scenario)
	addRunFlags(cmd, &o.Seed)
	return o
}

func addScenarioFlags(cmd *cobra.Command, s *app.Scenario) {
	s.Set = map[string]string{}
	cmd.Flags().StringVar(&s.Usage, "usage", "", "read the usage trace at this `path`, in place of the scenario's")
	cmd.Flags().Var(settingsFlag(s.Set), "set", "change a key of the scenario, such as hosts.0.count=50 (repeatable)")
}

// addRunFlags adds the flags of every command that reports simulated runs.
func addRunFlags(cmd *cobra.Command, seed *uint64) {
	cmd.Flags().String("out", "", "write the results as CSV and JSON files in this `folder`")
	addSeedFlag(cmd, seed)
	addReportFlags(cmd)
}

func needsRecords(cmd *cobra.Command) bool {
	return flagText(cmd, "out")+flagText(cmd, "html")+flagText(cmd, "figures") != ""
}

type simulated interface {
	tabular
	Files(seed uint64) report.Saved
}

func tabulateRuns[R simulated](seed *uint64) func(R) output {
	return func(runs R) output {
		o := tabulate(runs)
		o.folder = func() report.Saved { return runs.Files(*seed) }
		return o
	}
}

func newReplay() *cobra.Command {
	cmd := command("replay SNAPSHOT", "Show what each policy would have saved on a cluster's own history",
		`  tonnage replay examples/history.yaml
  tonnage replay examples/history.yaml --power 110,400 --energy-price 0.31 --policy best,best:risk=0.1%`)
	o, flags := app.ReplayOptions{Price: 0.25}, cmd.Flags()
	flags.StringSliceVar(&o.Policies, "policy", nil, "`policies` to set beside none, with commas between (default best,thr-mmt,lr-mmt)")
	settle := addControlFlags(cmd, &o.Control, "energy")
	settleBudget := addBudgetFlag(cmd, &o.Control)
	curve := flags.StringSlice("power", nil, "`watts` of every host at evenly spaced loads, such as 110,400 for idle and full")
	flags.Var(numberFlag(&o.Price), "energy-price", "price of a kWh, in any currency")
	flags.Var(durationFlag(&o.Interval), "interval", "time between rounds (default 5m, or the history's step if longer)")
	addRunFlags(cmd, &o.Control.Seed)
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		settle()
		settleBudget()
		o.Policies, o.Records = trimList(o.Policies), needsRecords(cmd)
		o.Curve, err = parseCurve(*curve)
		return err
	}
	return performs(cmd, app.Replay, &o, tabulateRuns[*report.Replay](&o.Control.Seed), &o.Snapshot)
}

func parseCurve(points []string) (curve []float64, err error) {
	for _, point := range points {
		watts, err := units.Watts(point)
		if err != nil {
			return nil, fault.Inputf("--power: %w", err)
		}
		curve = append(curve, watts)
	}
	if len(curve) == 1 || !slices.IsSorted(curve) {
		return nil, fault.Inputf("--power needs at least the watts at idle and at full load, rising, such as 110,400")
	}
	return curve, nil
}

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
