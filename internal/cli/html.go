package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/page"
	"github.com/tonnage/tonnage/internal/source"
)

// addHTMLFlag adds --html, for [savePage].
func addHTMLFlag(cmd *cobra.Command) {
	cmd.Flags().String("html", "", "also write a report with charts to this `file`")
	cmd.PreRunE = checkPagePath
}

func pagePath(cmd *cobra.Command) string { return cmd.Flag("html").Value.String() }

// checkPagePath finds a wrong path before any time is spent.
func checkPagePath(cmd *cobra.Command, args []string) error {
	if !cmd.Flags().Changed("html") {
		return nil
	}
	path, others := pagePath(cmd), slices.Clone(args)
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if f.Name != "html" {
			others = append(others, f.Value.String())
		}
	})
	switch {
	case path == "":
		return fault.Inputf("--html needs a file name")
	case slices.ContainsFunc(others, func(other string) bool { return filepath.Clean(other) == filepath.Clean(path) || sameFile(other, path) }):
		return fault.Inputf("--html needs a file of its own: the command already uses %s", path)
	}
	// The command makes its --out folder later.
	if out := cmd.Flag("out"); out != nil && out.Changed && filepath.Clean(out.Value.String()) == filepath.Dir(path) {
		return nil
	}
	if err := checkWritable(path, ""); err != nil {
		return fault.Inputf("--html: %w", err)
	}
	return nil
}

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
	if err := source.WriteFile(pagePath(cmd), p.Write); err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	return nil
}
