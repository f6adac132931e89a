package cli

import (
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/live/site"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/sweep"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/snapshot"
)

func deciders() []report.Decider {
	return []report.Decider{
		{Name: "admit", Commands: []string{"admit"}, Policies: admit.Policies()},
		{Name: "place", Commands: []string{"place"}, Policies: place.Policies()},
		{Name: "consolidate", Commands: []string{"simulate", "compare", "replay", "plan", "watch", "serve"}, Policies: consolidate.Policies()},
		{Name: "schedule", Commands: []string{"schedule"}, Policies: schedule.Policies()},
	}
}

func newPolicies() *cobra.Command {
	cmd := command("policies [DECIDER|COMMAND]", "List the policies, with their settings and sources",
		`  tonnage policies
  tonnage policies consolidate --json`)
	cmd.Long = "List the policies of admit, place, consolidate and schedule, with their settings and sources."
	for _, d := range deciders() {
		if !slices.Contains(d.Commands, d.Name) {
			cmd.ValidArgs = append(cmd.ValidArgs, d.Name)
		}
		cmd.ValidArgs = append(cmd.ValidArgs, d.Commands...)
	}
	addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		catalogue := report.Catalogue{Deciders: slices.DeleteFunc(deciders(), func(d report.Decider) bool {
			return len(args) > 0 && d.Name != args[0] && !slices.Contains(d.Commands, args[0])
		})}
		return output{text: catalogue.Write, json: asJSON(catalogue)}.write(cmd)
	}
	return cmd
}

func newSchema() *cobra.Command {
	schemas := map[string]func() map[string]any{
		"scenario": scenario.Schema, "snapshot": snapshot.Schema, "site": site.Schema, "sweep": sweep.Schema,
	}
	cmd := command("schema scenario|snapshot|site|sweep", "Print the JSON Schema of a kind of file, for editors",
		"  tonnage schema site > site.schema.json")
	cmd.Long = `Print the JSON Schema of a kind of file. An editor with YAML support then completes
and checks the keys of any file that starts with a line such as:

  # yaml-language-server: $schema=site.schema.json`
	cmd.ValidArgs, cmd.Args = slices.Sorted(maps.Keys(schemas)), arguments("scenario, snapshot, site or sweep")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return report.JSON(cmd.OutOrStdout(), schemas[args[0]]())
	}
	return cmd
}

func newVersion() *cobra.Command {
	cmd := command("version", "Print the version of tonnage", "  tonnage version")
	addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		line := report.Table{Title: fmt.Sprintf("tonnage %s (%s, %s/%s)", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)}
		return output{text: line.Write, json: asJSON(map[string]string{"version": version(), "go": runtime.Version()})}.write(cmd)
	}
	return cmd
}

// release is set by the linker; see .goreleaser.yaml.
var release string

// version returns the release, or else the tag or commit that the Go tool stamped on the build.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
