package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/snapshot"
)

// errFindings ends a check that has printed its findings.
var errFindings = errors.New("the check has findings")

type checkFlags struct {
	spareHosts int
	json       bool
}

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
	f := new(checkFlags)
	cmd.Flags().IntVar(&f.spareHosts, "spare-hosts", 0, "require that this `number` of hosts may fail at once (default the snapshot's rule)")
	addJSONFlag(cmd, &f.json)
	addHTMLFlag(cmd)
	cmd.RunE = f.run
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command, args []string) error {
	if f.spareHosts < 0 {
		return fault.Inputf("--spare-hosts cannot be negative")
	}
	s, err := readSnapshot(cmd, args[0])
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("spare-hosts") {
		s.SpareHosts = f.spareHosts
	}
	var stored *snapshot.Plan
	if len(args) > 1 {
		if stored, err = snapshot.ReadPlan(args[1], s); err != nil {
			return err
		}
	}
	check := report.NewCheck(s, stored)
	err = errors.Join(show(cmd, f.json, check, check.Table()), savePage(cmd, func() page.Page { return check.Page(s, stored) }))
	if err == nil && !check.OK {
		return errFindings
	}
	return err
}
