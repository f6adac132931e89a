package report

import (
	"io"
	"math"
	"strings"

	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/sim"
)

// A row is the one being written.
type row = *table.Writer

// writeCSV writes a header, whose names have commas between them, and then the rows.
func writeCSV(w io.Writer, header string, rows func(row)) error {
	out := table.NewWriter(w, strings.Split(header, ",")...)
	rows(out)
	return out.Flush()
}

// csvFile is a CSV file of a result.
func csvFile[R any](name, header string, rows func(R, row)) file[R] {
	return file[R]{name, header, func(result R, w io.Writer) error { return writeCSV(w, header, func(r row) { rows(result, r) }) }}
}

// balance returns the cells of a balance, which are empty if there is none.
func balance(b *sim.Balance) (asked, granted, short float64) {
	if b == nil {
		return math.NaN(), math.NaN(), math.NaN()
	}
	return b.Asked, b.Granted, b.Short
}

func balanceHeader(resources ...string) (header string) {
	for _, r := range resources {
		header += "," + r + "_asked," + r + "_granted," + r + "_short"
	}
	return header
}
