// Package report turns results into what people and programs read: a table for
// the terminal, JSON, and CSV files.
package report

import (
	"encoding/json"
	"io"
	"slices"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/tonnage/tonnage/internal/printable"
	"github.com/tonnage/tonnage/internal/report/page"
)

// Table is what every command prints. Its Title and Notes are lines above and below the rows.
type Table page.Table

// Write prints the table in plain text.
func (t Table) Write(w io.Writer) error {
	var parts, notes []string
	for _, note := range t.Notes {
		notes = append(notes, printable.Line(note))
	}
	for _, part := range []string{t.Title, t.grid(), strings.Join(notes, "\n")} {
		if part != "" {
			parts = append(parts, part+"\n")
		}
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

// noteMore says how many refusals were not shown, and where to find them all.
func (t *Table) noteMore(refusals int, what string) {
	if more := refusals - shownRefusals; more > 0 {
		t.Notes = append(t.Notes, "Not shown: "+Count(more)+" more.")
	}
	t.Notes = append(t.Notes, "--out FOLDER or --json gives each "+what+".")
}

// wideTerminal is the columns of a terminal that fills a laptop's screen.
const wideTerminal = 120

func (t Table) grid() string {
	whole := t.render()
	if t.Below == 0 || t.Below >= len(t.Header) || text.LongestLineLen(whole) <= wideTerminal {
		return whole
	}
	return t.keeping(func(i int) bool { return i < t.Below }).render() + "\n\n" + t.keeping(func(i int) bool { return i < t.Keys || i >= t.Below }).render()
}

// keeping returns the grid with only some of its columns.
func (t Table) keeping(keep func(column int) bool) Table {
	kept := Table{Rows: make([][]string, len(t.Rows))}
	for i, name := range t.Header {
		if !keep(i) {
			continue
		}
		if slices.Contains(t.Figures, i) {
			kept.Figures = append(kept.Figures, len(kept.Header))
		}
		kept.Header = append(kept.Header, name)
		for row := range t.Rows {
			kept.Rows[row] = append(kept.Rows[row], t.Rows[row][i])
		}
	}
	return kept
}

func (t Table) render() string {
	grid := pretty.NewWriter()
	grid.SetStyle(pretty.Style{Box: pretty.BoxStyle{PaddingRight: "  "}})
	grid.SuppressTrailingSpaces()
	var columns []pretty.ColumnConfig
	for _, i := range t.Figures {
		columns = append(columns, pretty.ColumnConfig{Number: i + 1, Align: text.AlignRight})
	}
	grid.SetColumnConfigs(columns)
	for _, cells := range append([][]string{t.Header}, t.Rows...) {
		row := make(pretty.Row, len(cells))
		for i, cell := range cells {
			row[i] = printable.Line(cell)
		}
		if len(row) > 0 {
			grid.AppendRow(row)
		}
	}
	return grid.Render()
}

// JSON prints a value as one indented JSON object.
func JSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
