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
func (f *searchFlags) showRuns(cmd *cobra.Command, runs report.SideBySide, interrupted bool) (err error) {
	if f.json {
		err = runs.JSON(cmd.OutOrStdout())
	} else {
		err = runs.Table().Write(cmd.OutOrStdout())
	}
	if f.out != "" {
		err = errors.Join(err, runs.Save(f.out))
	}
	if err = errors.Join(err, savePage(cmd, runs.Page)); interrupted {
		return errors.Join(err, errSearchInterrupted)
	}
	return err
}

// note tells of something that is not amiss, such as a default that was taken.
// What may be amiss goes to [warn].
func note(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "note:", fmt.Sprintf(format, args...))
}

func warn(cmd *cobra.Command, warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
	}
}
