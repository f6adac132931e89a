package report

import (
	"io"
	"math"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/sim"
)

// writeCSV writes a header, whose names have commas between them, and then the rows.
func writeCSV(w io.Writer, header string, rows func(row)) error {
	out := table.NewWriter(w, strings.Split(header, ",")...)
	rows(row{out})
	return out.Flush()
}

// csvFile is a CSV file of a result.
func csvFile[R any](name, header string, rows func(R, row)) file[R] {
	return file[R]{name, func(result R, w io.Writer) error { return writeCSV(w, header, func(r row) { rows(result, r) }) }}
}

// A row writes runs of cells, so that a layout reads like its header.
type row struct{ out *table.Writer }

func (r row) end() { r.out.EndRow() }

func (r row) text(cells ...string) row {
	for _, cell := range cells {
		r.out.Text(cell)
	}
	return r
}

// numbers leaves a cell empty for NaN.
func (r row) numbers(cells ...float64) row {
	for _, cell := range cells {
		if math.IsNaN(cell) {
			r.out.Text("")
		} else {
			r.out.Number(cell)
		}
	}
	return r
}

func (r row) counts(cells ...int) row {
	for _, cell := range cells {
		r.out.Int(int64(cell))
	}
	return r
}

func (r row) times(cells ...time.Duration) row {
	for _, cell := range cells {
		if cell == sim.Never {
			r.out.Text("")
		} else {
			r.out.Seconds(cell)
		}
	}
	return r
}

func (r row) balances(all ...*sim.Balance) row {
	for _, b := range all {
		if b == nil {
			r.text("", "", "")
		} else {
			r.numbers(b.Asked, b.Granted, b.Short)
		}
	}
	return r
}

func balanceHeader(resources ...string) (header string) {
	for _, r := range resources {
		header += "," + r + "_asked," + r + "_granted," + r + "_short"
	}
	return header
}
