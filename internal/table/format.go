package table

import (
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"
)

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

// formatOf reads a custom format's code, or a built-in one's number (ECMA-376, 18.8.30).
func formatOf(style *excelize.Style) format {
	n, custom := style.NumFmt, ""
	if style.CustomNumFmt != nil {
		n, custom = 0, *style.CustomNumFmt
	}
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
