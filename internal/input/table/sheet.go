package table

import (
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// maxCells bounds a sheet's cells, empty ones before the last of a row included.
// Each is held as a string, so this is some 64 MB beside their text.
const maxCells = 4_000_000

var errLargeSheet = fmt.Errorf("it is past the limit of %d cells or %d MiB: save it as CSV", maxCells, MaxPart>>20)

// sheet gathers the rows of a sheet from its XML.
type sheet struct {
	book *Workbook
	rows [][]string
	// column is that of the cell being read, from 1.
	column      int
	cell        storedCell
	cells, size int
}

// sheetText returns a sheet as CSV with a line for each row.
func (w *Workbook) sheetText(part string) (string, error) {
	s := sheet{book: w}
	if err := w.parts.walk(part, s.start, s.end); err != nil {
		return "", err
	}
	w.parts.room -= int64(s.cells) // Empty cells take time, but no bytes.
	var text strings.Builder
	text.Grow(s.size + s.cells)
	err := csv.NewWriter(&text).WriteAll(s.rows)
	return text.String(), err
}

func (s *sheet) start(element xml.StartElement) (err error) {
	switch element.Name.Local {
	case "row":
		return s.startRow(attribute(element, "r"))
	case "c":
		s.column, s.cell = s.column+1, storedCell{kind: attribute(element, "t"), style: attribute(element, "s")}
		if name := attribute(element, "r"); name != "" {
			s.column, err = excelize.ColumnNameToNumber(strings.TrimRight(name, "0123456789"))
		}
	case "f":
		s.cell.hasFormula = true
	case "v", "is":
		s.cell.hasValue = true
	case "mergeCell":
		return s.fillMerged(attribute(element, "ref"))
	}
	return err
}

func (s *sheet) startRow(number string) error {
	added := 1
	if number != "" {
		y, err := strconv.Atoi(number)
		if err != nil || y <= len(s.rows) {
			return fmt.Errorf("row %.20q cannot follow row %d", number, len(s.rows))
		}
		added = y - len(s.rows)
	}
	if err := s.count(min(added, maxCells+1), 0); err != nil {
		return err
	}
	s.rows, s.column = append(s.rows, make([][]string, added)...), 0
	return nil
}

func (s *sheet) end(element string, value []byte) error {
	if element != "c" || len(s.rows) == 0 || s.column == 0 {
		return nil
	}
	text, err := s.book.spell(s.cell, string(value))
	if err != nil {
		return fmt.Errorf("row %d: %w", len(s.rows), err)
	}
	if text == "" {
		return nil
	}
	return s.set(s.column, len(s.rows), text)
}

// set counts columns and rows from 1.
func (s *sheet) set(x, y int, text string) error {
	if x > MaxColumns {
		return fmt.Errorf("row %d has more than %d columns, which is the limit: clear the far ones", y, MaxColumns)
	}
	row := &s.rows[y-1]
	added := max(x-len(*row), 0)
	*row = append(*row, make([]string, added)...)
	(*row)[x-1] = text
	return s.count(added, len(text))
}

func (s *sheet) count(cells, size int) error {
	if s.cells, s.size = s.cells+cells, s.size+size; s.cells > maxCells || s.size > MaxPart {
		return errLargeSheet
	}
	return nil
}

// fillMerged gives the value of a merged cell to each row that it spans, unless that is empty.
func (s *sheet) fillMerged(cells string) error {
	first, last, _ := strings.Cut(cells, ":")
	// A range that makes no sense spans no rows.
	x, top, _ := excelize.CellNameToCoordinates(first)
	_, bottom, _ := excelize.CellNameToCoordinates(last)
	if top < 1 || top > len(s.rows) || x < 1 || x > len(s.rows[top-1]) {
		return nil
	}
	for y := top + 1; y <= min(bottom, len(s.rows)); y++ {
		err := s.count(1, 0)
		if err == nil && len(s.rows[y-1]) > 0 {
			err = s.set(x, y, s.rows[top-1][x-1])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
