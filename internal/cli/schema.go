package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/live/site"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/sweep"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/snapshot"
)

func newSchema() *cobra.Command {
	schemas := map[string]func() map[string]any{
		"scenario": scenario.Schema, "snapshot": snapshot.Schema, "site": site.Schema, "sweep": sweep.Schema,
	}
	return &cobra.Command{
		Use:   "schema scenario|snapshot|site|sweep",
		Short: "Print the JSON Schema of a kind of file, for editors",
		Long: `Print the JSON Schema of a kind of file. An editor with YAML support then completes
and checks the keys of any file that starts with a line such as:

  # yaml-language-server: $schema=site.schema.json`,
		Example:   "  tonnage schema site > site.schema.json",
		ValidArgs: slices.Sorted(maps.Keys(schemas)),
		Args:      cobra.MatchAll(arguments("scenario, snapshot, site or sweep"), knownArgument),
		RunE: func(cmd *cobra.Command, args []string) error {
			return report.JSON(cmd.OutOrStdout(), schemas[args[0]]())
		},
	}
}
