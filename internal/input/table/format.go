package table

import (
	"regexp"
	"strings"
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
