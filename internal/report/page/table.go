package page

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/input/table"
)

// A table shows at most maxRows rows, and stops early once it holds maxTableBytes of text.
const (
	maxRows       = 1000
	maxTableBytes = 100_000
	maxCell       = 400
)

// Table is rows of text under a title.
type Table struct {
	Title string
	Notes []string
	// Header may be empty.
	Header []string
	Rows   [][]string
	// Figures lists the columns, from 0, that are set to the right.
	Figures []int
}

type cell struct {
	Text   string
	Figure bool
}

type shownTable struct {
	Title  string
	Notes  []string
	Header []cell
	Rows   [][]cell
}

func (t Table) show() shownTable {
	size := 0
	cells := func(texts []string) (row []cell) {
		for i, text := range texts {
			row = append(row, cell{clip(text, maxCell), slices.Contains(t.Figures, i)})
			size += len(row[i].Text) + 2
		}
		return row
	}
	shown := shownTable{Title: t.Title, Notes: someNotes(t.Notes), Header: cells(t.Header)}
	for i, row := range t.Rows {
		if i == maxRows || i > 0 && size > maxTableBytes {
			shown.Notes = append(shown.Notes, firstOf(i, len(t.Rows), "rows")+" The saved table has the same rows.")
			break
		}
		shown.Rows = append(shown.Rows, cells(row))
	}
	return shown
}

func (t shownTable) lines() [][]cell {
	if len(t.Header) == 0 {
		return t.Rows
	}
	return append([][]cell{t.Header}, t.Rows...)
}

var grouped = regexp.MustCompile(`^-?\d{1,3}(,\d{3})+(\.\d+)?$`)

// CSV gives figures without their thousands separators, so that programs read them as numbers.
func (t shownTable) CSV() (string, error) {
	var out strings.Builder
	var w *table.Writer
	for _, row := range t.lines() {
		texts := make([]string, len(row))
		for i, c := range row {
			if texts[i] = c.Text; c.Figure && grouped.MatchString(c.Text) {
				texts[i] = strings.ReplaceAll(c.Text, ",", "")
			}
		}
		if w == nil {
			w = table.NewWriter(&out, texts...)
		} else {
			w.Text(texts...).EndRow()
		}
	}
	err := w.Flush()
	return out.String(), err
}

// A bracket or star that starts a row would be read as part of the \\ before it.
var latex = strings.NewReplacer(
	`\`, `\textbackslash{}`, "{", `\{`, "}", `\}`, "$", `\$`, "&", `\&`, "#", `\#`, "%", `\%`, "_", `\_`,
	"~", `\textasciitilde{}`, "^", `\textasciicircum{}`, "<", `\textless{}`, ">", `\textgreater{}`, "|", `\textbar{}`,
	"[", "{[}", "*", "{*}", "±", `$\pm$`,
)

// LaTeX gives a tabular that needs no package.
func (t shownTable) LaTeX() string {
	var columns []byte
	var body strings.Builder
	for i, row := range t.lines() {
		texts := make([]string, len(row))
		for j, c := range row {
			texts[j] = latex.Replace(c.Text)
			if j == len(columns) {
				columns = append(columns, 'l')
			}
			if c.Figure {
				columns[j] = 'r'
			}
		}
		body.WriteString(strings.Join(texts, " & ") + " \\\\\n")
		if i == 0 && len(t.Header) > 0 {
			body.WriteString("\\hline\n")
		}
	}
	return "\\begin{tabular}{" + string(columns) + "}\n\\hline\n" + body.String() + "\\hline\n\\end{tabular}\n"
}
