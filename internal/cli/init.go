package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/report"
)

func newInit() *cobra.Command {
	o := app.InitOptions{Folder: "."}
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a commented scenario to start from",
		Long: `Write a commented scenario to start from, with a schema for editors, in DIR or the
current folder. No file is ever overwritten.`,
		Example: `  tonnage init
  tonnage init study --examples`,
		Args:              atMost(0, "DIR"),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				o.Folder = args[0]
			}
			return perform(cmd, app.Init, o, func(s *app.Starter) output {
				return output{json: asJSON(s), text: report.Table{
					Title: strings.Join(s.Files, "\n"),
					Notes: []string{"These files are ready. Next, run:", "  tonnage compare " + shellWord(s.Scenario)},
				}.Write}
			})
		},
	}
	cmd.Flags().BoolVar(&o.Examples, "examples", false, "write examples/ instead, with the sample files of the help and the manual")
	addJSONFlag(cmd)
	return cmd
}

// shellWord quotes a path, where it must, so that it can be pasted into a shell.
func shellWord(path string) string {
	if !strings.ContainsAny(path, " \t\n'\"`$&|;<>()[]{}*?!#~") {
		return path
	}
	return fmt.Sprintf("'%s'", strings.ReplaceAll(path, "'", `'\''`))
}
