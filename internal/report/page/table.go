package page

import (
	"io"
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
	// The columns from Below on, if it is set, go under the others where a terminal is too narrow,
	// after the first Keys columns again.
	Keys, Below int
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
	"[", "{[}", "*", "{*}", "±", `$\pm$`, "--", "-{}-",
)

var exponent = regexp.MustCompile(`(\d)e\+?(-?)0*(\d+)\b`)

func (c cell) latex() string {
	text := latex.Replace(c.Text)
	if c.Figure {
		text = exponent.ReplaceAllString(text, `$1$$\times10^{$2$3}$$`)
	}
	return text
}

// LaTeX gives a tabular that needs no package.
func (t shownTable) LaTeX() string { return t.tabular(`\hline`, `\hline`, `\hline`) }

// writeBooktabs gives the notes as comments, for a caption.
func (t shownTable) writeBooktabs(w io.Writer) error {
	comments := append([]string{Signature + `. It needs \usepackage{booktabs}.`}, t.Notes...)
	_, err := io.WriteString(w, "% "+strings.Join(comments, "\n% ")+"\n"+t.tabular(`\toprule`, `\midrule`, `\bottomrule`))
	return err
}

func (t shownTable) tabular(top, middle, bottom string) string {
	var columns []byte
	var body strings.Builder
	for i, row := range t.lines() {
		texts := make([]string, len(row))
		for j, c := range row {
			texts[j] = c.latex()
			if j == len(columns) {
				columns = append(columns, 'l')
			}
			if c.Figure {
				columns[j] = 'r'
			}
		}
		body.WriteString(strings.Join(texts, " & ") + " \\\\\n")
		if i == 0 && len(t.Header) > 0 {
			body.WriteString(middle + "\n")
		}
	}
	return "\\begin{tabular}{" + string(columns) + "}\n" + top + "\n" + body.String() + bottom + "\n\\end{tabular}\n"
}
