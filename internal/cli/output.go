package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/report"
)

// show prints a result: its value with --json, and otherwise its table.
func show(cmd *cobra.Command, asJSON bool, value any, table report.Table) error {
	if asJSON {
		return report.JSON(cmd.OutOrStdout(), value)
	}
	return table.Write(cmd.OutOrStdout())
}

// showRuns prints and saves the answers of one or more policies to a problem.
func (f *searchFlags) showRuns(cmd *cobra.Command, runs report.SideBySide) (err error) {
	if f.json {
		err = runs.JSON(cmd.OutOrStdout())
	} else {
		err = runs.Table().Write(cmd.OutOrStdout())
	}
	if f.out != "" {
		err = errors.Join(err, runs.Save(f.out))
	}
	return errors.Join(err, savePage(cmd, runs.Page))
}

// note tells of something that is not amiss, such as a default that was taken.
// What may be amiss goes to [warn].
func note(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "note:", fmt.Sprintf(format, args...))
}
