package table

import (
	"encoding/csv"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/tonnage/tonnage/internal/units"
)

// uncomputed stands for a formula that a program wrote and no spreadsheet has run.
const uncomputed = "#UNCOMPUTED!"

type sheet struct {
	book     *excelize.File
	name     string
	formats  map[int]format // by style
	formulas bool           // whether any cell may hold one
}

// text returns the sheet as CSV with a line for each row.
func (s *sheet) text() (string, error) {
	rows, err := s.rows()
	if err != nil {
		return "", err
	}
	for y, row := range rows {
		for x, cell := range row {
			if row[x], err = s.spell(cell, x+1, y+1); err != nil {
				return "", err
			}
		}
	}
	if err := s.fillMerged(rows); err != nil {
		return "", err
	}
	var text strings.Builder
	err = csv.NewWriter(&text).WriteAll(rows)
	return text.String(), err
}

var errLargeSheet = fmt.Errorf("it is past the limit of %d cells or %d MiB: save it as CSV", maxCells, MaxWorkbook>>20)

// fillMerged gives the value of a merged cell to each row that it spans, unless that is empty.
func (s *sheet) fillMerged(rows [][]string) error {
	merged, err := s.book.GetMergeCells(s.name, true)
	if err != nil {
		return err
	}
	added := 0
	for _, cells := range merged {
		x, top, _ := excelize.CellNameToCoordinates(cells.GetStartAxis()) // The library has checked them.
		_, bottom, _ := excelize.CellNameToCoordinates(cells.GetEndAxis())
		if top < 1 || top > len(rows) || x < 1 || x > len(rows[top-1]) {
			continue
		}
		for y := top; y < min(bottom, len(rows)); y++ {
			if len(rows[y]) == 0 {
				continue
			}
			if added += x + len(rows[top-1][x-1]); added > 8*maxCells {
				return errLargeSheet
			}
			rows[y] = append(rows[y], make([]string, max(x-len(rows[y]), 0))...)
			rows[y][x-1] = rows[top-1][x-1]
		}
	}
	return nil
}

func (s *sheet) rows() ([][]string, error) {
	cursor, err := s.book.Rows(s.name)
	if err != nil {
		return nil, err
	}
	defer cursor.Close()
	var rows [][]string
	for cells, size := 0, 0; cursor.Next(); {
		row, err := cursor.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return nil, err
		}
		if len(row) > MaxColumns {
			return nil, fmt.Errorf("row %d has more than %d columns, which is the limit: clear the far ones", len(rows)+1, MaxColumns)
		}
		for _, cell := range row {
			size += len(cell)
		}
		if cells += len(row) + 1; cells > maxCells || size > MaxWorkbook {
			return nil, errLargeSheet
		}
		rows = append(rows, row)
	}
	return rows, cursor.Error()
}

// spell returns a raw cell as one line of text that means the same.
func (s *sheet) spell(cell string, x, y int) (string, error) {
	value, err := units.Number(cell)
	if err != nil && (cell != "" || !s.formulas) {
		return strings.Join(strings.Fields(cell), " "), nil //nolint:nilerr // It is text.
	}
	name, err := excelize.CoordinatesToCellName(x, y)
	if err != nil {
		return "", err
	}
	if cell == "" {
		return s.spellEmpty(name)
	}
	kind, err := s.book.GetCellType(s.name, name)
	if err != nil || kind != excelize.CellTypeUnset && kind != excelize.CellTypeNumber {
		return cell, err
	}
	shown, err := s.format(name)
	if err != nil {
		return "", err
	}
	// A spreadsheet keeps 15 digits, and times as days, good to a millisecond.
	seconds := math.Round(value*86400e3) / 1e3
	switch {
	case shown.meaning == asPercent:
		return unmistakable(strconv.FormatFloat(value*100, 'g', 15, 64)) + "%", nil
	case shown.meaning == asDuration && value < minDate:
		return unmistakable(strconv.FormatFloat(seconds, 'f', -1, 64)) + "s", nil
	case shown.meaning != asNumber:
		return s.date(value)
	case strings.Contains(cell, "."):
		cell = unmistakable(strconv.FormatFloat(value, 'g', 15, 64))
	}
	return cell + shown.unit, nil
}

// spellEmpty tells a formula with no result from one whose result is empty text.
func (s *sheet) spellEmpty(name string) (string, error) {
	kind, err := s.book.GetCellType(s.name, name)
	if err != nil || kind != excelize.CellTypeUnset && kind != excelize.CellTypeNumber {
		return "", err
	}
	if formula, err := s.book.GetCellFormula(s.name, name); err != nil || formula == "" {
		return "", err
	}
	// In a merged range the library answers for its first cell.
	if value, err := s.book.GetCellValue(s.name, name); err != nil || value != "" {
		return "", err
	}
	return uncomputed, nil
}

// unmistakable writes 1.234 as 1.2340, which cannot be a thousand and more.
func unmistakable(number string) string {
	if point, comma := readings(number); point != "" && comma != "" && point != comma {
		return number + "0"
	}
	return number
}

// minDate is the number of days from which a cell that shows only a clock holds a date.
const minDate = 20_000

func (s *sheet) date(days float64) (string, error) {
	settings, err := s.book.GetWorkbookProps()
	if err != nil {
		return "", err
	}
	// The library rounds the time of day to a second, so it is given whole days.
	whole, fraction := math.Modf(days)
	date, err := excelize.ExcelDateToTime(whole, settings.Date1904 != nil && *settings.Date1904)
	date = date.Add(time.Duration(fraction * float64(24*time.Hour)))
	return date.Round(time.Millisecond).Format("2006-01-02 15:04:05.999"), err
}

func (s *sheet) format(cell string) (format, error) {
	id, err := s.book.GetCellStyle(s.name, cell)
	if known, ok := s.formats[id]; ok || id == 0 || err != nil {
		return known, err
	}
	style, err := s.book.GetStyle(id)
	if err != nil {
		return format{}, err
	}
	s.formats[id] = formatOf(style)
	return s.formats[id], nil
}
