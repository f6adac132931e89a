package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/source"
	"github.com/tonnage/tonnage/trace"
)

var errAdmitInterrupted = errors.New("interrupted; this is the best answer found so far")

type admitFlags struct {
	admitInput
	policies    []string
	options     admit.Options
	seed        uint64
	out, export string
	json        bool
}

func newAdmit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "admit REQUESTS (--machines M | --hosts FILE)",
		Short: "Choose the reservations that earn the most",
		Long:  admitHelp(),
		Example: `  tonnage admit examples/bookings.csv --hosts examples/bookings-hosts.csv --time 2s
  tonnage admit examples/bookings-shares.csv --machines 2 --policy fcfs,sawis,best
  tonnage admit examples/bookings-shares.csv --machines 1..5`,
		Args: arguments("REQUESTS"),
	}
	f := &admitFlags{options: admit.Options{Effort: 1}}
	f.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.policies, "policy", []string{"best"}, "admission `policy`, or several with commas between")
	flags.Var(durationFlag(&f.options.Time), "time", "search until this long after the command starts, for each policy")
	flags.Var(numberFlag(&f.options.Effort), "effort", "search this many times the usual steps, with the same answer on any machine")
	flags.StringVar(&f.out, "out", "", "write accepted.csv, rejected.csv and summary.json in this `folder`")
	flags.StringVar(&f.export, "export-lp", "", "also write the problem to this `file`, in the LP format of general solvers")
	addSeedFlag(cmd, &f.seed)
	addJSONFlag(cmd, &f.json)
	cmd.MarkFlagsMutuallyExclusive("time", "effort")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) }
	return cmd
}

func admitHelp() string {
	var help strings.Builder
	help.WriteString(`Choose the reservations that earn the most, and say how close to the best that is.

REQUESTS has the columns id, start, finish (or duration) and weight, and either
capacity (a share of one of --machines) or cpu and memory (on --hosts).

Policies:`)
	for _, policy := range admit.Policies() {
		fmt.Fprintf(&help, "\n  %-7s %s", policy.Name, policy.Summary)
	}
	return help.String()
}

func (f *admitFlags) run(cmd *cobra.Command, path string) error {
	began := time.Now()
	policies, err := f.prepare(cmd)
	if err != nil {
		return err
	}
	problem, file, err := f.read(cmd, path)
	if err != nil {
		return err
	}
	// Checking and printing take about as long as reading did.
	overhead := 2 * time.Since(began)
	if f.options.Time > 0 {
		f.options.Time = max(f.options.Time-overhead, time.Millisecond)
	}
	if f.export != "" {
		if err := source.WriteFile(f.export, func(w io.Writer) error { return admit.WriteLP(w, problem) }); err != nil {
			return fmt.Errorf("--export-lp: %w", err)
		}
	}
	if _, ok := f.sizes(); ok {
		return f.sizeFleet(cmd, problem, policies[0])
	}
	runs, err := f.solve(cmd, problem, file, policies)
	if err != nil {
		return err
	}
	return f.print(cmd, runs)
}

// prepare finds a wrong policy, limit or folder before any time is spent.
func (f *admitFlags) prepare(cmd *cobra.Command) ([]admit.Policy, error) {
	switch _, sizing := f.sizes(); {
	case sizing && (len(f.policies) > 1 || f.out != "" || f.export != ""):
		return nil, fault.Inputf("a range of fleet sizes takes one policy, and no --out or --export-lp: choose a size for those")
	case len(f.policies) == 0:
		return nil, fault.Inputf("--policy is empty")
	case f.options.Effort <= 0, f.options.Time == 0 && cmd.Flags().Changed("time"):
		return nil, fault.Inputf("--time and --effort must be above 0")
	}
	policies := make([]admit.Policy, len(f.policies))
	for i, spec := range f.policies {
		var err error
		if policies[i], err = admit.New(spec, f.seed); err != nil {
			return nil, err
		}
	}
	if f.out != "" {
		if err := os.MkdirAll(f.out, 0o777); err != nil {
			return nil, fault.Inputf("--out: %w", err)
		}
	}
	return policies, nil
}

// solve runs the policies in turn, since one may use every core.
func (f *admitFlags) solve(cmd *cobra.Command, problem *admit.Problem, file *trace.RequestFile, policies []admit.Policy) ([]report.Admission, error) {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	meter := newProgress(cmd.ErrOrStderr(), "admitting", len(policies))
	defer meter.clear()
	var runs []report.Admission
	for i, policy := range policies {
		options := f.options
		options.Progress = meter.reporter(i)
		result, err := admit.Solve(ctx, problem, policy, options)
		if err != nil {
			return nil, err
		}
		stopped := ctx.Err() != nil
		runs = append(runs, report.Admission{Result: result, Policy: strings.TrimSpace(f.policies[i]), Problem: problem, File: file, Interrupted: stopped})
		if stopped {
			break
		}
		if options.Progress != nil {
			options.Progress(1)
		}
	}
	return runs, nil
}

func (f *admitFlags) print(cmd *cobra.Command, runs []report.Admission) (err error) {
	switch out := cmd.OutOrStdout(); {
	case f.json:
		err = report.AdmissionsJSON(out, runs, len(f.policies) > 1)
	case len(f.policies) > 1:
		err = report.AdmissionsTable(runs).Write(out)
	default:
		err = runs[0].Table().Write(out)
	}
	if f.out != "" {
		err = errors.Join(err, report.SaveAdmissions(f.out, runs, len(f.policies) > 1))
	}
	if runs[len(runs)-1].Interrupted {
		return errors.Join(err, errAdmitInterrupted)
	}
	return err
}
