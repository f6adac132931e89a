package cli

import (
	"fmt"
	"slices"
	"strings"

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
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "policies [DECIDER]",
		Short: "List the policies, with their settings and sources",
		Long:  "List the policies of admit, place, consolidate and schedule, with their settings and sources.",
		Example: `  tonnage policies
  tonnage policies consolidate --json`,
		Args: cobra.MatchAll(cobra.MaximumNArgs(1), knownArgument),
		RunE: func(cmd *cobra.Command, args []string) error {
			catalogue := report.Catalogue{Deciders: slices.DeleteFunc(deciders(), func(d report.Decider) bool {
				return len(args) > 0 && d.Name != args[0]
			})}
			if asJSON {
				return report.JSON(cmd.OutOrStdout(), catalogue)
			}
			return catalogue.Write(cmd.OutOrStdout())
		},
	}
	for _, d := range deciders() {
		cmd.ValidArgs = append(cmd.ValidArgs, d.Name)
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

// knownArgument is [cobra.OnlyValidArgs] with an error that lists the choices.
func knownArgument(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && !slices.Contains(cmd.ValidArgs, args[0]) {
		return fmt.Errorf("unknown argument %q; choose from %s", args[0], strings.Join(cmd.ValidArgs, ", "))
	}
	return nil
}
