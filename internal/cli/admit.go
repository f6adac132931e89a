package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/trace"
)

type admitFlags struct {
	admitInput
	searchFlags
	export string
}

func newAdmit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "admit REQUESTS (--machines M | --hosts FILE)",
		Short: "Choose the reservations that earn the most",
		Long:  admitHelp + policyHelp(admit.Policies()),
		Example: `  tonnage admit examples/bookings.csv --hosts examples/bookings-hosts.csv --time 2s
  tonnage admit examples/bookings-shares.csv --machines 2 --policy fcfs,sawis,best
  tonnage admit examples/bookings-shares.csv --machines 1..5`,
		Args: arguments("REQUESTS"),
	}
	f := new(admitFlags)
	f.addFlags(cmd)
	f.addSearchFlags(cmd, "admission", report.AdmissionFiles)
	addFileFlag(cmd, &f.export, "export-lp", "also write the problem to this `file`, in the LP format of general solvers")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) }
	return cmd
}

const admitHelp = `Choose the reservations that earn the most, and say how close to the best that is.

REQUESTS has the columns id, start, finish (or duration) and weight, and either
capacity (a share of one of --machines) or cpu and memory (on --hosts).`

func (f *admitFlags) run(cmd *cobra.Command, path string) error {
	policies, err := f.prepare(cmd)
	if err != nil {
		return err
	}
	problem, file, err := f.read(cmd, path)
	if err != nil {
		return err
	}
	if err := saveFile(cmd, "export-lp", func(w io.Writer) error { return admit.WriteLP(w, problem) }); err != nil {
		return err
	}
	if _, ok := f.sizes(); ok {
		return f.sizeFleet(cmd, problem, policies[0])
	}
	runs, err := f.solve(cmd, problem, file, policies)
	if err != nil {
		return err
	}
	return f.showRuns(cmd, report.Admissions(runs, f.several()), runs[len(runs)-1].Interrupted)
}

func (f *admitFlags) prepare(cmd *cobra.Command) ([]admit.Policy, error) {
	if f.machines.to == 0 && f.hosts == "" {
		return nil, fault.Inputf("--machines or --hosts is missing: say how many equal machines there are, or name a file of hosts")
	}
	if _, sizing := f.sizes(); sizing && (f.several() || f.out != "" || f.export != "") {
		return nil, fault.Inputf("a range of fleet sizes takes one policy, and no --out or --export-lp: choose a size for those")
	}
	return buildPolicies(cmd, &f.searchFlags, admit.New)
}

func (f *admitFlags) solve(cmd *cobra.Command, problem *admit.Problem, file *trace.RequestFile, policies []admit.Policy) (runs []report.Admission, err error) {
	err = f.eachPolicy(cmd, "admitting", func(ctx context.Context, i int, name string, options admit.Options) error {
		result, err := admit.Solve(ctx, problem, policies[i], options)
		runs = append(runs, report.Admission{Result: result, Policy: name, Problem: problem, File: file, Interrupted: ctx.Err() != nil})
		return err
	})
	return runs, err
}
