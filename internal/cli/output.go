package cli

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/page"
)

// output is a result in each form that its command has a flag for.
type output struct {
	text, json func(io.Writer) error
	page       func() page.Page
	// One of these writes --out.
	file   func(io.Writer) error
	folder func() report.Saved
	// findings makes the command end with errFindings, once all is written.
	findings bool
	// partial says that the work was interrupted, so that no finished result is replaced.
	partial bool
}

var errFindings = errors.New("there are findings")

type useCase[O, R any] func(context.Context, O, app.Front) (*R, error)

// performs completes a command that performs one use case. Args says where in the
// options each argument goes.
func performs[O, R any](cmd *cobra.Command, use useCase[O, R], options *O, view func(*R) output, args ...*string) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, typed []string) error {
		for i, arg := range typed {
			*args[i] = arg
		}
		return perform(cmd, use, *options, view)
	}
	return cmd
}

// perform runs a use case, and prints and saves any result that it has.
func perform[O, R any](cmd *cobra.Command, use useCase[O, R], options O, view func(*R) output) error {
	ctx, front := cmd.Context(), newTerminal(cmd)
	result, err := use(ctx, options, front)
	if front.close(); result == nil {
		return err
	}
	shown := view(result)
	shown.partial = err != nil && ctx.Err() != nil
	// The result so far of an interrupted command is written in full.
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	return errors.Join(interrupt.Do(ctx, func() error { return shown.write(cmd) }), err)
}

func (o output) write(cmd *cobra.Command) error {
	if o.file != nil {
		if err := o.saveFile(cmd, "out", o.file); err != nil {
			return err
		}
	}
	if flagText(cmd, "json") == "true" {
		o.text = o.json
	}
	err := o.text(cmd.OutOrStdout())
	if out := flagText(cmd, "out"); out != "" && o.folder != nil {
		err = errors.Join(err, o.folder().Save(out, o.partial))
	}
	if err = errors.Join(err, o.savePage(cmd), o.saveFigures(cmd)); err == nil && o.findings {
		return errFindings
	}
	return err
}

// tabular is a result that is its own JSON.
type tabular interface {
	Table() report.Table
	Page() page.Page
}

func tabulate[R tabular](result R) output {
	return output{text: asText(result.Table), json: asJSON(result), page: result.Page}
}

// plain shows a result that has no page.
func plain[R interface{ Table() report.Table }](result R) output {
	return output{text: asText(result.Table), json: asJSON(result)}
}

func asText(table func() report.Table) func(io.Writer) error {
	return func(w io.Writer) error { return table().Write(w) }
}

func asJSON(value any) func(io.Writer) error {
	return func(w io.Writer) error { return report.JSON(w, value) }
}

func silence(io.Writer) error { return nil }

func addJSONFlag(cmd *cobra.Command) {
	cmd.Flags().Bool("json", false, "print one JSON object in place of the table")
}

// addReportFlags adds the flags of a command whose result has charts.
func addReportFlags(cmd *cobra.Command) {
	addJSONFlag(cmd)
	addFileFlag(cmd, "html", "also write a report with charts to this `file`")
	cmd.Flags().Var(new(figuresFlag), "figures", "also write each chart as PDF and SVG, and each table as LaTeX, in this `folder`")
	cmd.Flags().Var(new(widthFlag(page.ColumnWidth)), "figure-width", "width of each figure, in `inches`")
}

func (o output) savePage(cmd *cobra.Command) error {
	if o.page == nil || flagText(cmd, "html") == "" {
		return nil
	}
	p, title := o.page(), []string{cmd.CommandPath()}
	for _, arg := range cmd.Flags().Args() {
		// An address may hold a password, and a page is made to be passed on.
		if !strings.Contains(arg, "://") {
			title = append(title, filepath.Base(arg))
		}
	}
	p.Title = strings.Join(title, " ")
	return o.saveFile(cmd, "html", p.Write)
}
