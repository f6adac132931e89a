package table

import (
	"bufio"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/units"
)

// Writer writes CSV in runs of cells, so that a row reads like its header. Errors wait
// until [Writer.Flush].
type Writer struct {
	out    *bufio.Writer
	midRow bool
}

// NewWriter returns a Writer that has written the header.
func NewWriter(out io.Writer, header ...string) *Writer {
	w := &Writer{out: bufio.NewWriter(out)}
	w.Text(header...).EndRow()
	return w
}

// Text writes cells of text. What a spreadsheet would run as a formula is led
// by an apostrophe.
func (w *Writer) Text(cells ...string) *Writer {
	for _, text := range cells {
		if start := strings.TrimSpace(text); start != "" && strings.ContainsAny(start[:1], "=+-@") && (start[0] != '-' || !accepts(units.Number, text)) {
			text = "'" + text
		}
		// Unlike encoding/csv, this also quotes the separators that other locales split at.
		if strings.ContainsAny(text, ",;\t\"\r\n") {
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
		w.put(append(w.cell(), text...))
	}
	return w
}

// Int writes whole numbers.
func (w *Writer) Int(cells ...int) *Writer {
	for _, n := range cells {
		w.put(strconv.AppendInt(w.cell(), int64(n), 10))
	}
	return w
}

// Number writes the shortest decimals that read back the same. NaN leaves a cell empty.
func (w *Writer) Number(cells ...float64) *Writer {
	for _, x := range cells {
		if math.IsNaN(x) {
			w.Text("")
		} else {
			w.put(strconv.AppendFloat(w.cell(), x, 'f', -1, 64))
		}
	}
	return w
}

// Seconds writes times exactly. One below 0 stands for never, and leaves a cell empty.
func (w *Writer) Seconds(cells ...time.Duration) *Writer {
	for _, d := range cells {
		if d < 0 {
			w.Text("")
		} else {
			w.put(append(w.cell(), units.Seconds(d)...))
		}
	}
	return w
}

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
