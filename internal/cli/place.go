package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

type placeFlags struct {
	searchFlags
	hosts string
}

func newPlace() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "place REQUESTS --hosts FILE",
		Short: "Give each VM a host, with the load spread evenly",
		Long:  placeHelp + policyHelp(place.Policies()),
		Example: `  tonnage place examples/vms.csv --hosts examples/vms-hosts.csv
  tonnage place examples/vms.csv --hosts examples/vms-hosts.csv --policy list,isaps:psi=0.2,best`,
		Args: arguments("REQUESTS"),
	}
	f := new(placeFlags)
	cmd.Flags().StringVar(&f.hosts, "hosts", "", "read the hosts from this `file`: id, cpu, memory and, optionally, storage and failure_rate")
	cobra.CheckErr(cmd.MarkFlagRequired("hosts"))
	f.addSearchFlags(cmd, "placement", report.PlacementFiles)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) }
	return cmd
}

const placeHelp = `Give each VM a host, with the load spread evenly, and say how close to the best that is.

REQUESTS has the columns id, start, finish (or duration), cpu and memory, and
optionally storage, host, user, price and eta. A load is GiB x duration.`

func (f *placeFlags) run(cmd *cobra.Command, path string) error {
	policies, err := buildPolicies(cmd, &f.searchFlags, place.New)
	if err != nil {
		return err
	}
	problem, clock, err := f.read(cmd, path)
	if err != nil {
		return err
	}
	var runs []report.Placement
	err = f.eachPolicy(cmd, "placing", func(ctx context.Context, i int, name string, options place.Options) error {
		result, err := place.Solve(ctx, problem, policies[i], options)
		runs = append(runs, report.Placement{Result: result, Policy: name, Problem: problem, Clock: clock, Interrupted: ctx.Err() != nil})
		return err
	})
	if err != nil {
		return err
	}
	warn(cmd, report.BrokenPromises(runs)...)
	return f.showRuns(cmd, report.Placements(runs, f.several()), runs[len(runs)-1].Interrupted)
}

func (f *placeFlags) read(cmd *cobra.Command, path string) (*place.Problem, trace.Clock, error) {
	file, warnings, err := trace.Requests(path, trace.RequestOptions{})
	if err != nil {
		return nil, file.Clock, err
	}
	warn(cmd, warnings...)
	if file.Shares {
		return nil, file.Clock, fault.Inputf("%s gives sizes as shares of a machine: placement needs the columns cpu and memory", path)
	}
	if slices.ContainsFunc(file.Requests, func(r workload.Request) bool { return r.MaxDelay > 0 }) {
		warn(cmd, path+": max_delay is not used, since placement starts each request on time; tonnage admit uses it")
	}
	hosts, warnings, err := trace.Hosts(f.hosts)
	warn(cmd, warnings...)
	return &place.Problem{Hosts: hosts, Requests: file.Requests, Unit: file.Clock.Unit}, file.Clock, err
}
