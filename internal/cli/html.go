package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/report/page"
)

// addHTMLFlag adds --html, for [savePage].
func addHTMLFlag(cmd *cobra.Command) {
	addFileFlag(cmd, new(string), "html", "also write a report with charts to this `file`")
}

func pagePath(cmd *cobra.Command) string { return cmd.Flag("html").Value.String() }

// savePage builds and writes the page, if --html asks for one.
func savePage(cmd *cobra.Command, build func() page.Page) error {
	if pagePath(cmd) == "" {
		return nil
	}
	p, title := build(), []string{cmd.CommandPath()}
	for _, arg := range cmd.Flags().Args() {
		// An address may hold a password, and a page is made to be passed on.
		if !strings.Contains(arg, "://") {
			title = append(title, filepath.Base(arg))
		}
	}
	p.Title = strings.Join(title, " ")
	return saveFile(cmd, "html", p.Write)
}
