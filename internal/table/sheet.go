package table

import (
	"encoding/csv"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/tonnage/tonnage/internal/units"
)

// format is what a cell's number format says that its number means.
type format int

const (
	asNumber format = iota
	asPercent
	asDate
	asDuration
)

type sheet struct {
	book    *excelize.File
	name    string
	formats map[int]format // by style
}

// text returns the sheet as CSV with a line for each row.
func (s *sheet) text() (string, error) {
	rows, err := s.rows()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	out := csv.NewWriter(&text)
	for y, row := range rows {
		for x, cell := range row {
			if row[x], err = s.spell(cell, x+1, y+1); err != nil {
				return "", err
			}
		}
		if err := out.Write(row); err != nil {
			return "", err
		}
	}
	out.Flush()
	return text.String(), nil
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
		for _, cell := range row {
			size += len(cell)
		}
		if cells += len(row) + 1; cells > maxCells || size > MaxWorkbook {
			return nil, fmt.Errorf("it is past the limit of %d cells or %d MiB: save it as CSV", maxCells, MaxWorkbook>>20)
		}
		rows = append(rows, row)
	}
	return rows, cursor.Error()
}

// spell returns a raw cell as one line of text that means the same.
func (s *sheet) spell(cell string, x, y int) (string, error) {
	value, err := units.Number(cell)
	if err != nil {
		return strings.Join(strings.Fields(cell), " "), nil //nolint:nilerr // It is text.
	}
	name, err := excelize.CoordinatesToCellName(x, y)
	if err != nil {
		return "", err
	}
	kind, err := s.book.GetCellType(s.name, name)
	if err != nil || kind != excelize.CellTypeUnset && kind != excelize.CellTypeNumber {
		return cell, err
	}
	meaning, err := s.format(name)
	if err != nil {
		return "", err
	}
	// A spreadsheet keeps 15 digits, and times as days, good to a millisecond.
	seconds := math.Round(value*86400e3) / 1e3
	switch {
	case meaning == asPercent:
		return unmistakable(strconv.FormatFloat(value*100, 'g', 15, 64)) + "%", nil
	case meaning == asDuration && value < minDate:
		return unmistakable(strconv.FormatFloat(seconds, 'f', -1, 64)) + "s", nil
	case meaning != asNumber:
		return s.date(value)
	case strings.Contains(cell, "."):
		return unmistakable(strconv.FormatFloat(value, 'g', 15, 64)), nil
	}
	return cell, nil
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

// literals matches the parts of a number format that do not stand for the value.
var literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]hms][^\]]*\]|\[magenta\]|general`)

func (s *sheet) format(cell string) (format, error) {
	id, err := s.book.GetCellStyle(s.name, cell)
	if known, ok := s.formats[id]; ok || id == 0 || err != nil {
		return known, err
	}
	style, err := s.book.GetStyle(id)
	if err != nil {
		return asNumber, err
	}
	s.formats[id] = formatOf(style)
	return s.formats[id], nil
}

// formatOf reads a custom format's code, or a built-in one's number (ECMA-376, 18.8.30).
func formatOf(style *excelize.Style) format {
	n, code := style.NumFmt, ""
	if style.CustomNumFmt != nil {
		n, code = 0, literals.ReplaceAllString(strings.ToLower(*style.CustomNumFmt), "")
	}
	switch {
	case n == 9, n == 10, strings.Contains(code, "%"):
		return asPercent
	case n >= 14 && n <= 17, n == 22, n >= 27 && n <= 31, n == 36, n >= 50 && n <= 58, strings.ContainsAny(code, "dy"):
		return asDate
	case n >= 18 && n <= 21, n >= 32 && n <= 35, n >= 45 && n <= 47, strings.ContainsAny(code, "hms"):
		return asDuration
	}
	return asNumber
}
