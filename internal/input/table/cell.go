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

// minDate is the number of days from which a cell that shows only a clock holds a date:
// 1954 as a date, and longer than any duration in a table.
const minDate = 20_000

func (w *Workbook) date(days float64) (string, error) {
	// The library rounds the time of day to a second, so it is given whole days.
	whole, fraction := math.Modf(days)
	date, err := excelize.ExcelDateToTime(whole, w.from1904)
	date = date.Add(time.Duration(fraction * float64(24*time.Hour)))
	return date.Round(time.Millisecond).Format("2006-01-02 15:04:05.999"), err
}

// format is what a cell's number format says that its number means.
type format struct {
	meaning meaning
	// unit is shown after the number, as by the format 0 "MiB".
	unit string
}

type meaning int

const (
	asNumber meaning = iota
	asPercent
	asDate
	asDuration
)

var (
	// literals matches the parts of a number format that do not stand for the value.
	literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]hms][^\]]*\]|\[magenta\]|general`)
	// suffix matches the text that ends a format. With a comma before it, the number is shown scaled.
	suffix = regexp.MustCompile(`^[^;]*?[0#?l] ?((?:"[^"]*"|\\.| )+)(?:;|$)`)
)

func (w *Workbook) readFormats(part string) error {
	if part == "" {
		return nil
	}
	type entry struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var all struct {
		Custom []entry `xml:"numFmts>numFmt"`
		Styles []entry `xml:"cellXfs>xf"`
	}
	err := w.parts.decode(part, &all)
	byID := map[int]format{}
	for _, custom := range all.Custom {
		byID[custom.ID] = formatOf(0, custom.Code)
	}
	for _, style := range all.Styles {
		if _, known := byID[style.ID]; !known {
			byID[style.ID] = formatOf(style.ID, "")
		}
		w.formats = append(w.formats, byID[style.ID])
	}
	return err
}

// formatOf reads a built-in format's number (ECMA-376, 18.8.30), or a custom one's code.
func formatOf(n int, custom string) format {
	switch code := literals.ReplaceAllString(strings.ToLower(custom), ""); {
	case n == 9, n == 10, strings.Contains(code, "%"):
		return format{meaning: asPercent}
	case n >= 14 && n <= 17, n == 22, n >= 27 && n <= 31, n == 36, n >= 50 && n <= 58, strings.ContainsAny(code, "dy"):
		return format{meaning: asDate}
	case n >= 18 && n <= 21, n >= 32 && n <= 35, n >= 45 && n <= 47, strings.ContainsAny(code, "hms"):
		return format{meaning: asDuration}
	}
	if match := suffix.FindStringSubmatch(custom); match != nil {
		return format{unit: unitOf(" " + strings.NewReplacer(`"`, "", `\`, "").Replace(match[1]))}
	}
	return format{}
}
