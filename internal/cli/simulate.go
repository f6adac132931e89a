package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
)

func newSimulate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate SCENARIO",
		Short: "Simulate a data centre under one policy",
		Example: `  tonnage simulate examples/day-night.yaml --policy thr-mmt:threshold=0.9
  tonnage simulate examples/tasks.yaml --set vms.worker.sharing=time --out results`,
		Args: arguments("SCENARIO"),
	}
	flags := addRunFlags(cmd)
	policy := cmd.Flags().String("policy", "", "consolidation `policy` (default the scenario's, or best)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.Contains(*policy, ",") {
			return fault.Inputf("simulate takes one policy; for several, use tonnage compare")
		}
		s, err := flags.load(cmd, args[0])
		if err != nil {
			return err
		}
		runs, err := flags.run(cmd, s, []string{cmp.Or(*policy, s.Policy)}, report.RunFiles)
		if err != nil {
			return err
		}
		return flags.finish(cmd, runs[0], runs)
	}
	return cmd
}
