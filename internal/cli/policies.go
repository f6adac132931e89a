package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/schedule"
)

func deciders() []report.Decider {
	return []report.Decider{
		{Name: "admit", Commands: []string{"admit"}, Policies: admit.Policies()},
		{Name: "place", Commands: []string{"place"}, Policies: place.Policies()},
		{Name: "consolidate", Commands: []string{"simulate", "compare", "replay", "plan", "watch"}, Policies: consolidate.Policies()},
		{Name: "schedule", Commands: []string{"schedule"}, Policies: schedule.Policies()},
	}
}

func newPolicies() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policies [DECIDER|COMMAND]",
		Short: "List the policies, with their settings and sources",
		Long:  "List the policies of admit, place, consolidate and schedule, with their settings and sources.",
		Example: `  tonnage policies
  tonnage policies consolidate --json`,
		Args: cobra.MatchAll(atMost(0, "DECIDER"), knownArgument),
		RunE: func(cmd *cobra.Command, args []string) error {
			catalogue := report.Catalogue{Deciders: slices.DeleteFunc(deciders(), func(d report.Decider) bool {
				return len(args) > 0 && d.Name != args[0] && !slices.Contains(d.Commands, args[0])
			})}
			if wantsJSON(cmd) {
				return report.JSON(cmd.OutOrStdout(), catalogue)
			}
			return catalogue.Write(cmd.OutOrStdout())
		},
	}
	for _, d := range deciders() {
		if !slices.Contains(d.Commands, d.Name) {
			cmd.ValidArgs = append(cmd.ValidArgs, d.Name)
		}
		cmd.ValidArgs = append(cmd.ValidArgs, d.Commands...)
	}
	addJSONFlag(cmd)
	return cmd
}
