// Package table reads tables as people save or type them, and writes CSV that
// is safe to open in a spreadsheet. What is ambiguous is an error, never a guess.
package table

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

// Limits on a table, beside those of package source.
const (
	MaxLine     = 1 << 20    // bytes in a row
	MaxRows     = 50_000_000 // lines in a file
	MaxColumns  = 2000       // cells in a row
	MaxTitle    = 100        // rows, not counting empty ones, up to and with the header
	MaxPart     = 128 << 20  // bytes in an unpacked sheet of an .xlsx
	MaxWorkbook = 512 << 20  // bytes in all the sheets that are read
)

// Column is a column that the caller understands. Names match whatever their
// letter case, spacing and punctuation.
type Column struct {
	Name string
	// Aliases are other names. Leave units out: "memory_mb" is found as "memory".
	Aliases []string
	// Required columns must be in the header. Their cells may still be empty.
	Required bool
	// Units are what a header may call the unit that bare numbers already have,
	// such as "MI". Any other unit in a header is applied to them, or refused.
	Units []string
	// List says that the cells hold lists, so that a header such as "# Name" is only their length.
	List bool
	// Instant says that the column holds times, which a spreadsheet may have turned into day numbers.
	Instant bool
	// Family says that the column stands for every header such as "Name.anything". See [Reader.Members].
	Family bool
	// Rest says that its members are all the named columns that are not otherwise known.
	Rest bool
	// Everyday says that the name is a common word in other headers, as "type" is in "os_type".
	// Otherwise, such a header is refused where the column itself is absent.
	Everyday bool
	// Refusal says why a column cannot be honoured. It is refused with that, unless each
	// of its cells is empty or one of the Harmless.
	Refusal  string
	Harmless []string
}

// field is what is known of a Column in this file.
type field struct {
	Column
	at           int // the position in a row, or -1
	header, unit string
	members      []Member
	isText       bool
	marks        evidence
	times        timeKind
	order        evidence
	spelling     spelling
	// value is the [Reader.Value] of its cell on a line, or on none if that is 0.
	value string
	line  int
}

// Reader goes through the rows of a table. A column is addressed by its position
// in the list given to [Open] or [New]. The first error sticks: getters return
// zero for a bad cell, Next then returns false, and Err reports it.
type Reader struct {
	name    string
	rows    scanner // at the current row
	start   scanner // just after the header
	fields  []field
	header  []string
	ignored []string
	// required holds where the required columns are, but for the first in the row.
	required []int
	// unknown holds the headers that are no column's.
	unknown []string
	// hasNoTotals says that a program wrote the rows, so that "Total" is a name.
	hasNoTotals bool
	// pointIsDecimal says that 1.234 cannot mean a thousand and more.
	pointIsDecimal bool
	fromSheet      bool
	surveyed       bool
	err            error
}

// Open reads the header of a text table or an .xlsx workbook. The path "-" is standard input.
func Open(path string, columns ...Column) (*Reader, error) {
	file, err := source.ReadTable(path)
	if err != nil {
		return nil, err
	}
	return New(file, columns...)
}

// New is [Open] for a file that has been read.
func New(file source.File, columns ...Column) (*Reader, error) {
	open := newTextReader
	if file.IsWorkbook() {
		open = onlySheet
	}
	r, err := open(file, columns)
	if err == nil {
		err = cmp.Or(r.refuseLookalikes(), r.refuseUnhonoured(), r.refuseSpoiltTimes())
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func newTextReader(file source.File, columns []Column) (*Reader, error) {
	return newReader(file, func(r *Reader, text string) error { return r.readHeader(text, columns) })
}

// NewHeadless reads text that has no header, and exactly these columns in this order.
func NewHeadless(file source.File, separator byte, columns ...Column) (*Reader, error) {
	return newReader(file, func(r *Reader, text string) error {
		r.rows = scanner{rest: text, separator: separator}
		if line := separatorLine.FindString(text[:min(len(text), MaxLine)]); line != "" {
			r.rows.rest, r.rows.passed = text[len(line):], 1
		}
		for at, column := range columns {
			r.header = append(r.header, column.Name)
			r.fields = append(r.fields, field{Column: column, at: at, header: column.Name})
		}
		return nil
	})
}

func newReader(file source.File, findColumns func(r *Reader, text string) error) (*Reader, error) {
	text := source.WithoutBareReturns(file.Text)
	if strings.Count(text, "\n") > MaxRows {
		return nil, fault.Inputf("%s has more than %d lines, which is the limit: split it", file.Name, MaxRows)
	}
	if !isASCII(text) {
		text = norm.NFC.String(text) // so that names which look alike are alike
	}
	r := &Reader{name: file.Name}
	if err := findColumns(r, text); err != nil {
		return nil, err
	}
	for i := range r.fields {
		if f := &r.fields[i]; f.Required && f.at > 0 {
			r.required = append(r.required, f.at)
		}
	}
	r.start = r.rows.fork()
	r.pointIsDecimal = r.rows.separator == ',' && !strings.Contains(r.rows.rest, `"`)
	return r, nil
}

// Next moves to the next row that holds data.
func (r *Reader) Next() bool {
	for r.err == nil && r.rows.next() {
		cells := r.rows.cells
		switch {
		case r.rows.simple && len(cells) == len(r.header) && r.isNumbered(cells):
			return true
		case r.isAside(cells):
		case r.total() != "":
			r.err = fault.At(r.name, r.rows.line, "the row %.60q looks like a total: remove it, or rename it if it is data", r.total())
		case len(cells) > len(r.header):
			r.err = fault.At(r.name, r.rows.line, "the row has %d cells but the header has %d: put quotes round any cell that contains %q",
				len(cells), len(r.header), r.rows.separator)
		default:
			return true
		}
	}
	if r.err == nil && r.rows.err != nil {
		r.err = fault.At(r.name, r.rows.line, "%w", r.rows.err)
	}
	return false
}

// isNumbered reports whether a simple, full row's first and required cells end in a digit,
// and its first is not the header's. Most do, and are then neither asides nor totals.
func (r *Reader) isNumbered(cells []string) bool {
	numbered := func(cell string) bool { return cell != "" && isDigit(cell[len(cell)-1]) }
	for _, at := range r.required {
		if !numbered(cells[at]) {
			return false
		}
	}
	return numbered(cells[0]) && !numbered(r.header[0])
}

// isAside reports whether a row is a comment or the header over again.
func (r *Reader) isAside(cells []string) bool {
	if len(cells) != len(r.header) {
		return len(cells) == 1 && cells[0][0] == '#'
	}
	for i, cell := range cells {
		if name := r.header[i]; len(cell) != len(name) || !strings.EqualFold(cell, name) {
			return false
		}
	}
	return true
}

// ExpectDecimalPoint says that a program wrote the table, so 1.234 is never a thousand.
func (r *Reader) ExpectDecimalPoint() { r.pointIsDecimal = true }

// Err returns the first error met.
func (r *Reader) Err() error { return r.err }

// TakeErr returns the error in a cell of the current row and forgets it, so that
// the caller can report the row and read on.
func (r *Reader) TakeErr() error {
	err := r.err
	r.err = nil
	return err
}

// Rewind goes back to before the first row.
func (r *Reader) Rewind() { r.rows = r.start.fork() }

// Name returns the file's name as errors give it.
func (r *Reader) Name() string { return r.name }

// Line returns the line on which the current row starts.
func (r *Reader) Line() int { return r.rows.line }

// Rows returns a number that the count of rows does not exceed.
func (r *Reader) Rows() int {
	text := r.start.rest
	ends := strings.Count(text, "\n")
	return min(ends+1, len(text)-ends-strings.Count(text, "\r"))
}

// Has reports whether the header has the column.
func (r *Reader) Has(col int) bool { return r.fields[col].at >= 0 }

// Header returns the name that the file gives a column.
func (r *Reader) Header(col int) string { return r.fields[col].header }

// Member is one column of a family.
type Member struct {
	// Name is what follows the dot in its header, as written, or for the rest all but a unit.
	Name string
	Col  int
}

// Members returns the columns of a family, in the header's order.
func (r *Reader) Members(family int) []Member { return r.fields[family].members }

// Empty reports whether the cell is empty or its column absent.
func (r *Reader) Empty(col int) bool { return r.cell(col) == "" }

// Text returns the cell without the spaces around it. It shares the file's memory.
func (r *Reader) Text(col int) string {
	r.fields[col].isText = true
	cell := r.cell(col)
	if r.rows.simple {
		return cell
	}
	if cause := illegible(cell); cause != "" {
		r.Fail(col, "%s", cause)
	}
	return cell
}

// illegible says why a cell can have no meaning in any column, or returns "".
func illegible(cell string) string {
	switch {
	case cell == uncomputed:
		return "the formula has no stored result: open the workbook in a spreadsheet and save it"
	case !utf8.ValidString(cell):
		return fmt.Sprintf(`%.60q is not UTF-8: save the file as "CSV UTF-8" or .xlsx`, cell)
	}
	return ""
}

func (r *Reader) cell(col int) string { return r.rows.cell(r.fields[col].at) }

// Ignored returns a warning, ready to print, for each column that was not understood, or may not have been.
func (r *Reader) Ignored() []string { return r.ignored }

// Fail records an error in a cell of the current row, unless there is one already.
func (r *Reader) Fail(col int, format string, args ...any) {
	if r.err != nil {
		return
	}
	if cause := illegible(r.cell(col)); cause != "" {
		format, args = "%s", []any{cause}
	}
	r.err = fault.At(r.name, r.rows.line, "column %.60q: %w", r.fields[col].header, fmt.Errorf(format, args...))
}

// FirstLine returns the line of the first row with the same text in the column as
// this one. It reads the file again, so it is for wording an error.
func (r *Reader) FirstLine(col int) int {
	rows := r.start.fork()
	for rows.next() {
		if !r.isAside(rows.cells) && rows.cell(r.fields[col].at) == r.cell(col) {
			break
		}
	}
	return rows.line
}
