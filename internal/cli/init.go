package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app/starter"
	"github.com/tonnage/tonnage/internal/report"
)

func newInit() *cobra.Command {
	var all, asJSON bool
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
			folder, write := ".", starter.Scenario
			if len(args) > 0 {
				folder = args[0]
			}
			if all {
				write = starter.Examples
			}
			result, err := write(folder)
			if err != nil {
				return err
			}
			return show(cmd, asJSON, result, report.Table{
				Title: strings.Join(result.Files, "\n"),
				Notes: []string{"These files are ready. Next, run:", "  tonnage compare " + shellWord(result.Scenario)},
			})
		},
	}
	cmd.Flags().BoolVar(&all, "examples", false, "write examples/ instead, with the sample files of the help and the manual")
	addJSONFlag(cmd, &asJSON)
	return cmd
}

// shellWord quotes a path, where it must, so that it can be pasted into a shell.
func shellWord(path string) string {
	if !strings.ContainsAny(path, " \t\n'\"`$&|;<>()[]{}*?!#~") {
		return path
	}
	return fmt.Sprintf("'%s'", strings.ReplaceAll(path, "'", `'\''`))
}
