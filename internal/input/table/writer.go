package table

import (
	"bufio"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/units"
)

// Writer writes CSV a cell at a time. Errors wait until [Writer.Flush].
type Writer struct {
	out    *bufio.Writer
	midRow bool
}

// NewWriter returns a Writer that has written the header.
func NewWriter(out io.Writer, header ...string) *Writer {
	w := &Writer{out: bufio.NewWriter(out)}
	for _, name := range header {
		w.Text(name)
	}
	w.EndRow()
	return w
}

// Text writes a cell of text. What a spreadsheet would run as a formula is led
// by an apostrophe.
func (w *Writer) Text(text string) {
	if start := strings.TrimSpace(text); start != "" && strings.ContainsAny(start[:1], "=+-@") && !accepts(units.Number, text) {
		text = "'" + text
	}
	// Unlike encoding/csv, this also quotes the separators that other locales split at.
	if strings.ContainsAny(text, ",;\t\"\r\n") {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	w.put(append(w.cell(), text...))
}

// Int writes a whole number.
func (w *Writer) Int(n int64) { w.put(strconv.AppendInt(w.cell(), n, 10)) }

// Number writes the shortest decimal that reads back as x.
func (w *Writer) Number(x float64) { w.put(strconv.AppendFloat(w.cell(), x, 'f', -1, 64)) }

// Seconds writes d exactly, in seconds.
func (w *Writer) Seconds(d time.Duration) { w.put(append(w.cell(), units.Seconds(d)...)) }

// EndRow ends the row.
func (w *Writer) EndRow() {
	w.put(append(w.out.AvailableBuffer(), '\n'))
	w.midRow = false
}

// Flush writes what is buffered, and returns the first error met.
func (w *Writer) Flush() error { return w.out.Flush() }

// cell returns the start of the next cell, to append to.
func (w *Writer) cell() []byte {
	start := w.out.AvailableBuffer()
	if w.midRow {
		start = append(start, ',')
	}
	w.midRow = true
	return start
}

func (w *Writer) put(text []byte) {
	_, _ = w.out.Write(text) // The buffer keeps the error for Flush.
}
