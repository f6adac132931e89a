package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/report"
)

func newCompare() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare SCENARIO",
		Short: "Simulate a data centre under several policies, side by side",
		Long:  "Simulate a data centre under several policies, side by side. Savings are against the first.",
		Example: `  tonnage compare examples/day-night.yaml
  tonnage compare examples/day-night.yaml --policy none,thr-mmt:threshold=0.7,lr-mmt --out results`,
		Args: arguments("SCENARIO"),
	}
	flags := addRunFlags(cmd)
	chosen := cmd.Flags().StringSlice("policy", nil,
		"consolidation `policies`, with commas between (default none, thr-mmt, mad-mmt, lr-mmt, and the scenario's or best)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := flags.load(cmd, args[0])
		if err != nil {
			return err
		}
		policies := trimList(*chosen)
		if len(policies) == 0 {
			policies = []string{"none", "thr-mmt", "mad-mmt", "lr-mmt"}
			if !slices.Contains(policies, s.Policy) {
				policies = append(policies, s.Policy)
			}
		}
		runs, err := flags.run(cmd, s, policies, report.ComparisonFiles(policies))
		if err != nil {
			return err
		}
		return flags.finish(cmd, report.Comparison{Runs: runs}, runs)
	}
	return cmd
}
