package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
)

// errFindings ends a check that has printed its findings.
var errFindings = errors.New("the check has findings")

func newCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check SNAPSHOT [PLAN]",
		Short: "Find broken rules, overfull hosts and failures that would not be survived",
		Long: `Find broken rules, overfull hosts and failures that would not be survived.

With a PLAN, check each of its steps and then the cluster that it leaves.
The exit code is 3 if there are findings, and 0 if there are none.`,
		Example: `  tonnage check examples/cluster.yaml
  tonnage plan examples/cluster.yaml --out plan.json
  tonnage check examples/cluster.yaml plan.json --spare-hosts 1`,
		Args: atMost(1, "SNAPSHOT", "PLAN"),
	}
	spare := cmd.Flags().Int("spare-hosts", 0, "require that this `number` of hosts may fail at once (default the snapshot's rule)")
	addReportFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o, sound := app.CheckOptions{Snapshot: args[0], SpareHosts: given(cmd, "spare-hosts", *spare)}, false
		if len(args) > 1 {
			if o.Plan = args[1]; o.Plan == "" {
				return fault.Inputf("PLAN is empty")
			}
		}
		err := perform(cmd, app.Check, o, func(c *app.Checked) output {
			sound = c.OK
			return tabulate(c)
		})
		if err == nil && !sound {
			return errFindings
		}
		return err
	}
	return cmd
}
