package table

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/tonnage/tonnage/internal/input/units"
)

// uncomputed stands for a formula that a program wrote and no spreadsheet has run.
const uncomputed = "#UNCOMPUTED!"

// storedCell is what a sheet says of a cell, beside its value.
type storedCell struct {
	kind, style          string
	hasFormula, hasValue bool
}

// spell returns a cell's stored value as one line of text that means the same.
func (w *Workbook) spell(c storedCell, value string) (string, error) {
	isNumber := c.kind == "" || c.kind == "n"
	// Programs that cannot compute leave the result out, or empty, or store 0 and ask for it to be computed.
	if c.hasFormula && value == "" && (isNumber || !c.hasValue) || c.hasFormula && value == "0" && w.stale {
		return uncomputed, nil
	}
	if c.kind == "s" && value != "" {
		i, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || i < 0 || i >= len(w.shared) {
			return "", fmt.Errorf("a cell refers to the missing text %.20q", value)
		}
		return w.shared[i], nil
	}
	if isNumber && value != "" {
		if number, err := units.Number(value); err == nil {
			return w.spellNumber(value, number, w.format(c.style))
		}
	}
	return oneLine(value), nil
}

// escape matches how a workbook stores a character that XML cannot hold.
var escape = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

func oneLine(text string) string {
	if strings.Contains(text, "_x") {
		text = escape.ReplaceAllStringFunc(text, func(code string) string {
			character, _ := strconv.ParseUint(code[2:6], 16, 16)
			return string(rune(character))
		})
	}
	return strings.Join(strings.Fields(text), " ")
}

func (w *Workbook) format(style string) format {
	if i, err := strconv.Atoi(style); err == nil && i >= 0 && i < len(w.formats) {
		return w.formats[i]
	}
	return format{}
}

func (w *Workbook) spellNumber(cell string, value float64, shown format) (string, error) {
	// A spreadsheet keeps 15 digits, and times as days, good to a millisecond.
	seconds := math.Round(value*86400e3) / 1e3
	switch {
	case shown.meaning == asPercent:
		return unmistakable(strconv.FormatFloat(value*100, 'g', 15, 64)) + "%", nil
	case shown.meaning == asDuration && value < minDate:
		return unmistakable(strconv.FormatFloat(seconds, 'f', -1, 64)) + "s", nil
	case shown.meaning != asNumber:
		return w.date(value)
	case strings.Contains(cell, "."):
		cell = unmistakable(strconv.FormatFloat(value, 'g', 15, 64))
	}
	return cell + shown.unit, nil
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

func (w *Workbook) date(days float64) (string, error) {
	// The library rounds the time of day to a second, so it is given whole days.
	whole, fraction := math.Modf(days)
	date, err := excelize.ExcelDateToTime(whole, w.from1904)
	date = date.Add(time.Duration(fraction * float64(24*time.Hour)))
	return date.Round(time.Millisecond).Format("2006-01-02 15:04:05.999"), err
}
